#include "base/times.h"

#include "base/scope.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const struct unit {
	const char *name;
	int64_t ns;
} units[] = {
	{ "ns", 1 },
	{ "us", 1000 },
	{ "µs", 1000 },
	{ "μs", 1000 },
	{ "ms", 1000000 },
	{ "s", TD_NS_PER_SECOND },
	{ "min", 60 * TD_NS_PER_SECOND },
	{ "h", 3600 * TD_NS_PER_SECOND },
};

static uint64_t magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

struct td_short_text td_time_text(int64_t ts, bool ticks)
{
	struct td_short_text out;
	if (ticks)
		snprintf(out.text, sizeof(out.text), "%" PRId64, ts);
	else
		snprintf(out.text, sizeof(out.text), "%s%" PRIu64 ".%09" PRIu64, ts < 0 ? "-" : "",
			 magnitude(ts) / TD_NS_PER_SECOND, magnitude(ts) % TD_NS_PER_SECOND);
	return out;
}

struct td_short_text td_duration_text(int64_t duration, bool ticks)
{
	struct td_short_text out;
	uint64_t ns = magnitude(duration);
	if (ticks || ns < 1000) {
		snprintf(out.text, sizeof(out.text), "%" PRId64 " %s", duration, ticks ? "ticks" : "ns");
		return out;
	}
	// Three digits, in integers so that the caller's locale cannot move the point.
	static const char *const names[] = { "us", "ms", "s" };
	const int coarsest = 8;
	int step = 0;
	uint64_t divisor = 10;
	for (; step < coarsest && (ns + divisor / 2) / divisor >= 1000; step++)
		divisor *= 10;
	uint64_t digits = (ns + divisor / 2) / divisor;
	int decimals = 2 - step % 3;
	unsigned one = decimals == 2 ? 100 : decimals == 1 ? 10 : 1;
	snprintf(out.text, sizeof(out.text), "%s%" PRIu64 "%s%.*u %s", duration < 0 ? "-" : "", digits / one,
		 decimals ? "." : "", decimals, (unsigned)(digits % one), names[step / 3]);
	return out;
}

struct td_short_text td_count_text(int64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, magnitude(count));
	struct td_short_text out = { "-" };
	char *at = out.text + (count < 0);
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	*at = '\0';
	return out;
}

bool td_decimal_read(const char **at, const char *end, int64_t unit, int64_t *value)
{
	const char *next = *at;
	int64_t whole = 0;
	for (; next < end && isdigit((unsigned char)*next); next++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *next - '0', &whole))
			return false;
	bool has_digits = next > *at;
	int64_t fraction = 0;
	if (next < end && *next == '.') {
		const char *point = next++;
		while (next < end && isdigit((unsigned char)*next))
			next++;
		has_digits |= next > point + 1;
		for (const char *digit = next - 1; digit > point; digit--)
			fraction = (fraction + (*digit - '0') * unit) / 10;
	}
	if (!has_digits || __builtin_mul_overflow(whole, unit, &whole) ||
	    __builtin_add_overflow(whole, fraction, value))
		return false;
	*at = next;
	return true;
}

/* A number and a unit; without one, the number counts @bare_unit. */
static bool read_amount(const char *text, int64_t bare_unit, int64_t *amount)
{
	const char *end = text + strspn(text, "0123456789.");
	const char *suffix = end + strspn(end, " ");
	int64_t unit = *suffix ? 0 : bare_unit;
	for (size_t i = 0; i < td_countof(units); i++)
		if (strcmp(suffix, units[i].name) == 0)
			unit = units[i].ns;
	return unit && td_decimal_read(&text, end, unit, amount) && text == end;
}

struct td_error *td_duration_parse(const char *text, int64_t *ns)
{
	if (read_amount(text, strcmp(text, "0") == 0, ns))
		return NULL;
	return td_error_new(TD_E_INVALID, "'%s' is not a duration: write it like 200us, 1.5ms or 2s", text);
}

