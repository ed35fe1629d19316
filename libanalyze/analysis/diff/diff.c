/* Comparing two traces: what is read of each, and the order of the rows. */
#include "analysis/causes/part.h"
#include "analysis/diff/comparison.h"
#include "analysis/latency/kinds.h"
#include "base/text.h"
#include "base/times.h"
#include "model/database/derived.h"

#include <math.h>

enum {
	BUSY_SAMPLES = 30,
	MOST_INCIDENTS = 100, // that later outliers are checked against
};

/* What both runs are read for. */
struct plan {
	struct td_comparison *comparison;
	TD_VEC(const struct td_latency_kind *) kinds;
	const struct td_latency_kind *runs; // if CPU time is compared
	const struct td_latency_kind *timers; // if both can tell which sleeps a timer ended
};

static void td_drop_plan(struct plan *plan)
{
	td_vec_free(&plan->kinds);
}

static bool wants(const struct td_comparison *comparison, const char *kind)
{
	return !comparison->options->kind || strcmp(comparison->options->kind, kind) == 0;
}

/* Whether both traces can show @kind. If only one can, or it was asked for, a note says so. */
static struct td_error *can_compare(struct td_comparison *comparison, const struct td_latency_kind *kind,
				    bool *can)
{
	td_scoped(buf) struct td_buf before = { 0 }, after = { 0 };
	TD_TRY(td_latency_kind_advice(comparison->runs[TD_BEFORE].db, kind, &before));
	TD_TRY(td_latency_kind_advice(comparison->runs[TD_AFTER].db, kind, &after));
	*can = !before.size && !after.size;
	bool is_asked_for = comparison->options->kind || kind->traits & TD_KIND_DEFINED;
	if (*can || (before.size && after.size && !is_asked_for))
		return NULL;
	const struct td_db *db = comparison->runs[before.size ? TD_BEFORE : TD_AFTER].db;
	if (is_asked_for || (kind->is_new && db->derivation == TD_FIRST_DERIVATION))
		return td_comparison_note(comparison, "Kind %s was not compared. For %s, %s", kind->name,
					  db->name, before.size ? before.data : after.data);
	return td_comparison_note(comparison, "Kind %s was not compared: %s lacks its events.", kind->name,
				  db->name);
}

static struct td_error *make_plan(struct plan *plan)
{
	struct td_comparison *comparison = plan->comparison;
	const char *only = comparison->options->kind;
	const struct td_latency_kind *kinds = td_latency_kinds_of(comparison->runs[TD_BEFORE].db), *kind;
	if (only && strcmp(only, "cpu") != 0 && strcmp(only, "event") != 0 && strcmp(only, "counter") != 0)
		TD_TRY(td_error_wrap(td_latency_kind_named(kinds, only, &kind), "not cpu, event or counter"));
	bool can;
	for (kind = kinds; kind->name; kind++) {
		if (!wants(comparison, kind->name) || (kind->traits & TD_KIND_REPEATS && !only))
			continue;
		TD_TRY(can_compare(comparison, kind, &can));
		if (can)
			TD_TRY(td_vec_push(&plan->kinds, kind));
	}
	td_scoped(buf) struct td_buf lacking = { 0 };
	TD_TRY(td_latency_kind_named(kinds, "timer_wakeup", &kind));
	for (enum td_run run = 0; run < TD_RUNS; run++)
		TD_TRY(td_latency_kind_advice(comparison->runs[run].db, kind, &lacking));
	plan->timers = wants(comparison, "sleep") && !lacking.size ? kind : NULL;
	if (!wants(comparison, "cpu"))
		return NULL;
	TD_TRY(td_latency_kind_named(kinds, "run", &kind));
	TD_TRY(can_compare(comparison, kind, &can));
	plan->runs = can ? kind : NULL;
	return NULL;
}

static struct td_error *read_run(void *context, enum td_run run)
{
	const struct plan *plan = context;
	struct td_profile *profile = &plan->comparison->runs[run];
	if (plan->timers)
		TD_TRY(td_profile_read_timers(profile, plan->timers));
	td_vec_each(kind, &plan->kinds)
		TD_TRY(td_profile_read_kind(profile, *kind));
	if (plan->runs)
		TD_TRY(td_profile_read_loads(profile, plan->runs));
	if (!wants(plan->comparison, "event"))
		return NULL;
	return td_count_events(profile->db, &profile->scope, &profile->texts, &profile->events);
}

static size_t count_tests(const struct td_profile *profile)
{
	size_t count = 0;
	td_vec_each(series, &profile->series.all)
		count += series->spread.count >= TD_FEWEST_BLOCKS;
	td_vec_each(load, &profile->loads.all)
		count += load->slices >= TD_FEWEST_BLOCKS;
	td_vec_each(event, &profile->events)
		count += event->count >= TD_FEWEST_BLOCKS;
	return count;
}

/* Call it when the rows are those of the latencies. */
static bool is_same_work(const struct td_comparison *comparison)
{
	size_t busy = 0, alike = 0;
	td_vec_each(row, &comparison->rows) {
		if (!row->comm || td_min(row->counts[TD_BEFORE], row->counts[TD_AFTER]) < BUSY_SAMPLES)
			continue;
		busy++;
		alike += td_ratio((double)row->counts[TD_BEFORE], (double)row->counts[TD_AFTER]) <
			 TD_SMALLEST_CHANGE;
	}
	return alike * 4 > busy;
}

