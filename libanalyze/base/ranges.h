/* A list of pids or CPUs, such as "1,4-7". An empty one holds every number. */
#pragma once

#include "base/vec.h"

struct td_range {
	int64_t first, last;
};

typedef TD_VEC(struct td_range) td_ranges;

/** @text may be NULL. @what names the list in an error. */
struct td_error *td_ranges_parse(const char *text, const char *what, td_ranges *ranges);

static inline bool td_ranges_hold(const td_ranges *ranges, int64_t number)
{
	td_vec_each(range, ranges)
		if (number >= range->first && number <= range->last)
			return true;
	return !ranges->count;
}
