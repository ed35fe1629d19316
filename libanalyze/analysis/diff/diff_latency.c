/* Comparing each kind of latency, by comm and name: its middle, its tail, its worst case and its total. */
#include "analysis/diff/diff.h"
#include "analysis/diff/significance.h"
#include "analysis/why/thread_roles.h"
#include "base/times.h"

#include <math.h>

enum {
	OUTLIER_RATIO = 5,
	OUTLIER_BASELINE = 5, // the fewest samples that an outlier is judged against
	LONE_OUTLIER = 1000000, // ns, where a real-time thread had no sample at all before
	TOTAL_RATIO = 2,
};

struct group {
	const char *comm, *name;
	TD_VEC(int64_t) durations[TD_SIDES];
	double totals[TD_SIDES];
	bool realtime;
};

struct groups {
	struct td_comparison *comparison;
	const struct td_latency_kind *kind;
	bool by_comm, by_name;
	enum td_side side; // being read
	int64_t worst_before; // of all groups
	struct td_strings keys;
	struct td_buf key;
	TD_VEC(struct group) all; // by the id of their key
};

static void td_drop_groups_of_both(struct groups *groups)
{
	td_vec_each(group, &groups->all)
		for (size_t side = 0; side < TD_SIDES; side++)
			td_vec_free(&group->durations[side]);
	td_vec_free(&groups->all);
	td_strings_free(&groups->keys);
	td_buf_free(&groups->key);
}

static bool is_wait(const struct td_latency_kind *kind)
{
	return kind->traits & TD_KIND_WAIT;
}

static struct td_error *find_group(struct groups *groups, const struct td_sample *sample, size_t *index)
{
	const char *comm = groups->by_comm ? td_diff_comm(sample->comm) : NULL;
	const char *name = groups->by_name ? sample->name : NULL;
	td_buf_truncate(&groups->key, 0);
	td_buf_add(&groups->key, comm ? comm : "", comm ? strlen(comm) + 1 : 1);
	td_buf_puts(&groups->key, name ? name : "");
	const struct td_string *key =
		groups->key.failed ? NULL : td_strings_add(&groups->keys, groups->key.data, groups->key.size);
	if (!key)
		return td_error_nomem();
	if (key->id == groups->all.count) {
		TD_TRY(td_comparison_keep(groups->comparison, &comm));
		TD_TRY(td_comparison_keep(groups->comparison, &name));
		TD_TRY(td_vec_push(&groups->all, (struct group){ .comm = comm, .name = name }));
	}
	*index = key->id;
	return NULL;
}

/* An unfinished wait counts as far as it got, so that starving a thread does not look like an improvement. */
static struct td_error *add_sample(void *context, const struct td_sample *sample)
{
	struct groups *groups = context;
	if (sample->quality == TD_CUT) {
		groups->comparison->cut += !sample->open;
		return NULL;
	}
	if (sample->open && !is_wait(groups->kind))
		return NULL;
	size_t index = 0;
	TD_TRY(find_group(groups, sample, &index));
	struct group *group = &groups->all.at[index];
	group->realtime |=
		td_is_urgent(sample->priority, sample->comm) && !td_is_bound_kernel_thread(sample->comm);
	if (groups->side == TD_BEFORE)
		groups->worst_before = td_max(groups->worst_before, sample->dur);
	group->totals[groups->side] += (double)sample->dur;
	return td_vec_push(&group->durations[groups->side], sample->dur);
}

static int ascending(const void *left, const void *right)
{
	return td_compare(*(const int64_t *)left, *(const int64_t *)right);
}

static struct td_sorted sorted(const struct group *group, enum td_side side)
{
	return (struct td_sorted){ group->durations[side].at, group->durations[side].count };
}