/* Time that was lost, time that was gained, what is not time, and then what may not have changed. */
static int tier(const struct td_difference *row)
{
	if (row->change >= TD_CHANGE_NOISE)
		return row->change;
	if (row->time == 0)
		return 2;
	return row->change >= TD_CHANGE_DOWN;
}

static double ratio_of(const struct td_difference *row)
{
	return td_ratio(row->values[TD_BEFORE], row->values[TD_AFTER]);
}

static int what_matters_first(const void *left, const void *right)
{
	const struct td_difference *a = left, *b = right;
	int order = td_compare(tier(a), tier(b)) ?: td_compare(b->time, a->time);
	order = order ?: td_compare(ratio_of(b), ratio_of(a));
	order = order ?: td_text_compare(a->kind, b->kind);
	order = order ?: td_text_compare(a->comm, b->comm);
	return order ?: td_text_compare(a->name, b->name);
}

static bool overlap(const struct td_difference *a, const struct td_difference *b)
{
	return (double)td_time_sub(a->worst_ts, b->worst_ts) < b->values[TD_AFTER] &&
	       (double)td_time_sub(b->worst_ts, a->worst_ts) < a->values[TD_AFTER];
}

/* One stall is the longest sample of every kind that it held up. Only the first of those rows stays a change.
 */
static struct td_error *merge_outliers(struct td_comparison *comparison)
{
	const struct td_difference *incidents[MOST_INCIDENTS];
	size_t count = 0, merged = 0;
	td_vec_each(row, &comparison->rows) {
		if (row->change != TD_CHANGE_OUTLIER)
			continue;
		size_t same = 0;
		while (same < count && !overlap(row, incidents[same]))
			same++;
		if (same < count) {
			row->change = TD_CHANGE_NOISE;
			merged++;
		} else if (count < MOST_INCIDENTS) {
			incidents[count++] = row;
		}
	}
	if (!merged)
		return NULL;
	return td_comparison_note(
		comparison,
		"%zu more rows have an outlier at the same time as one above, and are marked as noise.",
		merged);
}

static bool was_held_up(const struct td_difference *row)
{
	return row->reason && strcmp(row->reason, td_reason_name(TD_REASON_UNKNOWN)) != 0;
}

static struct td_error *rank_and_explain(struct td_comparison *comparison)
{
	td_vec_sort(&comparison->rows, what_matters_first);
	TD_TRY(merge_outliers(comparison));
	TD_TRY(td_compare_causes(comparison));
	// A thread that sleeps more or less has lost or gained nothing, unless something held it up.
	td_vec_each(row, &comparison->rows)
		if (row->is_by_choice && row->change < TD_CHANGE_NOISE && !was_held_up(row))
			row->time = 0;
	td_vec_sort(&comparison->rows, what_matters_first);
	TD_TRY(td_allow_for_machine(comparison));
	td_vec_sort(&comparison->rows, what_matters_first);
	return NULL;
}

static struct td_error *note_doubts(struct td_comparison *comparison)
{
	const struct td_profile *before = &comparison->runs[TD_BEFORE], *after = &comparison->runs[TD_AFTER];
	bool ticks = before->db->ticks;
	if (td_ratio(before->length, after->length) >= TD_SMALLEST_CHANGE)
		TD_TRY(td_comparison_note(
			comparison, "The traces last %s and %s; CPU time and events are compared as rates.",
			td_duration_text(td_time_sub(before->to, before->from), ticks).text,
			td_duration_text(td_time_sub(after->to, after->from), ticks).text));
	if (ticks)
		TD_TRY(td_comparison_note(comparison,
					  "The clocks count ticks, which compare only on one machine; "
					  "rates are for 1,000,000,000 ticks."));
	if (before->db->derivation != after->db->derivation && before->db->has_events &&
	    after->db->has_events)
		TD_TRY(td_comparison_note(
			comparison,
			"An earlier release made %s, by other rules for some waits. Import it again.",
			(before->db->derivation < after->db->derivation ? before : after)->db->name));
	if (before->cut + after->cut)
		TD_TRY(td_comparison_note(
			comparison,
			"%s samples that lost events cut were left out, and rates may be too low.",
			td_count_text(before->cut + after->cut).text));
	return NULL;
}

struct td_error *td_diff(struct td_db *before, struct td_db *after, const struct td_diff_options *options,
			 struct td_table **table)
{
	struct td_diff_options ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	if (before->ticks != after->ticks)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"%s: its clock counts ticks and the other's nanoseconds; record both with one clock",
			before->ticks ? before->name : after->name);
	td_scoped(comparison) struct td_comparison comparison = { .options = &ours };
	TD_TRY(td_profile_open(before, &ours.selection, &comparison.runs[TD_BEFORE]));
	TD_TRY(td_profile_open(after, &ours.selection, &comparison.runs[TD_AFTER]));
	td_scoped(plan) struct plan plan = { &comparison };
	TD_TRY(make_plan(&plan));
	TD_TRY(td_for_both_runs(&comparison, read_run, &plan));
	comparison.test_count =
		td_max(count_tests(&comparison.runs[TD_BEFORE]), count_tests(&comparison.runs[TD_AFTER]));
	TD_TRY(td_compare_latencies(&comparison));
	comparison.is_same_work = is_same_work(&comparison);
	TD_TRY(td_compare_cpu_time(&comparison));
	if (wants(&comparison, "event"))
		TD_TRY(td_compare_events(&comparison));
	if (wants(&comparison, "counter"))
		TD_TRY(td_compare_counters(&comparison));
	TD_TRY(rank_and_explain(&comparison));
	TD_TRY(note_doubts(&comparison));
	return td_comparison_table(&comparison, table);
}
