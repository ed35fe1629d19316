/* Comparing counters. Each has one total in each database, so noise cannot be measured, only size. */
#include "analysis/diff/comparison.h"
#include "base/table.h"

#include <math.h>
#include <td/counter.h>

struct reading {
	double value, per_second; // NAN if missing
	uint64_t unit; // a hash of its name
};

struct counter {
	const char *name;
	struct reading readings[TD_RUNS];
	size_t repeats[TD_RUNS]; // how often each run had this very name
};

struct counters {
	struct td_strings names;
	TD_VEC(struct counter) all; // by the id of their name
};

static void td_drop_counters(struct counters *counters)
{
	td_strings_free(&counters->names);
	td_vec_free(&counters->all);
}

static struct td_value cell(const struct td_table *table, size_t row, const char *column)
{
	return td_table_row(table, row)[td_table_find_column(table, column)];
}

static double number(struct td_value value)
{
	if (value.type == TD_INTEGER)
		return (double)value.integer;
	return value.type == TD_REAL ? value.real : NAN;
}

/* NULL when out of memory. */
static struct counter *find(struct counters *counters, const struct td_buf *text)
{
	const struct td_string *name =
		text->failed ? NULL : td_strings_add(&counters->names, td_buf_text(text), text->size);
	td_scoped(error) struct td_error *error = NULL;
	if (name && name->id == counters->all.count)
		error = td_vec_push(&counters->all,
				    (struct counter){ name->text, { { NAN, NAN }, { NAN, NAN } } });
	return name && !error ? &counters->all.at[name->id] : NULL;
}

/* Where several sources counted the same, the first is compared with the first, and so on. */
static struct counter *find_unread(struct counters *counters, enum td_run run, struct td_buf *text)
{
	struct counter *first = find(counters, text);
	if (!first || ++first->repeats[run] == 1)
		return first;
	td_buf_printf(text, " (%zu)", first->repeats[run]);
	return find(counters, text);
}

static struct td_error *read_run(const struct td_comparison *comparison, enum td_run run,
				 struct counters *counters)
{
	td_scoped(table) struct td_table *summary = NULL;
	TD_TRY(td_counter_summary(comparison->runs[run].db, &comparison->options->selection, &summary));
	for (size_t row = 0; row < td_table_row_count(summary); row++) {
		struct td_value labels = cell(summary, row, "labels");
		td_scoped(buf) struct td_buf text = { 0 };
		td_buf_puts(&text, cell(summary, row, "metric").text);
		if (labels.type == TD_TEXT && labels.size && strcmp(labels.text, "{}") != 0)
			td_buf_printf(&text, " %s", labels.text);
		struct counter *counter = TD_NEED(find_unread(counters, run, &text));
		struct td_value unit = cell(summary, row, "unit");
		counter->readings[run] =
			(struct reading){ number(cell(summary, row, "value")),
					  number(cell(summary, row, "per_second")),
					  unit.size ? td_hash_bytes(unit.text, unit.size) : 0 };
	}
	return NULL;
}

struct td_error *td_compare_counters(struct td_comparison *comparison)
{
	td_scoped(counters) struct counters counters = { 0 };
	TD_TRY(read_run(comparison, TD_BEFORE, &counters));
	TD_TRY(read_run(comparison, TD_AFTER, &counters));
	size_t lone = 0, changed = 0;
	td_vec_each(counter, &counters.all) {
		const struct reading *was = &counter->readings[TD_BEFORE], *is = &counter->readings[TD_AFTER];
		if (isnan(was->value) || isnan(is->value) || was->unit != is->unit) {
			lone += !isnan(was->value) || !isnan(is->value);
			continue;
		}
		bool as_rate = !isnan(was->per_second) && !isnan(is->per_second);
		struct td_difference row = {
			.kind = "counter",
			.metric = as_rate ? "rate" : "value",
			.name = counter->name,
			.unit = as_rate ? TD_UNIT_RATE : TD_UNIT_NUMBER,
			.values = { as_rate ? was->per_second : was->value,
				    as_rate ? is->per_second : is->value },
			.counts = { TD_UNKNOWN, TD_UNKNOWN },
			.p_value = NAN,
		};
		TD_TRY(td_keep_text(&comparison->texts, &row.name));
		td_difference_judge(&row, true);
		changed += row.change < TD_CHANGE_NOISE;
		TD_TRY(td_vec_push(&comparison->rows, row));
	}
	if (changed)
		TD_TRY(td_comparison_note(
			comparison,
			"Counters have one total in each run, so they are judged by size alone."));
	if (lone)
		TD_TRY(td_comparison_note(
			comparison,
			"Counters with a value in only one run, or in two units, were not compared: %zu.",
			lone));
	return NULL;
}
