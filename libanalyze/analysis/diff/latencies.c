/* Comparing each series of latency: its middle, its tail, its total and its worst case. */
#include "analysis/diff/comparison.h"
#include "analysis/latency/kinds.h"

#include <math.h>

enum {
	OUTLIER_RATIO = 5,
	OUTLIER_BASELINE = 5, // the fewest samples whose tail tells how far chance reaches
	UNFOUNDED_RATIO = 20, // with fewer
	LONE_OUTLIER = 1000000, // ns, where there was no sample at all before
};

static const double NOTABLE_SHARE = 0.01; // of the trace's length, in weighted time
static const double REALTIME_OUTLIER_CHANCE = 0.01;
static const double MORE_OFTEN = 1.5;

static const struct td_spread no_samples = { .rate = { TD_MOST_BLOCKS } };

struct pair {
	const struct td_comparison *comparison;
	const struct td_spread *spreads[TD_RUNS];
	bool realtime;
	double weight;
	int64_t others_worst; // before, of any thread with the same kind and name
	struct td_difference row; // what all its metrics share
};

static bool is_by_choice(const struct td_sample_series *series)
{
	static const char *const calls[] = { "sleep", "poll", "select", "wait", "pause", "sigsuspend" };
	bool is_call = !strcmp(series->kind->name, "syscall"),
	     is_exit = !strcmp(series->kind->name, "vmexit");
	for (size_t i = 0; is_call && series->name && i < td_countof(calls); i++)
		if (strstr(series->name, calls[i]))
			return true;
	return series->kind->traits & TD_KIND_BY_CHOICE || (is_exit && td_vmexit_is_halt(series->name));
}

/* Waiting for a CPU is pure loss, the more so for a real-time thread. Only waits and cycles have a priority.
 */
static double weight_of(const struct pair *pair)
{
	unsigned traits = pair->row.latency->traits;
	if (!strcmp(pair->row.kind, "timerlat") || pair->realtime)
		return 40;
	if (traits & (TD_KIND_WAIT | TD_KIND_DEFINED))
		return 4;
	return pair->row.is_by_choice ? 0.25 : 1;
}

static bool is_tested(const struct pair *pair, enum td_diff_metric metric)
{
	return pair->spreads[TD_BEFORE]->logs[metric].count && pair->spreads[TD_AFTER]->logs[metric].count;
}

static size_t count_tries(const struct pair *pair)
{
	size_t tries = 1; // the total
	for (enum td_diff_metric metric = 0; metric < TD_METRICS; metric++)
		tries += is_tested(pair, metric);
	return tries;
}

static struct td_difference by_metric(const struct pair *pair, enum td_diff_metric metric)
{
	static const double shares[TD_METRICS] = { 0.5, 0.1, 0.01, 0.001,
						   1 }; // of the samples, at or above it
	const struct td_spread *before = pair->spreads[TD_BEFORE], *after = pair->spreads[TD_AFTER];
	struct td_difference row = pair->row;
	double was = before->values[metric], is = after->values[metric];
	row.metric = td_metric_names[metric];
	row.values[TD_BEFORE] = round(was);
	row.values[TD_AFTER] = round(is);
	row.p_value = td_test_blocks(before->logs[metric], after->logs[metric], TD_LEAST_DEVIATION);

	double count = (double)after->count;
	double by_mean = (after->values[TD_MEAN] - before->values[TD_MEAN]) * count;
	double by_itself = (is - was) * fmax(count * shares[metric], 1);
	row.time = (is > was ? fmax(by_mean, by_itself) : -fmin(by_mean, by_itself)) * pair->weight;
	bool blocks_agree = (after->logs[metric].mean > before->logs[metric].mean) == (is > was);
	bool is_notable = td_ratio(was, is) >= TD_LARGE_CHANGE ||
			  row.time >= NOTABLE_SHARE * pair->comparison->runs[TD_AFTER].length;
	td_difference_judge(&row,
			    blocks_agree && is_notable &&
				    td_is_significant(pair->comparison, row.p_value, count_tries(pair)));
	return row;
}

