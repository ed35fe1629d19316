#include "analysis/diff/comparison.h"

#include "base/workers.h"

#include <math.h>
#include <stdatomic.h>

static const double FALSE_ALARM = 0.01; // the chance that two runs which are alike get any row as changed

void td_comparison_free(struct td_comparison *comparison)
{
	for (enum td_run run = 0; run < TD_RUNS; run++)
		td_profile_free(&comparison->runs[run]);
	td_vec_free(&comparison->rows);
	td_vec_free(&comparison->notes);
	td_strings_free(&comparison->texts);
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
	TD_TRY(td_keep_text(&comparison->texts, &note));
	return td_vec_push(&comparison->notes, note);
}

struct both {
	struct td_comparison *comparison;
	struct td_error *(*work)(void *context, enum td_run run);
	void *context;
	atomic_uint next;
};

static struct td_error *take_runs(void *context)
{
	struct both *both = context;
	for (unsigned run; (run = atomic_fetch_add(&both->next, 1)) < TD_RUNS;)
		TD_TRY(td_db_blame(both->comparison->runs[run].db, both->work(both->context, run)));
	return NULL;
}

struct td_error *td_for_both_runs(struct td_comparison *comparison,
				  struct td_error *(*work)(void *context, enum td_run run), void *context)
{
	struct both both = { comparison, work, context };
	struct td_db *after = comparison->runs[TD_AFTER].db;
	if (after == comparison->runs[TD_BEFORE].db || td_core_count() < TD_RUNS)
		return take_runs(&both);
	// The two may have one observer, which is for one thread at a time.
	struct td_observer observer = after->observer;
	after->observer = (struct td_observer){ 0 };
	struct td_error *error = td_workers_run(TD_RUNS, take_runs, &both);
	after->observer = observer;
	return error;
}

bool td_is_significant(const struct td_comparison *comparison, double p_value, size_t tries)
{
	return p_value * (double)tries * (double)td_max(comparison->test_count, 1) < FALSE_ALARM;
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
