#include "read/dat/clock.h"

#include "base/times.h"
#include "format/limits.h"

enum {
	FLAG_INTERPOLATE = 1,
};

bool td_clock_counts_ns(const char *name)
{
	static const char *const names[] = {
		"local", "global", "perf", "mono", "mono_raw", "boot", "tai", "tsc2nsec", TD_TOD_CLOCK,
	};
	for (size_t i = 0; i < td_countof(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static struct td_error *read_samples(struct td_clock_shift *shift, struct td_cursor *option)
{
	uint64_t count = td_cursor_number(option, 4);
	const uint8_t *times = td_cursor_take(option, count * 3 * 8).data;
	TD_TRY(td_cursor_check(option));
	for (size_t i = 0; i < count; i++) {
		struct td_clock_sample sample = {
			.time = td_load(times + 8 * i, 8, option->big_endian),
			.offset = td_load(times + 8 * (count + i), 8, option->big_endian),
			.scale = td_load(times + 8 * (2 * count + i), 8, option->big_endian),
		};
		TD_TRY(td_vec_push(&shift->samples, sample));
	}
	return NULL;
}

TD_DEFINE_ORDER(compare_samples, struct td_clock_sample, td_compare(a->time, b->time));

struct td_error *td_clock_read_shifts(struct td_clock *clock, struct td_cursor *option)
{
	td_clock_free(clock);
	td_cursor_skip(option, 8); // the peer's trace id
	clock->interpolate = td_cursor_number(option, 4) & FLAG_INTERPOLATE;
	uint64_t cpus = td_cursor_number(option, 4);
	struct td_error *error = td_vec_extend(&clock->shifts, td_min(cpus, TD_MAX_CPUS));
	td_vec_each(shift, &clock->shifts)
		error = error ?: read_samples(shift, option);
	if (error) {
		td_clock_free(clock);
		return error;
	}
	td_vec_each(shift, &clock->shifts) {
		// Older recorders leave these out.
		if (td_cursor_left(option) >= 8 * shift->samples.count)
			td_vec_each(sample, &shift->samples)
				sample->fraction_bits = td_cursor_number(option, 8) % 64;
		td_vec_sort(&shift->samples, compare_samples);
		td_vec_keep(sample, &shift->samples,
			    sample == shift->samples.at || sample->time != sample[-1].time);
	}
	return td_cursor_check(option);
}

/* The part of the change in offset from @from to the next sample that has happened at @ts. */
static uint64_t drift(const struct td_clock_sample *from, uint64_t ts)
{
	int64_t span = (uint64_t)from[1].time - from->time;
	int64_t elapsed = ts - from->time, change = (uint64_t)from[1].offset - from->offset, scaled;
	if (span <= 0)
		return 0;
	if (!__builtin_mul_overflow(elapsed, change, &scaled) &&
	    !__builtin_add_overflow(scaled, span / 2, &scaled))
		return scaled / span;
	long double large = (long double)elapsed * change / span;
	return large > -TD_TIME_LIMIT && large < TD_TIME_LIMIT ? (int64_t)large : 0;
}

/* The product has up to 128 bits. */
static uint64_t multiply_and_shift(uint64_t a, uint64_t b, unsigned shift)
{
	uint64_t a_low = a & UINT32_MAX, a_high = a >> 32, b_low = b & UINT32_MAX, b_high = b >> 32;
	uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
	uint64_t high = a_high * b_high + (middle >> 32) + ((a_low * b_high + (middle & UINT32_MAX)) >> 32);
	if (shift >= 64)
		return high >> td_min(shift - 64, 63);
	return shift ? high << (64 - shift) | a * b >> shift : a * b;
}

static uint64_t shift_to_host(const struct td_clock_shift *shift, bool interpolate, uint64_t ts)
{
	const struct td_clock_sample *samples = shift->samples.at;
	if (shift->samples.count < 2)
		return shift->samples.count ? ts + samples->offset : ts;
	size_t later = td_vec_bisect(sample, &shift->samples, sample->time <= (int64_t)ts);
	const struct td_clock_sample *from = &samples[td_min(td_max(later, 1), shift->samples.count - 1) - 1];
	return multiply_and_shift(ts, from->scale, (unsigned)from->fraction_bits) + from->offset +
	       (interpolate ? drift(from, ts) : 0);
}

uint64_t td_clock_from_tod(uint64_t tod)
{
	static const uint64_t unix_epoch = 0x7d91048bca000000;
	return multiply_and_shift(tod - td_min(tod, unix_epoch), 125, 9);
}

int64_t td_clock_convert(const struct td_clock *clock, unsigned cpu, uint64_t hz, uint64_t raw)
{
	uint64_t ts = raw;
	if (cpu < clock->shifts.count)
		ts = shift_to_host(&clock->shifts.at[cpu], clock->interpolate, ts);
	if (clock->multiplier)
		ts = multiply_and_shift(ts, clock->multiplier, clock->shift);
	if (hz)
		ts = ts / hz * TD_NS_PER_SECOND + ts % hz * TD_NS_PER_SECOND / hz;
	int64_t converted = ts + clock->offset;
	return td_max(td_min(converted, TD_TIME_LIMIT), -TD_TIME_LIMIT);
}

void td_clock_free(struct td_clock *clock)
{
	td_vec_each(shift, &clock->shifts)
		td_vec_free(&shift->samples);
	td_vec_free(&clock->shifts);
}