/* The middle is tested as a whole; a tail by how many samples lie beyond it in the faster trace. */
static struct td_difference at_quantile(const struct group *group, struct td_difference row,
					const char *metric, double quantile)
{
	struct td_sorted before = sorted(group, TD_BEFORE), after = sorted(group, TD_AFTER);
	int64_t was = td_sorted_at(before, quantile), is = td_sorted_at(after, quantile);
	row.metric = metric;
	row.values[TD_BEFORE] = (double)was;
	row.values[TD_AFTER] = (double)is;
	row.p_value =
		quantile == 0.5 ? td_test_shift(before, after) : td_test_tail(before, after, td_min(was, is));
	td_difference_judge(&row, row.p_value < TD_SIGNIFICANT);

	double count = (double)after.count;
	double by_mean = group->totals[TD_AFTER] - group->totals[TD_BEFORE] / (double)before.count * count;
	double by_quantile = ((double)is - (double)was) * fmax(count * (1 - quantile), 1);
	row.time = is > was ? fmax(by_mean, by_quantile) : -fmin(by_mean, by_quantile);
	return row;
}

/* The same delays, but many more or fewer of them: both in all and for the length of the trace. */
static struct td_difference by_total(const struct groups *groups, const struct group *group,
				     struct td_difference row)
{
	const struct td_diff_side *sides = groups->comparison->sides;
	double was = group->totals[TD_BEFORE], is = group->totals[TD_AFTER];
	double scaled = was * sides[TD_AFTER].length / sides[TD_BEFORE].length;
	row.metric = "total";
	row.values[TD_BEFORE] = was;
	row.values[TD_AFTER] = is;
	double had = (double)row.counts[TD_BEFORE], has = (double)row.counts[TD_AFTER];
	row.p_value = fmax(td_test_counts(had, 1, has, 1),
			   td_test_counts(had, sides[TD_BEFORE].length, has, sides[TD_AFTER].length));
	row.time = fmin(fabs(is - was), fabs(is - scaled));
	bool far = is > was ? is >= TOTAL_RATIO * fmax(was, scaled) : TOTAL_RATIO * is <= fmin(was, scaled);
	td_difference_judge(&row, far && row.p_value < TD_SIGNIFICANT);
	return row;
}

/* Of the metrics with the gravest change, the one that moved most. */
static bool is_more_telling(const struct td_difference *row, const struct td_difference *than)
{
	if (row->change != than->change)
		return row->change < than->change;
	return row->change < TD_CHANGE_NOISE &&
	       td_ratio(row->values[TD_BEFORE], row->values[TD_AFTER]) >
		       TOTAL_RATIO * td_ratio(than->values[TD_BEFORE], than->values[TD_AFTER]);
}

static bool is_by_choice(const struct td_latency_kind *kind, const struct group *group)
{
	static const char *const calls[] = { "sleep", "poll", "select", "wait", "pause", "sigsuspend" };
	if (strcmp(kind->name, "syscall") == 0 && group->name)
		for (size_t i = 0; i < td_countof(calls); i++)
			if (strstr(group->name, calls[i]))
				return true;
	return strcmp(kind->name, "sleep") == 0;
}

/* An ordinary thread can meet any delay that another one did, so it must go beyond those too. */
static bool has_outlier(const struct groups *groups, const struct group *group)
{
	struct td_sorted before = sorted(group, TD_BEFORE), after = sorted(group, TD_AFTER);
	int64_t worst = after.count ? td_sorted_at(after, 1) : 0;
	if (is_by_choice(groups->kind, group) ||
	    (!group->realtime && worst / TOTAL_RATIO < groups->worst_before))
		return false;
	if (!before.count)
		return worst >= LONE_OUTLIER && group->comm;
	return before.count >= OUTLIER_BASELINE &&
	       worst / OUTLIER_RATIO >= td_max(td_sorted_at(before, 1), 1);
}

