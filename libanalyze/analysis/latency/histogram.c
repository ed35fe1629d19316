#include "analysis/latency/histogram.h"

enum {
	MOST_WITH_EMPTY = 500,
};

static struct td_bucket bucket_of(int64_t value, int64_t width)
{
	if (width) {
		int64_t low = value - value % width;
		return (struct td_bucket){ low, low <= INT64_MAX - width ? low + width : TD_UNKNOWN };
	}
	int64_t power = 1;
	while (value / 10 >= power)
		power *= 10;
	int64_t digit = value / power;
	int64_t low = digit >= 5 ? 5 : td_min(digit, 2), high = digit >= 5 ? 10 : digit >= 2 ? 5 : digit + 1;
	return (struct td_bucket){ low * power, high <= INT64_MAX / power ? high * power : TD_UNKNOWN };
}

static struct td_error *count_in_place(const struct td_group *group, int64_t width, td_buckets *buckets)
{
	for (int64_t low = group->figures.min; low != TD_UNKNOWN && low <= group->figures.max;) {
		TD_TRY(td_vec_push(buckets, bucket_of(low, width)));
		low = buckets->at[buckets->count - 1].high;
	}
	td_vec_each(duration, &group->durations)
		buckets->at[td_vec_bisect(bucket, buckets, bucket->low <= *duration) - 1].count++;
	return NULL;
}

static int lowest_first(const void *left, const void *right)
{
	return td_compare(((const struct td_bucket *)left)->low, ((const struct td_bucket *)right)->low);
}

static struct td_error *count_sparsely(const struct td_group *group, int64_t width, td_buckets *buckets)
{
	td_scoped(strings) struct td_strings lows = { 0 }; // the id of each is the index of its bucket
	td_vec_each(duration, &group->durations) {
		struct td_bucket bucket = bucket_of(*duration, width);
		const struct td_string *low = td_strings_add(&lows, &bucket.low, sizeof(bucket.low));
		if (!low)
			return td_error_nomem();
		if (low->id == buckets->count)
			TD_TRY(td_vec_push(buckets, bucket));
		buckets->at[low->id].count++;
	}
	td_vec_sort(buckets, lowest_first);
	return NULL;
}

struct td_error *td_buckets_count(const struct td_group *group, int64_t width, td_buckets *buckets)
{
	if (!group->figures.count)
		return NULL;
	bool are_many = width && (group->figures.max - group->figures.min) / width > MOST_WITH_EMPTY;
	return are_many ? count_sparsely(group, width, buckets) : count_in_place(group, width, buckets);
}