/* Like delays, but many more or fewer of them: both in all and for the length of the trace. */
static struct td_difference by_total(const struct pair *pair)
{
	const struct td_profile *runs = pair->comparison->runs;
	const struct td_spread *before = pair->spreads[TD_BEFORE], *after = pair->spreads[TD_AFTER];
	double was = before->total, is = after->total;
	double scaled = was * runs[TD_AFTER].length / runs[TD_BEFORE].length;
	struct td_difference row = pair->row;
	row.metric = "total";
	row.values[TD_BEFORE] = was;
	row.values[TD_AFTER] = is;
	row.p_value = td_test_blocks(before->rate, after->rate,
				     TD_LEAST_DEVIATION * fmax(before->rate.mean, after->rate.mean));
	row.time = fmin(fabs(is - was), fabs(is - scaled)) * pair->weight;
	bool is_large = is > was ? is >= TD_LARGE_CHANGE * fmax(was, scaled)
				 : TD_LARGE_CHANGE * is <= fmin(was, scaled);
	td_difference_judge(&row,
			    is_large && td_ratio((double)before->count, (double)after->count) >= MORE_OFTEN &&
				    td_is_significant(pair->comparison, row.p_value, count_tries(pair)));
	return row;
}

/* An ordinary thread can meet any delay that another one did, so it must go beyond those too. */
static bool is_outlier(const struct pair *pair, double p_value)
{
	const struct td_spread *before = pair->spreads[TD_BEFORE];
	int64_t worst = pair->spreads[TD_AFTER]->max;
	if (pair->row.is_by_choice || (!pair->realtime && worst / TD_LARGE_CHANGE < pair->others_worst))
		return false;
	// A stall of the whole CPU that fell into a wait before can as well fall into a handler now.
	if (pair->row.latency->traits & TD_KIND_OF_CPU &&
	    worst < pair->comparison->runs[TD_BEFORE].worst_wait)
		return false;
	if (before->count >= OUTLIER_BASELINE)
		return worst / OUTLIER_RATIO >= td_max(before->max, 1) &&
		       (pair->realtime ? p_value < REALTIME_OUTLIER_CHANCE
				       : td_is_significant(pair->comparison, p_value / OUTLIER_BASELINE, 1));
	return pair->row.comm && worst >= LONE_OUTLIER && worst / UNFOUNDED_RATIO >= before->max &&
	       (pair->realtime || worst / OUTLIER_RATIO >= pair->comparison->runs[TD_BEFORE].worst_wait);
}

static struct td_difference by_worst(const struct pair *pair)
{
	const struct td_spread *before = pair->spreads[TD_BEFORE], *after = pair->spreads[TD_AFTER];
	struct td_difference row = pair->row;
	row.metric = "max";
	row.values[TD_BEFORE] = (double)before->max;
	row.values[TD_AFTER] = (double)after->max;
	row.worst_ts = after->max_ts;
	row.p_value = NAN;
	if (before->count >= OUTLIER_BASELINE) // more samples have more chances
		row.p_value =
			fmin(td_test_record(before->tail, td_ratio((double)before->max, (double)after->max)) *
				     fmax((double)after->count / (double)before->count, 1),
			     1);
	double by_mean = after->total - before->values[TD_MEAN] * (double)after->count;
	row.time = fmax(by_mean, (double)(after->max - before->max)) * pair->weight / 2;
	row.change = is_outlier(pair, row.p_value) ? TD_CHANGE_OUTLIER : TD_CHANGE_NOISE;
	return row;
}

