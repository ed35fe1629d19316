/* Reading times without floating point, which cannot hold a nanosecond of a date. */
#pragma once

#include "base/error.h"

#include <td/units.h>
#include <time.h>

#define TD_NS_PER_SECOND INT64_C(1000000000)
#define TD_NS_PER_US INT64_C(1000)

/** It wraps, as a file's time can be anything. */
static inline int64_t td_timespec_ns(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * TD_NS_PER_SECOND + time.tv_nsec);
}

static inline int64_t td_clock_now(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return td_timespec_ns(now);
}

/**
 * Read digits with an optional fraction from *@at, up to @end, as a number of @unit; digits finer than 1
 * are dropped. On success *@at moves past them. False if there is no digit, or on overflow.
 */
bool td_decimal_read(const char **at, const char *end, int64_t unit, int64_t *value);

/** A point in time as --from and --to take it. */
struct td_moment {
	enum {
		TD_MOMENT_ABSOLUTE,
		TD_MOMENT_AFTER_START,
		TD_MOMENT_BEFORE_END,
		TD_MOMENT_AFTER_FROM, // only the end of a period
		TD_MOMENT_UNSIGNED, // only in a period: it has a unit but no sign, so "+" may be missing
	} anchor;
	int64_t amount;
};

/** "123.456789", "+1.5s" or "-20ms". A clock in @ticks takes whole numbers with no unit. */
struct td_error *td_moment_parse(const char *text, bool ticks, struct td_moment *moment);
int64_t td_moment_resolve(struct td_moment moment, int64_t first_ts, int64_t last_ts);

/** What --from and --to select. */
struct td_period {
	struct td_moment from, to;
	bool ticks;
};

/** Either text may be NULL, which leaves that end open. */
struct td_error *td_period_parse(const char *from, const char *to, bool ticks, struct td_period *period);
/** An open end is INT64_MIN or INT64_MAX. An end before the start, or a forgotten "+", is an error. */
struct td_error *td_period_resolve(const struct td_period *period, int64_t first_ts, int64_t last_ts,
				   int64_t *from, int64_t *to);

/** a + b and a - b, held within +-INT64_MAX: times from a file can be anything. */
static inline int64_t td_time_add(int64_t a, int64_t b)
{
	int64_t sum;
	if (__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN)
		return b > 0 ? INT64_MAX : -INT64_MAX;
	return sum;
}

static inline int64_t td_time_sub(int64_t a, int64_t b)
{
	int64_t difference;
	if (__builtin_sub_overflow(a, b, &difference) || difference == INT64_MIN)
		return b < 0 ? INT64_MAX : -INT64_MAX;
	return difference;
}
