#include "analysis/diff/spread.h"

#include "analysis/latency/percentiles.h"

#include <math.h>

enum {
	TAIL = 10, // samples
};

const char *const td_metric_names[TD_METRICS] = { "p50", "p90", "p99", "p999", "mean" };

/* A block tells a percentile only if that is not simply far beyond its longest sample. */
static const size_t fewest_in_block[TD_METRICS] = { 1, 5, 50, 500, 1 };

struct bins {
	size_t counts[TD_BINS];
	double totals[TD_BINS];
};

struct block {
	size_t start, count; // among the samples, once they are in the order of their blocks
	double total;
};

static void find_values(int64_t *samples, size_t count, double total, double *values)
{
	struct td_figures figures;
	td_figures_rank(&figures, samples, count);
	const int64_t ranked[] = { figures.p50, figures.p90, figures.p99, figures.p999 };
	for (size_t i = 0; i < td_countof(ranked); i++) {
		int64_t dur = ranked[i] / TD_BINS;
		values[i] = (double)dur;
	}
	values[TD_MEAN] = total / (double)count;
}

/* Blocks are whole bins, and hold about equal numbers of samples. Gives how many there are. */
static size_t form_blocks(const struct bins *bins, size_t count, struct block *blocks, size_t *block_of_bin)
{
	size_t formed = 0, placed = 0, last_share = 0;
	for (size_t bin = 0; bin < TD_BINS; bin++) {
		if (!bins->counts[bin])
			continue;
		size_t share = (placed + bins->counts[bin] / 2) * TD_MOST_BLOCKS / count;
		if (!formed || share != last_share)
			blocks[formed++] = (struct block){ placed };
		last_share = share;
		block_of_bin[bin] = formed - 1;
		blocks[formed - 1].count += bins->counts[bin];
		blocks[formed - 1].total += bins->totals[bin];
		placed += bins->counts[bin];
	}
	return formed;
}

/* The median of a few samples jumps about, and their geometric mean tells the middle of a block far better.
 */
static double mean_log(const int64_t *samples, size_t count)
{
	double sum = 0, product = 1;
	for (size_t i = 0; i < count; i++) {
		int64_t dur = samples[i] / TD_BINS;
		product *= (double)(dur + 1);
		if (product > 1e250 || i + 1 == count) {
			sum += log(product);
			product = 1;
		}
	}
	return sum / (double)count;
}

static struct td_error *measure_blocks(const td_binned_durations *samples, const struct bins *bins,
				       struct td_spread *spread)
{
	struct block blocks[TD_MOST_BLOCKS];
	size_t block_of_bin[TD_BINS] = { 0 }, filled[TD_MOST_BLOCKS] = { 0 };
	size_t count = form_blocks(bins, samples->count, blocks, block_of_bin);
	if (count < TD_FEWEST_BLOCKS)
		return NULL;
	td_scoped(free) int64_t *ordered = TD_NEED(reallocarray(NULL, samples->count, sizeof(*ordered)));
	td_vec_each(sample, samples) {
		size_t block = block_of_bin[(uint64_t)*sample % TD_BINS];
		ordered[blocks[block].start + filled[block]++] = *sample;
	}
	double logs[TD_METRICS][TD_MOST_BLOCKS];
	for (size_t block = 0; block < count; block++) {
		double values[TD_METRICS];
		find_values(ordered + blocks[block].start, blocks[block].count, blocks[block].total, values);
		for (enum td_diff_metric metric = 0; metric < TD_METRICS; metric++)
			logs[metric][block] = log1p(values[metric]);
		logs[TD_P50][block] = mean_log(ordered + blocks[block].start, blocks[block].count);
	}
	for (enum td_diff_metric metric = 0; metric < TD_METRICS; metric++)
		if (samples->count / count >= fewest_in_block[metric])
			spread->logs[metric] = td_blocks_of(logs[metric], count);
	return NULL;
}

static struct td_tail measure_tail(const td_binned_durations *samples)
{
	int64_t longest[TAIL + 1] = { 0 }; // in falling order
	td_vec_each(sample, samples) {
		int64_t dur = *sample / TD_BINS;
		size_t at = TAIL;
		if (dur <= longest[at])
			continue;
		for (; at && longest[at - 1] < dur; at--)
			longest[at] = longest[at - 1];
		longest[at] = dur;
	}
	struct td_tail tail = { td_min(samples->count - 1, TAIL) };
	for (size_t i = 0; i < tail.count; i++)
		tail.log_excess += log1p((double)longest[i]) - log1p((double)longest[tail.count]);
	return tail;
}

struct td_error *td_spread_measure(td_binned_durations *samples, double length, struct td_spread *spread)
{
	struct bins bins = { 0 };
	td_vec_each(sample, samples) {
		uint64_t dur = (uint64_t)*sample / TD_BINS, bin = (uint64_t)*sample % TD_BINS;
		bins.counts[bin]++;
		bins.totals[bin] += (double)(int64_t)dur;
	}
	for (size_t bin = 0; bin < TD_BINS; bin++)
		spread->total += bins.totals[bin];
	spread->count = (int64_t)samples->count;
	spread->rate = td_blocks_of_bins(bins.totals, 1 / length);
	if (!samples->count)
		return NULL;
	spread->tail = measure_tail(samples);
	find_values(samples->at, samples->count, spread->total, spread->values);
	return measure_blocks(samples, &bins, spread);
}