struct td_error *td_moment_parse(const char *text, bool ticks, struct td_moment *moment)
{
	if (td_starts_with(text, TD_AFTER_FROM)) {
		const char *length = text + strlen(TD_AFTER_FROM);
		moment->anchor = TD_MOMENT_AFTER_FROM;
		if (!ticks)
			return td_duration_parse(length, &moment->amount);
		return length[strspn(length, "0123456789")] || !read_amount(length, 1, &moment->amount)
			       ? td_error_new(TD_E_INVALID, "'%s' is not a number of ticks", length)
			       : NULL;
	}
	moment->anchor = *text == '+'	? TD_MOMENT_AFTER_START
			 : *text == '-' ? TD_MOMENT_BEFORE_END
					: TD_MOMENT_ABSOLUTE;
	const char *number = text + (moment->anchor != TD_MOMENT_ABSOLUTE);
	if (ticks && (number[strspn(number, "0123456789")] || !read_amount(number, 1, &moment->amount)))
		return td_error_new(TD_E_INVALID,
				    "'%s' is not a time on this trace's clock, which counts ticks: "
				    "write a whole number, or import with --clock-hz",
				    text);
	if (!ticks && !read_amount(number, TD_NS_PER_SECOND, &moment->amount))
		return td_error_new(TD_E_INVALID,
				    "'%s' is not a time: write 123.456789, +1.5s from the start "
				    "or -20ms before the end",
				    text);
	return NULL;
}

int64_t td_moment_resolve(struct td_moment moment, int64_t first_ts, int64_t last_ts)
{
	if (moment.anchor == TD_MOMENT_AFTER_START || moment.anchor == TD_MOMENT_AFTER_FROM)
		return td_time_add(first_ts, moment.amount);
	if (moment.anchor == TD_MOMENT_BEFORE_END)
		return td_time_sub(last_ts, moment.amount);
	return moment.amount;
}

static struct td_error *parse_end(const char *text, bool ticks, struct td_moment *end)
{
	TD_TRY(td_moment_parse(text, ticks, end));
	if (end->anchor == TD_MOMENT_ABSOLUTE && text[strspn(text, "0123456789.")])
		end->anchor = TD_MOMENT_UNSIGNED;
	return NULL;
}

struct td_error *td_period_parse(const char *from, const char *to, bool ticks, struct td_period *period)
{
	*period = (struct td_period){ { TD_MOMENT_ABSOLUTE, INT64_MIN },
				      { TD_MOMENT_ABSOLUTE, INT64_MAX },
				      ticks };
	TD_TRY(from ? parse_end(from, ticks, &period->from) : NULL);
	TD_TRY(to ? parse_end(to, ticks, &period->to) : NULL);
	if (!from && period->to.anchor == TD_MOMENT_AFTER_FROM)
		period->to.anchor = TD_MOMENT_AFTER_START;
	return NULL;
}

/* "100ms" is a time on the trace's clock. If it is nearer to boot than to the trace, "+100ms" was meant. */
static struct td_error *check_sign(const char *option, struct td_moment moment, int64_t first_ts)
{
	if (moment.anchor != TD_MOMENT_UNSIGNED || !moment.amount || moment.amount >= first_ts / 2)
		return NULL;
	return td_error_new(TD_E_INVALID,
			    "%s (%s) is long before the trace, which starts at %s; "
			    "to count from its start, write a + before the time",
			    option, td_time_text(moment.amount, false).text,
			    td_time_text(first_ts, false).text);
}

struct td_error *td_period_resolve(const struct td_period *period, int64_t first_ts, int64_t last_ts,
				   int64_t *from, int64_t *to)
{
	TD_TRY(check_sign("--from", period->from, first_ts) ?: check_sign("--to", period->to, first_ts));
	*from = td_moment_resolve(period->from, first_ts, last_ts);
	*to = td_moment_resolve(period->to, period->to.anchor == TD_MOMENT_AFTER_FROM ? *from : first_ts,
				last_ts);
	if (*from <= *to)
		return NULL;
	return td_error_new(TD_E_INVALID, "--from (%s) is later than --to (%s)",
			    td_time_text(*from, period->ticks).text, td_time_text(*to, period->ticks).text);
}