static struct td_difference judge(const struct groups *groups, const struct group *group,
				  struct td_difference row)
{
	static const struct {
		const char *name;
		double quantile;
	} metrics[] = { { "p50", 0.5 }, { "p90", 0.9 }, { "p99", 0.99 }, { "max", 1 } };
	struct td_difference total = by_total(groups, group, row), best = total, last = total;
	for (size_t i = 0; row.counts[TD_BEFORE] && row.counts[TD_AFTER] && i < td_countof(metrics); i++) {
		last = at_quantile(group, row, metrics[i].name, metrics[i].quantile);
		if (!i || is_more_telling(&last, &best))
			best = last;
	}
	if (best.change >= TD_CHANGE_NOISE && total.change < TD_CHANGE_NOISE)
		best = total;
	if (best.change <= TD_CHANGE_OUTLIER || !has_outlier(groups, group))
		return best;
	last.change = TD_CHANGE_OUTLIER;
	return last;
}

/* Waiting for a CPU is pure loss, the more so for a real-time thread. */
static double importance(const struct td_latency_kind *kind, const struct group *group)
{
	if (kind->source == TD_FROM_TIMERLAT || (is_wait(kind) && group->realtime))
		return 40;
	if (is_wait(kind))
		return 4;
	return is_by_choice(kind, group) ? 0.1 : 1;
}

/* A thread that is in only one trace has nothing to be compared with; its CPU time says that it is there. */
static struct td_error *is_in_both(const struct groups *groups, const struct group *group, bool *in_both)
{
	enum td_side empty = group->durations[TD_BEFORE].count ? TD_AFTER : TD_BEFORE;
	int64_t found = 1;
	if (group->comm && !group->durations[empty].count)
		TD_TRY(td_sql_integer(groups->comparison->sides[empty].db->sqlite, &found,
				      "SELECT 1 FROM thread_name WHERE comm = %Q OR %Q = 'kworker/*'",
				      group->comm, group->comm));
	*in_both = found == 1;
	return NULL;
}

static struct td_error *add_row(const struct groups *groups, struct group *group)
{
	bool in_both;
	TD_TRY(is_in_both(groups, group, &in_both));
	if (!in_both)
		return NULL;
	struct td_difference row = {
		.kind = groups->kind->name, .latency = groups->kind, .comm = group->comm, .name = group->name
	};
	for (size_t side = 0; side < TD_SIDES; side++) {
		td_vec_sort(&group->durations[side], ascending);
		row.counts[side] = (int64_t)group->durations[side].count;
	}
	row = judge(groups, group, row);
	row.time *= importance(groups->kind, group) * (row.change == TD_CHANGE_OUTLIER ? 0.5 : 1);
	return td_vec_push(&groups->comparison->rows, row);
}

static struct td_error *compare_kind(struct td_comparison *comparison, const struct td_latency_kind *kind)
{
	bool of_threads = kind->default_keys & TD_BY_PID;
	td_scoped(groups_of_both) struct groups groups = {
		.comparison = comparison,
		.kind = kind,
		.by_comm = of_threads || strcmp(kind->name, "marker") == 0,
		.by_name = kind->traits & TD_KIND_SPAN || kind->default_keys & TD_BY_NAME,
	};
	for (groups.side = TD_BEFORE; groups.side < TD_SIDES; groups.side++) {
		const struct td_diff_side *side = &comparison->sides[groups.side];
		const struct td_latency_query query = {
			.kind = kind,
			.scope = &side->scope,
			.unwanted = TD_BY_CPU | TD_BY_STACK | (groups.by_name ? 0 : TD_BY_NAME),
		};
		TD_TRY(td_samples_visit(side->db, &query, add_sample, &groups));
	}
	td_vec_each(group, &groups.all)
		TD_TRY(add_row(&groups, group));
	return NULL;
}

struct td_error *td_compare_latencies(struct td_comparison *comparison)
{
	for (const struct td_latency_kind *kind = td_latency_kind_list; kind->name; kind++) {
		// These two repeat what wakeup, preempt and CPU time tell.
		bool repeats = strcmp(kind->name, "runq") == 0 || strcmp(kind->name, "run") == 0;
		if (!td_comparison_wants(comparison, kind->name) || (repeats && !comparison->options->kind))
			continue;
		bool can;
		TD_TRY(td_comparison_can(comparison, kind, &can));
		if (can)
			TD_TRY(compare_kind(comparison, kind));
	}
	return NULL;
}
