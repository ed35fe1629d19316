#include "track/core/core.h"

static struct td_error *add_time(td_lost_times *times, struct td_lost_time lost)
{
	// Gaps come in order of their start, so only the last ones can touch this one.
	while (times->count && times->at[times->count - 1].end >= lost.start) {
		const struct td_lost_time *last = &times->at[--times->count];
		lost = (struct td_lost_time){ td_min(last->start, lost.start), td_max(last->end, lost.end) };
	}
	return td_vec_push(times, lost);
}

struct td_error *td_losses_add(struct td_losses *losses, unsigned cpu, const struct td_gap *gap)
{
	struct td_lost_time lost = { gap->start_ts, gap->end_ts == TD_UNKNOWN ? INT64_MAX : gap->end_ts };
	// On a coarse clock, both sides of a gap can have the same time.
	if (lost.end <= lost.start && lost.start < INT64_MAX)
		lost.end = lost.start + 1;
	TD_TRY(td_vec_extend(&losses->by_cpu, cpu + 1));
	TD_TRY(add_time(&losses->by_cpu.at[cpu], lost));
	return add_time(&losses->anywhere, lost);
}

void td_losses_free(struct td_losses *losses)
{
	td_vec_each(times, &losses->by_cpu)
		td_vec_free(times);
	td_vec_free(&losses->by_cpu);
	td_vec_free(&losses->anywhere);
}

int64_t td_lost_times_first(const td_lost_times *times, int64_t from, int64_t to)
{
	if (td_likely(!times->count || times->at[times->count - 1].end <= from))
		return TD_UNKNOWN;
	int64_t start = times->at[td_vec_bisect(lost, times, lost->end <= from)].start;
	return to == TD_UNKNOWN || start <= to ? td_max(start, -INT64_MAX) : TD_UNKNOWN;
}

static bool overlap(const td_lost_times *times, int64_t from, int64_t to)
{
	return times->count && td_lost_times_first(times, from, to) != TD_UNKNOWN;
}

bool td_overlaps_gap(const struct td_tracker *tracker, unsigned buffer, unsigned cpu, int64_t from,
		     int64_t to)
{
	const struct td_losses *losses = &tracker->tracking->losses[buffer];
	if (cpu == TD_ANY_CPU)
		return overlap(&losses->anywhere, from, to);
	return cpu < losses->by_cpu.count && overlap(&losses->by_cpu.at[cpu], from, to);
}
