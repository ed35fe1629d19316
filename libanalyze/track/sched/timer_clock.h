/* Timers count on clocks of their own. The kernel's readings in hrtimer_expire_entry tie those to the
 * trace's. */
#pragma once

#include "read/trace.h"

enum {
	TD_TIMER_CLOCKS = 4, // monotonic, boot, real time and TAI
};

/** All zeros is one that has seen no reading. */
struct td_timer_clocks {
	int64_t offsets[TD_TIMER_CLOCKS]; // what to add to a clock's time to get the trace's
	unsigned count;
};

/** Whether the trace's clock is one that timers count on too. */
bool td_is_timer_clock(const char *clock);
/** Take the kernel's reading @now, which an event at @ts shows. Gives its clock's offset, or TD_UNKNOWN. */
int64_t td_timer_clocks_read(struct td_timer_clocks *clocks, const struct td_buffer_info *buffer, int64_t now,
			     int64_t ts);
/** The trace's time for @due, of a timer that was set at @ts on any of the clocks; or TD_UNKNOWN. */
int64_t td_timer_clocks_place(const struct td_timer_clocks *clocks, const struct td_buffer_info *buffer,
			      int64_t due, int64_t ts);
