/* Anomalies that an import counts and goes past. They become the stats table. */
#pragma once

#include "base/scope.h"

/** Define one, static, beside the code that counts it. */
struct td_anomaly {
	const char *name, *description;
};

enum {
	TD_STATS_MAX = 128,
};

/** All zeros is empty. Any thread may count. */
struct td_stats {
	struct {
		const struct td_anomaly *_Atomic anomaly; // NULL after the last
		_Atomic int64_t count;
	} entries[TD_STATS_MAX];
};

/** @stats may be NULL. */
void td_stats_add(struct td_stats *stats, const struct td_anomaly *anomaly, int64_t count);
