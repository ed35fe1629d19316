/* What the cycles of a group tell of its period, its jitter and its run time. */
#include "analysis/latency/group_keys.h"

#include "base/times.h"

enum {
	MEDIAN = 500000,
	TENTH = 100000,
	// How far an interval may be from a multiple of the period: the period divided by one of these.
	CLOSELY = 50, // due times are only as exact as the timer's clock is known
	ROUGHLY = 10,
};

struct td_error *td_periods_add(struct td_periods *periods, const struct td_cycle *cycle)
{
	if (cycle->delay != TD_UNKNOWN) {
		if (!periods->has_delays)
			periods->least_delay = periods->most_delay = cycle->delay;
		periods->has_delays = true;
		periods->least_delay = td_min(periods->least_delay, cycle->delay);
		periods->most_delay = td_max(periods->most_delay, cycle->delay);
	}
	if (cycle->period > 0)
		TD_TRY(td_vec_push(&periods->periods, cycle->period));
	return cycle->run == TD_UNKNOWN ? NULL : td_vec_push(&periods->runs, cycle->run);
}

static size_t count_multiples(const td_durations *intervals, int64_t period, int64_t nearness)
{
	size_t count = 0;
	td_vec_each(interval, intervals) {
		int64_t rest = *interval % period, tolerance = period / nearness;
		count += (rest <= tolerance && *interval >= period) || period - rest <= tolerance;
	}
	return count;
}

/* A thread that is late skips due times, so the usual interval can be a multiple of its period. */
static int64_t find_period(td_durations *intervals)
{
	int64_t shortest = td_nearest_rank(intervals->at, intervals->count, TENTH);
	int64_t usual = td_nearest_rank(intervals->at, intervals->count, MEDIAN);
	bool skips = intervals->count && usual - shortest > shortest / 2 &&
		     count_multiples(intervals, shortest, CLOSELY) * 3 >= intervals->count * 2;
	return skips ? shortest : usual;
}

void td_periods_figure(struct td_periods *periods, struct td_figures *figures)
{
	figures->period = find_period(&periods->periods);
	figures->is_regular =
		periods->periods.count && count_multiples(&periods->periods, figures->period, ROUGHLY) * 3 >=
						  periods->periods.count * 2;
	if (periods->has_delays)
		figures->jitter = td_time_sub(periods->most_delay, periods->least_delay);
	figures->run_p50 = td_nearest_rank(periods->runs.at, periods->runs.count, MEDIAN);
	figures->run_max = td_nearest_rank(periods->runs.at, periods->runs.count, 2 * MEDIAN);
}

void td_periods_free(struct td_periods *periods)
{
	td_vec_free(&periods->periods);
	td_vec_free(&periods->runs);
}
