#include "track/sched/timer_clock.h"

#include "base/times.h"

enum {
	// A handler starts this soon after the kernel read the time, if the timer is on the trace's clock.
	SAME_CLOCK_NS = 50000000,
};

/* Real time is decades from the time since boot, and no sleep is that long. */
static const int64_t longest_sleep = TD_NS_PER_SECOND * 86400 * 365;

bool td_is_timer_clock(const char *clock)
{
	return clock && (!strcmp(clock, "mono") || !strcmp(clock, "boot") || !strcmp(clock, "tai"));
}

static int64_t distance(int64_t a, int64_t b)
{
	return td_max(td_time_sub(a, b), td_time_sub(b, a));
}

/* Exact on the timer's own clock. On another, the reading is taken to be at the event that shows it. */
int64_t td_timer_clocks_read(struct td_timer_clocks *clocks, const struct td_buffer_info *buffer, int64_t now,
			     int64_t ts)
{
	if (buffer->ticks || now == TD_UNKNOWN)
		return TD_UNKNOWN;
	int64_t offset = td_time_sub(ts, now);
	if (td_is_timer_clock(buffer->clock) &&
	    (uint64_t)offset - (uint64_t)buffer->ts_offset <= SAME_CLOCK_NS)
		offset = buffer->ts_offset;
	unsigned known = 0;
	while (known < clocks->count && distance(clocks->offsets[known], offset) > TD_NS_PER_SECOND)
		known++;
	known = td_min(known, TD_TIMER_CLOCKS - 1);
	clocks->offsets[known] = offset;
	clocks->count = td_max(clocks->count, known + 1);
	return offset;
}

int64_t td_timer_clocks_place(const struct td_timer_clocks *clocks, const struct td_buffer_info *buffer,
			      int64_t due, int64_t ts)
{
	if (due == TD_UNKNOWN)
		return TD_UNKNOWN;
	int64_t best = TD_UNKNOWN;
	if (!clocks->count && buffer->clock && !strcmp(buffer->clock, "mono"))
		best = td_time_add(due, buffer->ts_offset);
	for (unsigned known = 0; known < clocks->count; known++) {
		int64_t placed = td_time_add(due, clocks->offsets[known]);
		if (best == TD_UNKNOWN || distance(placed, ts) < distance(best, ts))
			best = placed;
	}
	return best != TD_UNKNOWN && distance(best, ts) < longest_sleep ? best : TD_UNKNOWN;
}
