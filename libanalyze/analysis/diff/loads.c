/* Comparing CPU time and event rates. Load comes in bursts, and how uneven it is is the measure of noise. */
#include "analysis/diff/comparison.h"
#include "base/text.h"
#include "base/times.h"

#include <math.h>

// A change of this ratio stands however uneven the load is, if there is enough of it.
static const double BURST_RATIO = 5;
static const double BURST_CPU_SHARE = 0.1;
static const double BURST_EVENTS = 200;
// Less than a doubling counts only from this share of a CPU on.
static const double NOTABLE_CPU_SHARE = 0.01;
// Runs whose lengths are within this ratio may be of the same work.
static const double SAME_WORK_LENGTHS = 2;

/* The same work in a longer trace has a lower rate, and that is no gain. So the totals must move too. */
static bool totals_agree(const struct td_comparison *comparison, const struct td_difference *row,
			 double ratio)
{
	double before = comparison->runs[TD_BEFORE].length, after = comparison->runs[TD_AFTER].length;
	double was = row->values[TD_BEFORE], is = row->values[TD_AFTER];
	return (td_ratio(before, after) >= SAME_WORK_LENGTHS && !comparison->is_same_work) ||
	       (td_ratio(was * before, is * after) >= ratio && (is * after > was * before) == (is > was));
}

static double test_bins(const struct td_comparison *comparison, const double *before, const double *after)
{
	struct td_blocks was = td_blocks_of_bins(before, 1 / comparison->runs[TD_BEFORE].length);
	struct td_blocks is = td_blocks_of_bins(after, 1 / comparison->runs[TD_AFTER].length);
	return td_test_blocks(was, is, TD_LEAST_DEVIATION * fmax(was.mean, is.mean));
}

static struct td_error *add_cpu_row(struct td_comparison *comparison, const struct td_comm_load *before,
				    const struct td_comm_load *after)
{
	static const struct td_comm_load none;
	const struct td_comm_load *loads[TD_RUNS] = { before ?: &none, after ?: &none };
	struct td_difference row = { .kind = "cpu",
				     .metric = "share",
				     .comm = loads[TD_BEFORE]->comm ?: loads[TD_AFTER]->comm,
				     .unit = TD_UNIT_CPU_SHARE };
	double totals[TD_RUNS] = { 0 };
	for (enum td_run run = 0; run < TD_RUNS; run++) {
		for (size_t bin = 0; bin < TD_BINS; bin++)
			totals[run] += loads[run]->bins[bin];
		row.counts[run] = loads[run]->slices;
		row.values[run] = 100 * totals[run] / comparison->runs[run].length;
	}
	row.p_value = test_bins(comparison, loads[TD_BEFORE]->bins, loads[TD_AFTER]->bins);
	double moved = fabs(row.values[TD_AFTER] - row.values[TD_BEFORE]) / 100;
	double ratio = td_ratio(row.values[TD_BEFORE], row.values[TD_AFTER]);
	row.time = fmax(
		fmin(moved * comparison->runs[TD_AFTER].length, fabs(totals[TD_AFTER] - totals[TD_BEFORE])),
		1);
	bool is_steady = td_is_significant(comparison, row.p_value, 1) &&
			 (ratio >= TD_LARGE_CHANGE || moved >= NOTABLE_CPU_SHARE);
	bool is_burst = ratio >= BURST_RATIO && moved >= BURST_CPU_SHARE;
	td_difference_judge(&row,
			    (is_steady || is_burst) && totals_agree(comparison, &row, TD_SMALLEST_CHANGE));
	return td_vec_push(&comparison->rows, row);
}

static const struct td_comm_load *find_load(const struct td_profile *profile, const char *comm)
{
	const struct td_string *key = td_strings_find(&profile->loads.keys, comm, strlen(comm));
	return key ? &profile->loads.all.at[key->id] : NULL;
}

