/* What the cycles of a group tell of its period, its jitter and its run time. */
#pragma once

#include "analysis/latency/groups.h"

/** All zeros is empty. */
struct td_periods {
	td_durations periods, runs;
	int64_t least_delay, most_delay;
	bool has_delays;
};

struct td_error *td_periods_add(struct td_periods *periods, const struct td_cycle *cycle);
/** Fill in period to is_regular of @figures. */
void td_periods_figure(struct td_periods *periods, struct td_figures *figures);
void td_periods_free(struct td_periods *periods);
