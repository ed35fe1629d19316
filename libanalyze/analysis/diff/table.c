/* The rows of a comparison, for programs or for people. */
#include "base/table.h"
#include "analysis/diff/comparison.h"
#include "render/characters.h"

#include <math.h>
#include <td/units.h>

static const char *const change_names[] = {
	[TD_CHANGE_UP] = "up",	   [TD_CHANGE_NEW] = "new",   [TD_CHANGE_OUTLIER] = "outlier",
	[TD_CHANGE_DOWN] = "down", [TD_CHANGE_GONE] = "gone", [TD_CHANGE_NOISE] = "noise",
	[TD_CHANGE_SAME] = "same",
};

static const struct td_column program_columns[] = {
	{ "change" },
	{ "kind" },
	{ "comm" },
	{ "name" },
	{ "metric" },
	{ "unit" },
	{ "before" },
	{ "after" },
	{ "percent" },
	{ "count_before" },
	{ "count_after" },
	{ "p_value" },
	{ "cause" },
	{ "cause_share_before" },
	{ "cause_share_after" },
	{ "reason" },
	{ "culprit_comm" },
};

static const struct td_column people_columns[] = {
	{ "change" }, { "kind" }, { "what" },	 { "metric" }, { "before" },
	{ "after" },  { "by" },	  { "samples" }, { "cause" },
};

static struct td_value real_if(bool known, double real)
{
	return known ? td_real(real) : td_null();
}

static int64_t whole(double real)
{
	return fabs(real) < 0x1p63 ? llround(real) : INT64_MAX;
}

static struct td_value figure(const struct td_difference *row, enum td_run run)
{
	return row->unit == TD_UNIT_TIME ? td_integer(whole(row->values[run])) : td_real(row->values[run]);
}

static struct td_error *add_for_programs(struct td_table *table, const struct td_difference *row)
{
	bool ticks = td_table_in_ticks(table);
	const char *const units[] = {
		[TD_UNIT_TIME] = ticks ? "ticks" : "ns",
		[TD_UNIT_CPU_SHARE] = "% of a CPU",
		[TD_UNIT_RATE] = ticks ? "1/Gtick" : "1/s",
		[TD_UNIT_NUMBER] = NULL,
	};
	double was = row->values[TD_BEFORE], is = row->values[TD_AFTER];
	return td_table_add_row(
		table, TD_ROW(td_text(change_names[row->change]), td_text(row->kind), td_text(row->comm),
			      td_text(row->name), td_text(row->metric), td_text(units[row->unit]),
			      figure(row, TD_BEFORE), figure(row, TD_AFTER),
			      was != 0 ? td_real(100 * (is - was) / fabs(was)) : td_null(),
			      td_integer_if_known(row->counts[TD_BEFORE]),
			      td_integer_if_known(row->counts[TD_AFTER]),
			      real_if(!isnan(row->p_value), row->p_value), td_text(row->cause),
			      real_if(row->cause, row->cause_shares[TD_BEFORE]),
			      real_if(row->cause, row->cause_shares[TD_AFTER]), td_text(row->reason),
			      td_text(row->culprit)));
}

static void put_figure(struct td_buf *out, enum td_diff_unit unit, double value, bool ticks)
{
	if (unit == TD_UNIT_TIME)
		td_buf_puts(out, td_duration_text(whole(value), ticks).text);
	else if (fabs(value) >= 100)
		td_buf_puts(out, td_count_text(whole(value)).text);
	else
		td_put_fixed(out, value, fabs(value) >= 10 ? 1 : 2);
	if (unit == TD_UNIT_CPU_SHARE)
		td_buf_putc(out, '%');
	if (unit == TD_UNIT_RATE)
		td_buf_puts(out, ticks ? "/Gtick" : "/s");
}

static void put_growth(struct td_buf *out, double was, double is)
{
	if (was == 0)
		return;
	if (is / was >= 2) {
		td_put_fixed(out, is / was, is / was < 10);
		td_buf_putc(out, 'x');
	} else {
		td_buf_printf(out, "%+d%%", (int)fmax(round(100 * (is - was) / fabs(was)), -1e9));
	}
}

static struct td_error *add_for_people(struct td_table *table, const struct td_difference *row)
{
	td_scoped(buf) struct td_buf what = { 0 }, before = { 0 }, after = { 0 }, growth = { 0 },
				     samples = { 0 }, cause = { 0 };
	td_buf_printf(&what, "%s%s%s", row->comm ? row->comm : "", row->comm && row->name ? ": " : "",
		      row->name ? row->name : "");
	put_figure(&before, row->unit, row->values[TD_BEFORE], td_table_in_ticks(table));
	put_figure(&after, row->unit, row->values[TD_AFTER], td_table_in_ticks(table));
	put_growth(&growth, row->values[TD_BEFORE], row->values[TD_AFTER]);
	if (row->counts[TD_BEFORE] != TD_UNKNOWN)
		td_buf_printf(&samples, "%s -> %s", td_count_text(row->counts[TD_BEFORE]).text,
			      td_count_text(row->counts[TD_AFTER]).text);
	if (row->cause)
		td_buf_printf(&cause, "%s: %d%% -> %d%%", row->cause,
			      (int)round(row->cause_shares[TD_BEFORE]),
			      (int)round(row->cause_shares[TD_AFTER]));
	if (what.failed || before.failed || after.failed || growth.failed || samples.failed || cause.failed)
		return td_error_nomem();
	return td_table_add_row(table, TD_ROW(td_text(change_names[row->change]), td_text(row->kind),
					      td_text(what.size ? what.data : NULL), td_text(row->metric),
					      td_text(before.data), td_text(after.data), td_text(growth.data),
					      td_text(samples.data), td_text(cause.data)));
}

static struct td_error *set_title(const struct td_comparison *comparison, struct td_table *table)
{
	size_t changed = 0, noise = 0, count = comparison->rows.count;
	td_vec_each(row, &comparison->rows) {
		changed += row->change < TD_CHANGE_NOISE;
		noise += row->change == TD_CHANGE_NOISE;
	}
	if (!count)
		return td_table_set_title(table, "Nothing that is selected is in both traces");
	if (!changed && !noise)
		return td_table_set_title(table, "No change in %zu comparisons", count);
	if (!changed)
		return td_table_set_title(table, "No change beyond noise in %zu comparisons", count);
	return td_table_set_title(table,
				  "%zu of %zu comparisons changed, and %zu more cannot be told from noise",
				  changed, count, noise);
}

struct td_error *td_comparison_table(const struct td_comparison *comparison, struct td_table **table)
{
	const struct td_diff_options *options = comparison->options;
	bool ticks = comparison->runs[TD_BEFORE].db->ticks;
	td_scoped(table) struct td_table *new = NULL;
	if (options->for_people)
		TD_TRY(td_table_new(people_columns, td_countof(people_columns), ticks, &new));
	else
		TD_TRY(td_table_new(program_columns, td_countof(program_columns), ticks, &new));
	TD_TRY(set_title(comparison, new));
	size_t wanted = 0;
	td_vec_each(row, &comparison->rows)
		if ((row->change != TD_CHANGE_SAME || options->all) &&
		    (wanted++ < options->limit || !options->limit))
			TD_TRY(options->for_people ? add_for_people(new, row) : add_for_programs(new, row));
	if (wanted > td_table_row_count(new))
		TD_TRY(td_table_add_note(new, "The first %zu of %zu rows.", options->limit, wanted));
	td_vec_each(note, &comparison->notes)
		TD_TRY(td_table_add_note(new, "%s", *note));
	*table = td_take(new);
	return NULL;
}
