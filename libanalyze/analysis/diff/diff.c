/* Comparing two traces: what all comparisons share, and the order of their rows. */
#include "analysis/diff/diff.h"

#include "base/text.h"
#include "base/times.h"

#include <math.h>

static void td_drop_comparison(struct td_comparison *comparison)
{
	for (size_t side = 0; side < TD_SIDES; side++)
		td_scope_free(&comparison->sides[side].scope);
	td_vec_free(&comparison->rows);
	td_vec_free(&comparison->notes);
	td_strings_free(&comparison->texts);
}

struct td_error *td_comparison_keep(struct td_comparison *comparison, const char **text)
{
	if (!*text)
		return NULL;
	const struct td_string *kept = td_strings_add(&comparison->texts, *text, strlen(*text));
	if (!kept)
		return td_error_nomem();
	*text = kept->text;
	return NULL;
}

struct td_error *td_comparison_note(struct td_comparison *comparison, const char *format, ...)
{
	td_scoped(buf) struct td_buf text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	td_buf_vprintf(&text, format, arguments);
	va_end(arguments);
	TD_TRY(td_buf_check(&text));
	const char *note = text.data;
	TD_TRY(td_comparison_keep(comparison, &note));
	return td_vec_push(&comparison->notes, note);
}

bool td_comparison_wants(const struct td_comparison *comparison, const char *kind)
{
	return !comparison->options->kind || strcmp(comparison->options->kind, kind) == 0;
}

struct td_error *td_comparison_can(struct td_comparison *comparison, const struct td_latency_kind *kind,
				   bool *can)
{
	bool has[TD_SIDES];
	for (size_t side = 0; side < TD_SIDES; side++) {
		td_scoped(buf) struct td_buf advice = { 0 };
		TD_TRY(td_latency_kind_advice(comparison->sides[side].db, kind, &advice));
		has[side] = !advice.size;
	}
	*can = has[TD_BEFORE] && has[TD_AFTER];
	if (*can || (!has[TD_BEFORE] && !has[TD_AFTER] && !comparison->options->kind))
		return NULL;
	return td_comparison_note(comparison, "Kind %s was not compared: %s lacks its events.", kind->name,
				  comparison->sides[has[TD_BEFORE] ? TD_AFTER : TD_BEFORE].db->name);
}

const char *td_diff_comm(const char *comm)
{
	return comm && strncmp(comm, "kworker/", strlen("kworker/")) == 0 ? "kworker/*" : comm;
}

double td_ratio(double a, double b)
{
	a = fabs(a);
	b = fabs(b);
	if (a == b)
		return 1;
	return a > 0 && b > 0 ? fmax(a, b) / fmin(a, b) : INFINITY;
}

void td_difference_judge(struct td_difference *row, bool significant)
{
	double before = row->values[TD_BEFORE], after = row->values[TD_AFTER];
	if (before == after)
		row->change = TD_CHANGE_SAME;
	else if (!significant || td_ratio(before, after) < TD_SMALLEST_CHANGE)
		row->change = TD_CHANGE_NOISE;
	else if (after > before)
		row->change = row->counts[TD_BEFORE] ? TD_CHANGE_UP : TD_CHANGE_NEW;
	else
		row->change = row->counts[TD_AFTER] ? TD_CHANGE_DOWN : TD_CHANGE_GONE;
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

/* A doubling of something small outranks a slight growth of something large, up to a point. */
static double weight(const struct td_difference *row)
{
	double relative = 1 - 1 / td_ratio(row->values[TD_BEFORE], row->values[TD_AFTER]);
	return row->time != 0 ? row->time * relative : relative - 1;
}

static int what_matters_first(const void *left, const void *right)
{
	const struct td_difference *a = left, *b = right;
	int order = td_compare(tier(a), tier(b));
	order = order ? order : td_compare(weight(b), weight(a));
	order = order ? order : td_text_compare(a->kind, b->kind);
	order = order ? order : td_text_compare(a->comm, b->comm);
	return order ? order : td_text_compare(a->name, b->name);
}

static struct td_error *open_side(struct td_db *db, const struct td_selection *selection,
				  struct td_diff_side *side)
{
	side->db = db;
	TD_TRY(td_scope_resolve(db, selection, &side->scope));
	if (db->first_ts != TD_UNKNOWN) {
		side->from = td_max(td_max(db->first_ts, db->complete_from_ts), side->scope.from);
		side->to = td_min(db->last_ts, side->scope.to);
		// Until every CPU of a wrapped buffer has data, rates would come out too low.
		if (db->complete_from_ts > db->first_ts)
			side->scope.from = side->from;
	}
	side->length = fmax((double)td_time_sub(side->to, side->from), 1);
	return NULL;
}

static struct td_error *check_kind(const char *kind)
{
	if (!kind || strcmp(kind, "cpu") == 0 || strcmp(kind, "event") == 0 || strcmp(kind, "counter") == 0)
		return NULL;
	const struct td_latency_kind *latency;
	return td_error_wrap(td_latency_kind_find(kind, &latency), "not cpu, event or counter");
}

static struct td_error *note_doubts(struct td_comparison *comparison)
{
	const struct td_diff_side *before = &comparison->sides[TD_BEFORE],
				  *after = &comparison->sides[TD_AFTER];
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
	if (comparison->cut)
		TD_TRY(td_comparison_note(
			comparison,
			"%s samples that lost events cut were left out, and rates may be too low.",
			td_count_text(comparison->cut).text));
	return NULL;
}

struct td_error *td_diff(struct td_db *before, struct td_db *after, const struct td_diff_options *options,
			 struct td_table **table)
{
	struct td_diff_options ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	TD_TRY(check_kind(ours.kind));
	if (before->ticks != after->ticks)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"%s: its clock counts ticks and the other's nanoseconds; record both with one clock",
			before->ticks ? before->name : after->name);
	td_scoped(comparison) struct td_comparison comparison = { .options = &ours };
	TD_TRY(open_side(before, &ours.selection, &comparison.sides[TD_BEFORE]));
	TD_TRY(open_side(after, &ours.selection, &comparison.sides[TD_AFTER]));
	TD_TRY(td_compare_latencies(&comparison));
	if (td_comparison_wants(&comparison, "cpu"))
		TD_TRY(td_compare_cpu_time(&comparison));
	if (td_comparison_wants(&comparison, "event"))
		TD_TRY(td_compare_events(&comparison));
	if (td_comparison_wants(&comparison, "counter"))
		TD_TRY(td_compare_counters(&comparison));
	td_vec_sort(&comparison.rows, what_matters_first);
	TD_TRY(td_compare_causes(&comparison));
	TD_TRY(note_doubts(&comparison));
	return td_comparison_table(&comparison, table);
}
