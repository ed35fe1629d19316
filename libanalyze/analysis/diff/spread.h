/* What a comparison needs to know of the samples of one series, in one run. */
#pragma once

#include "analysis/diff/significance.h"
#include "base/vec.h"

enum td_diff_metric {
	TD_P50,
	TD_P90,
	TD_P99,
	TD_P999,
	TD_MEAN,
	TD_METRICS,
};

extern const char *const td_metric_names[TD_METRICS];

struct td_spread {
	int64_t count, max, max_ts;
	double total;
	double values[TD_METRICS];
	struct td_blocks
		logs[TD_METRICS]; // of each metric's logarithm; no blocks if they are too small for it
	struct td_blocks rate; // the share of the trace's length that the samples add up to
	struct td_tail tail;
};

/** Each is a duration and the bin in which it began, packed so that they sort by duration. */
typedef TD_VEC(int64_t) td_binned_durations;

static inline int64_t td_bin_duration(int64_t dur, size_t bin)
{
	return td_min(dur, INT64_MAX / TD_BINS - 1) * TD_BINS + (int64_t)bin;
}

/** Fill in all of @spread but max and max_ts, for a trace of this @length. It reorders @samples. */
struct td_error *td_spread_measure(td_binned_durations *samples, double length, struct td_spread *spread);
