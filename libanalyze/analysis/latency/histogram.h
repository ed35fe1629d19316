/* Counting a group's durations into buckets. */
#pragma once

#include "analysis/latency/groups.h"

/** The durations from low up to but not including high, which is TD_UNKNOWN if nothing can be longer. */
struct td_bucket {
	int64_t low, high, count;
};

typedef TD_VEC(struct td_bucket) td_buckets;

/**
 * The buckets from the least duration to the greatest, each of this @width, or for 0 in steps of 1, 2 and 5.
 * If that makes more than a few hundred, the empty ones are left out.
 */
struct td_error *td_buckets_count(const struct td_group *group, int64_t width, td_buckets *buckets);
