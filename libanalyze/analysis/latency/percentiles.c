#include "analysis/latency/percentiles.h"

enum {
	MILLION = 1000000,
};

/* Move the values up to @limit to the front, and count them. Durations are too erratic to branch on. */
static size_t partition(int64_t *values, size_t count, int64_t limit)
{
	size_t front = 0;
	for (size_t i = 0; i < count; i++) {
		int64_t value = values[i];
		values[i] = values[front];
		values[front] = value;
		front += value <= limit;
	}
	return front;
}

/* Quickselect: put at @index what sorting would, with nothing greater before it and nothing less after. */
static int64_t select_at(int64_t *values, size_t count, size_t index)
{
	for (uint64_t random = count; count > 1;) {
		random = random * 6364136223846793005U + 1442695040888963407U;
		int64_t pivot = values[(random >> 24) % count];
		size_t split = partition(values, count, pivot);
		if (split == count) { // the pivot is the greatest, and its equals may be many
			split = pivot == INT64_MIN ? 0 : partition(values, count, pivot - 1);
			if (index >= split)
				return pivot;
		}
		if (index < split) {
			count = split;
		} else {
			values += split;
			count -= split;
			index -= split;
		}
	}
	return *values;
}

static size_t rank_index(size_t count, uint32_t millionths)
{
	uint64_t rank = ((uint64_t)count * td_min(millionths, MILLION) + MILLION - 1) / MILLION;
	return rank ? rank - 1 : 0;
}

int64_t td_nearest_rank(int64_t *values, size_t count, uint32_t millionths)
{
	return count ? select_at(values, count, rank_index(count, millionths)) : TD_UNKNOWN;
}

void td_figures_rank(struct td_figures *figures, int64_t *values, size_t count)
{
	const struct {
		uint32_t millionths;
		int64_t *figure;
	} ranks[] = { { 500000, &figures->p50 },
		      { 900000, &figures->p90 },
		      { 990000, &figures->p99 },
		      { 999000, &figures->p999 } };
	size_t below = 0; // each rank lies among the values that the one before left above itself
	for (size_t i = 0; i < td_countof(ranks); i++) {
		size_t index = rank_index(count, ranks[i].millionths);
		*ranks[i].figure =
			count ? select_at(values + below, count - below, index - below) : TD_UNKNOWN;
		below = index;
	}
}
