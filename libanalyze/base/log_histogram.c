#include "base/log_histogram.h"

#include "base/scope.h"

#include <inttypes.h>

enum {
	PER_DOUBLING = 1 << TD_LOG_HISTOGRAM_BITS,
	MILLION = 1000000,
};

static size_t bucket_of(int64_t value)
{
	int shift = 63 - __builtin_clzll(value | PER_DOUBLING) - TD_LOG_HISTOGRAM_BITS;
	return (size_t)shift * PER_DOUBLING + (size_t)(value >> shift);
}

/* The bucket's middle, unless that is beyond all values. */
static int64_t value_of(const struct td_log_histogram *histogram, size_t bucket)
{
	size_t shift = td_max(bucket / PER_DOUBLING, 1) - 1;
	int64_t middle = ((int64_t)(bucket - shift * PER_DOUBLING) << shift) + (INT64_C(1) << shift >> 1);
	return td_min(td_max(middle, histogram->min), histogram->max);
}

static void add_many(struct td_log_histogram *histogram, int64_t value, int64_t count)
{
	histogram->min = histogram->count ? td_min(histogram->min, value) : value;
	histogram->max = td_max(histogram->max, value);
	histogram->count += count;
	histogram->buckets[bucket_of(value)] += count;
}

void td_log_histogram_add(struct td_log_histogram *histogram, int64_t value)
{
	add_many(histogram, td_max(value, 0), 1);
}

static bool take(const char **at, char expected)
{
	while (**at == ' ')
		++*at;
	if (**at != expected)
		return false;
	++*at;
	return true;
}

static bool take_number(const char **at, int64_t *number)
{
	while (**at == ' ')
		++*at;
	const char *start = *at;
	for (*number = 0; **at >= '0' && **at <= '9'; ++*at)
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, **at - '0', number))
			return false;
	return *at > start;
}

bool td_log_histogram_merge(struct td_log_histogram *histogram, const char *text)
{
	if (!take(&text, '{'))
		return false;
	if (take(&text, '}'))
		return !*text;
	do {
		int64_t value, count;
		if (!take(&text, '"') || !take_number(&text, &value) || !take(&text, '"') ||
		    !take(&text, ':') || !take_number(&text, &count) || count > INT64_MAX - histogram->count)
			return false;
		if (count)
			add_many(histogram, value, count);
	} while (take(&text, ','));
	return take(&text, '}') && !*text;
}

/* A value and its count, held back until another value comes. */
struct member {
	int64_t value, count;
};

static void put_count(struct td_buf *text, struct member *held, int64_t value, int64_t count)
{
	if (!count)
		return;
	if (value != held->value) {
		td_buf_printf(text, "\"%" PRId64 "\":%" PRId64 ",", held->value, held->count);
		*held = (struct member){ value };
	}
	held->count += count;
}

void td_log_histogram_write(const struct td_log_histogram *histogram, struct td_buf *text)
{
	if (!histogram->count) {
		td_buf_puts(text, "{}");
		return;
	}
	td_buf_putc(text, '{');
	struct member held = { histogram->min, 1 };
	size_t first = bucket_of(histogram->min), last = bucket_of(histogram->max);
	if (histogram->count > 1) {
		for (size_t i = first; i <= last; i++)
			put_count(text, &held, value_of(histogram, i),
				  histogram->buckets[i] - (i == first) - (i == last));
		put_count(text, &held, histogram->max, 1);
	}
	td_buf_printf(text, "\"%" PRId64 "\":%" PRId64 "}", held.value, held.count);
}

int64_t td_log_histogram_percentile(const struct td_log_histogram *histogram, uint32_t millionths)
{
	int64_t rank = histogram->count / MILLION * millionths +
		       (histogram->count % MILLION * millionths + MILLION - 1) / MILLION;
	if (rank <= 1)
		return histogram->min;
	if (rank >= histogram->count)
		return histogram->max;
	size_t bucket = bucket_of(histogram->min);
	while ((rank -= histogram->buckets[bucket]) > 0)
		bucket++;
	return value_of(histogram, bucket);
}
