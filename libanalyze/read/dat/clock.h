/* From the ring buffer's times to the ones that trace-cmd report prints. */
#pragma once

#include "base/vec.h"
#include "read/dat/cursor.h"

/** Times stay within this and its negative, so that the difference of any two fits. */
#define TD_TIME_LIMIT ((INT64_C(1) << 62) - 1)

struct td_clock_sample {
	int64_t time, offset;
	uint64_t scale, fraction_bits;
};

/** How a guest CPU's clock relates to its host's, sorted by time. */
struct td_clock_shift {
	TD_VEC(struct td_clock_sample) samples;
};

/** All zeros changes nothing. The steps apply in this order. */
struct td_clock {
	TD_VEC(struct td_clock_shift) shifts; // by CPU
	bool interpolate;
	uint32_t multiplier, shift; // cycles to nanoseconds, unless the multiplier is 0
	uint64_t offset; // wraps, as it may be negative
};

/** Read the payload of a TIME_SHIFT option. */
struct td_error *td_clock_read_shifts(struct td_clock *clock, struct td_cursor *option);
/** s390's clock counts 4,096 to a microsecond from 1900, which needs all 64 bits. */
#define TD_TOD_CLOCK "s390-tod"
/** Its time in nanoseconds since 1970. */
uint64_t td_clock_from_tod(uint64_t tod);
/** Whether the times of a trace clock of this name are read as nanoseconds. */
bool td_clock_counts_ns(const char *name);
/** @hz, unless 0, is the rate of ticks to turn into nanoseconds; at most TD_MAX_CLOCK_HZ. */
int64_t td_clock_convert(const struct td_clock *clock, unsigned cpu, uint64_t hz, uint64_t raw);
void td_clock_free(struct td_clock *clock);

#define TD_MAX_CLOCK_HZ UINT64_C(18000000000)

static inline bool td_clock_changes_times(const struct td_clock *clock)
{
	return clock->shifts.count || clock->multiplier || clock->offset;
}