struct td_error *td_compare_cpu_time(struct td_comparison *comparison)
{
	const struct td_profile *before = &comparison->runs[TD_BEFORE], *after = &comparison->runs[TD_AFTER];
	td_vec_each(load, &before->loads.all)
		TD_TRY(add_cpu_row(comparison, load, find_load(after, load->comm)));
	td_vec_each(load, &after->loads.all)
		if (!find_load(before, load->comm))
			TD_TRY(add_cpu_row(comparison, NULL, load));
	return NULL;
}

static struct td_error *count_in_bins(const struct td_profile *profile, const struct td_event_count *event,
				      double *bins)
{
	int64_t edges[TD_BINS + 1] = { profile->from };
	for (size_t bin = 0; bin < TD_BINS; bin++)
		edges[bin + 1] = td_profile_bin_end(profile, bin);
	return event ? td_count_in_bins(profile->db, &profile->scope, event->table, edges, TD_BINS, bins)
		     : NULL;
}

/* One of the @events may be NULL. They are read only if their counts differ enough to matter. */
static struct td_error *add_event_row(struct td_comparison *comparison, const char *name,
				      const struct td_event_count *const *events)
{
	struct td_difference row = {
		.kind = "event", .metric = "rate", .name = name, .unit = TD_UNIT_RATE, .p_value = NAN
	};
	for (enum td_run run = 0; run < TD_RUNS; run++) {
		row.counts[run] = events[run] ? td_max(events[run]->count, 0) : 0;
		row.values[run] = (double)row.counts[run] * TD_NS_PER_SECOND / comparison->runs[run].length;
	}
	if (!row.counts[TD_BEFORE] && !row.counts[TD_AFTER])
		return NULL;
	double was = row.values[TD_BEFORE], is = row.values[TD_AFTER];
	bool differs =
		td_ratio(was, is) >= TD_LARGE_CHANGE && totals_agree(comparison, &row, TD_LARGE_CHANGE);
	if (differs) {
		double bins[TD_RUNS][TD_BINS] = { 0 };
		for (enum td_run run = 0; run < TD_RUNS; run++)
			TD_TRY(count_in_bins(&comparison->runs[run], events[run], bins[run]));
		row.p_value = test_bins(comparison, bins[TD_BEFORE], bins[TD_AFTER]);
	}
	double shorter = fmin(comparison->runs[TD_BEFORE].length, comparison->runs[TD_AFTER].length);
	bool is_burst = td_ratio(was, is) >= BURST_RATIO &&
			fabs(is - was) * shorter / TD_NS_PER_SECOND >= BURST_EVENTS;
	td_difference_judge(&row, differs && (is_burst || td_is_significant(comparison, row.p_value, 1)));
	return td_vec_push(&comparison->rows, row);
}

struct td_error *td_compare_events(struct td_comparison *comparison)
{
	const struct td_profile *runs = comparison->runs;
	bool takes_time[TD_RUNS] = { runs[TD_BEFORE].to > runs[TD_BEFORE].from,
				     runs[TD_AFTER].to > runs[TD_AFTER].from };
	if (takes_time[TD_BEFORE] != takes_time[TD_AFTER])
		return td_comparison_note(
			comparison, "Event rates were not compared: what is selected of %s takes no time.",
			runs[takes_time[TD_BEFORE] ? TD_AFTER : TD_BEFORE].db->name);
	// Both lists are in the order of their names.
	for (size_t at[TD_RUNS] = { 0 }; takes_time[TD_BEFORE];) {
		const struct td_event_count *events[TD_RUNS];
		const char *names[TD_RUNS];
		for (enum td_run run = 0; run < TD_RUNS; run++) {
			events[run] = at[run] < runs[run].events.count ? &runs[run].events.at[at[run]] : NULL;
			names[run] = events[run] ? events[run]->name : NULL;
		}
		const char *name = names[td_text_compare(names[TD_BEFORE], names[TD_AFTER]) > 0];
		if (!name)
			break;
		for (enum td_run run = 0; run < TD_RUNS; run++) {
			events[run] = td_text_compare(names[run], name) ? NULL : events[run];
			at[run] += events[run] != NULL;
		}
		TD_TRY(add_event_row(comparison, name, events));
	}
	return NULL;
}