/* Of the metrics with the gravest change, the first, unless a later one moved much more. */
static bool is_more_telling(const struct td_difference *row, const struct td_difference *than)
{
	if (row->change != than->change)
		return row->change < than->change;
	return row->change < TD_CHANGE_NOISE &&
	       td_ratio(row->values[TD_BEFORE], row->values[TD_AFTER]) >
		       TD_LARGE_CHANGE * td_ratio(than->values[TD_BEFORE], than->values[TD_AFTER]);
}

static struct td_difference judge(const struct pair *pair)
{
	struct td_difference total = by_total(pair), best = total;
	bool has_both = pair->row.counts[TD_BEFORE] && pair->row.counts[TD_AFTER];
	for (enum td_diff_metric metric = 0; has_both && metric < TD_METRICS; metric++) {
		struct td_difference row = by_metric(pair, metric);
		if (!metric || is_more_telling(&row, &best))
			best = row;
	}
	if (total.change < best.change &&
	    (total.change < TD_CHANGE_OUTLIER || best.change >= TD_CHANGE_NOISE))
		best = total;
	struct td_difference worst = by_worst(pair);
	return worst.change == TD_CHANGE_OUTLIER && best.change > TD_CHANGE_OUTLIER ? worst : best;
}

/* The longest sample before, of each kind and name. */
typedef TD_KEYED(int64_t) record_list;

static void td_drop_records(record_list *records)
{
	td_strings_free(&records->keys);
	td_vec_free(&records->all);
}

/* NULL when out of memory. */
static int64_t *find_record(record_list *records, const struct td_sample_series *series)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_printf(&text, "%s %s", series->kind->name, series->name ?: "");
	const struct td_string *key =
		text.failed ? NULL : td_strings_add(&records->keys, text.data, text.size);
	td_scoped(error) struct td_error *error =
		key ? td_vec_extend(&records->all, (size_t)key->id + 1) : NULL;
	return key && !error ? &records->all.at[key->id] : NULL;
}

/* One of @before and @after may be NULL. */
static struct td_error *add_row(struct td_comparison *comparison, record_list *records,
				const struct td_sample_series *before, const struct td_sample_series *after)
{
	const struct td_sample_series *series = before ?: after;
	// A thread that is in only one trace has nothing to be compared with; its CPU time says that it is
	// there.
	const struct td_strings *comms = &comparison->runs[before ? TD_AFTER : TD_BEFORE].comms;
	if (!(before && after) && series->comm && !td_strings_find(comms, series->comm, strlen(series->comm)))
		return NULL;
	const int64_t *others_worst = TD_NEED(find_record(records, series));
	struct pair pair = {
		comparison,
		{ before ? &before->spread : &no_samples, after ? &after->spread : &no_samples },
		.realtime = series->realtime || (after && after->realtime),
		.others_worst = *others_worst,
		.row = { .kind = series->kind->name,
			 .latency = series->kind,
			 .comm = series->comm,
			 .name = series->name,
			 .is_by_choice = is_by_choice(series) },
	};
	for (enum td_run run = 0; run < TD_RUNS; run++)
		pair.row.counts[run] = pair.spreads[run]->count;
	pair.weight = weight_of(&pair);
	return td_vec_push(&comparison->rows, judge(&pair));
}

struct td_error *td_compare_latencies(struct td_comparison *comparison)
{
	const struct td_profile *before = &comparison->runs[TD_BEFORE], *after = &comparison->runs[TD_AFTER];
	td_scoped(records) record_list records = { 0 };
	td_vec_each(series, &before->series.all) {
		int64_t *worst = TD_NEED(find_record(&records, series));
		*worst = td_max(*worst, series->spread.max);
	}
	const struct td_sample_series *other;
	td_vec_each(series, &before->series.all) {
		TD_TRY(td_profile_series(after, series, &other));
		TD_TRY(add_row(comparison, &records, series, other));
	}
	td_vec_each(series, &after->series.all) {
		TD_TRY(td_profile_series(before, series, &other));
		if (!other)
			TD_TRY(add_row(comparison, &records, NULL, series));
	}
	return NULL;
}
