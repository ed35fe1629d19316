#include "counter/view/bundle_table.h"

#include "base/times.h"
#include "counter/bundle/formula.h"
#include "counter/bundle/spelling.h"
#include "counter/view/sheet.h"

#include <fnmatch.h>
#include <inttypes.h>

/* The counts that may be divided by one another: of one run, reading, place, PMU and mode. */
struct row {
	const struct td_series *first;
	json_t *labels;
	struct td_value *inputs;
	int64_t reading; // 0 for totals
};

struct calculation {
	const struct td_bundle *bundle;
	TD_VEC(struct row) rows;
	TD_VEC(struct td_bundle_column) formulas;
	TD_VEC(struct td_column) columns;
	struct td_strings keys; // of the rows, in their order
	bool has_regions;
};

static void td_drop_calculation(struct calculation *calculation)
{
	td_vec_each(row, &calculation->rows)
		json_decref(row->labels);
	td_vec_free(&calculation->rows);
	td_vec_free(&calculation->formulas);
	td_vec_free(&calculation->columns);
	td_strings_free(&calculation->keys);
}

int td_bundle_input(const struct td_bundle *bundle, const struct td_series *series, double *factor)
{
	*factor = 1;
	if (!td_series_is(series, "counter") && !td_series_is(series, "gauge"))
		return -1;
	if (strstr(series->labels ?: "", "\"" TD_REGION_LABEL "\"")) {
		if (strcmp(series->metric.name, TD_REGION_CALLS) == 0)
			return TD_INPUT_CALLS;
		if (strcmp(series->metric.name, TD_REGION_ITEMS) == 0)
			return TD_INPUT_ITEMS;
	}
	for (size_t i = 0; i < bundle->event_count; i++)
		if (td_spelling_matches(&bundle->events[i], series->metric.name, series->metric.unit, factor))
			return TD_INPUT_EVENTS + (int)i;
	return -1;
}

/* Events that a bundle itself spells with a PMU or a mode belong in one row with its others. */
static struct td_error *label_row(const struct td_bundle *bundle, int input, const struct td_series *series,
				  json_t *labels)
{
	if (input < TD_INPUT_EVENTS)
		return NULL;
	const struct td_counter_event *event = &bundle->events[input - TD_INPUT_EVENTS];
	struct td_spelling found = td_spelling_split(series->metric.name);
	struct td_spelling defined = td_spelling_split(event->spellings[0]);
	if (*found.pmu && strcmp(found.pmu, "cpu") != 0 && strcmp(found.pmu, defined.pmu) != 0 &&
	    !json_object_get(labels, "pmu"))
		TD_TRY(td_label_add(labels, "pmu", found.pmu));
	if (*found.mode && !*defined.mode && !event->exclude_kernel &&
	    !json_object_get(labels, TD_REGION_LABEL))
		TD_TRY(td_label_add(labels, "mode", found.mode));
	return NULL;
}

static struct td_error *find_row(struct calculation *calculation, const struct td_series *series,
				 json_t *labels, int64_t reading, size_t *position)
{
	td_scoped(free) char *text = json_dumps(labels, JSON_SORT_KEYS);
	td_scoped(buf) struct td_buf key = { 0 };
	td_buf_printf(&key, "%" PRId64 " %" PRId64 " %s", series->source_id, reading, text ?: "");
	TD_TRY(text ? td_buf_check(&key) : td_error_nomem());
	*position = TD_NEED(td_strings_add(&calculation->keys, key.data, key.size))->id;
	if (*position < calculation->rows.count)
		return NULL;
	size_t count = TD_INPUT_EVENTS + calculation->bundle->event_count;
	struct td_value *inputs = TD_NEED(td_arena_alloc(&calculation->keys.arena, count * sizeof(*inputs)));
	TD_TRY(td_vec_push(&calculation->rows, (struct row){ series, labels, inputs, reading }));
	json_incref(labels);
	return NULL;
}

static struct td_value seconds(struct td_value ns)
{
	return td_number_real(ns) > 0 ? td_real(td_number_real(ns) / TD_NS_PER_SECOND) : td_null();
}

static struct td_error *feed(struct calculation *calculation, const struct td_series *series, bool by_reading)
{
	double factor;
	int input = td_bundle_input(calculation->bundle, series, &factor);
	td_scoped(json) json_t *labels = td_series_labels(series);
	size_t position = 0;
	TD_TRY(label_row(calculation->bundle, input, series, labels));
	TD_TRY(find_row(calculation, series, labels, by_reading ? series->reading : 0, &position));
	struct row *row = &calculation->rows.at[position];
	calculation->has_regions |= input == TD_INPUT_CALLS;
	// An event may have been counted under two of its names; they must not add up.
	if (series->value.type == TD_NULL || row->inputs[input].type != TD_NULL)
		return NULL;
	row->inputs[input] = td_real(td_number_real(series->value) * factor);
	row->inputs[TD_INPUT_SECONDS] = seconds(td_integer_if_known(series->dur));
	// The times of a map's entry are those of its event at all places together.
	if (row->inputs[TD_INPUT_CPU_SECONDS].type == TD_NULL && !calculation->bundle->object)
		row->inputs[TD_INPUT_CPU_SECONDS] = seconds(series->enabled);
	return NULL;
}

/* A map's entries come in no order of their own. */
TD_DEFINE_ORDER(compare_largest_first, struct row,
		td_compare(a->first->source_id, b->first->source_id) ?: td_compare(a->reading, b->reading)
		?: td_compare(td_number_real(b->inputs[TD_INPUT_EVENTS]), td_number_real(a->inputs[TD_INPUT_EVENTS]))
		?: td_compare(a->first, b->first));

static struct td_error *add_column(struct calculation *calculation, const char *name, const char *formula)
{
	bool percent = fnmatch("*percent", name, 0) == 0;
	TD_TRY(td_vec_push(&calculation->formulas, (struct td_bundle_column){ name, formula }));
	return td_vec_push(&calculation->columns,
			   (struct td_column){ name, percent ? TD_COLUMN_PERCENT : TD_COLUMN_PLAIN });
}

static struct td_error *choose_columns(struct calculation *calculation)
{
	const struct td_bundle *bundle = calculation->bundle;
	if (calculation->has_regions) {
		TD_TRY(add_column(calculation, TD_REGION_CALLS, TD_REGION_CALLS));
		TD_TRY(add_column(calculation, TD_REGION_ITEMS, TD_REGION_ITEMS));
	}
	size_t before = calculation->columns.count;
	for (size_t i = 0; i < bundle->column_count; i++)
		if (calculation->has_regions || !bundle->columns[i].needs_region)
			TD_TRY(add_column(calculation, bundle->columns[i].name, bundle->columns[i].formula));
	bool has_none = calculation->columns.count == before;
	for (size_t i = 0; has_none && i < bundle->event_count; i++) {
		const char *name = bundle->events[i].name;
		TD_TRY(add_column(calculation, name,
				  TD_NEED(td_arena_printf(&calculation->keys.arena, "\"%s\"", name))));
	}
	return NULL;
}

static struct td_error *calculate(const struct calculation *calculation, struct td_sheet *sheet)
{
	td_scoped(sqlite) sqlite3 *calculator = NULL;
	td_scoped(stmt) sqlite3_stmt *formulas = NULL;
	TD_TRY(td_calculator_open(&calculator));
	TD_TRY(td_formulas_prepare(calculator, calculation->bundle, calculation->formulas.at,
				   calculation->formulas.count, &formulas));
	td_scoped(vec) TD_VEC(struct td_value) cells = { 0 };
	TD_TRY(td_vec_extend(&cells, sheet->column_count));
	td_vec_each(row, &calculation->rows) {
		struct td_error *error = td_sql_bind(formulas, row->inputs,
						     TD_INPUT_EVENTS + calculation->bundle->event_count);
		if (error || !td_sql_next(formulas, &error))
			return error;
		for (size_t i = 0; i < cells.count; i++) {
			struct td_value cell = td_sql_value(formulas, (int)i);
			cells.at[i] = cell.type == TD_REAL ? td_number_of(cell.real) : cell;
		}
		TD_TRY(td_sheet_add(sheet, row->first, row->labels, cells.at));
	}
	return NULL;
}

static bool has_input(const struct calculation *calculation, size_t input)
{
	td_vec_each(row, &calculation->rows)
		if (row->inputs[input].type != TD_NULL)
			return true;
	return false;
}

static const char *why_empty(const struct td_bundle *bundle, const struct td_series_set *set, size_t input)
{
	double factor;
	td_vec_each(series, &set->all)
		if (td_bundle_input(bundle, series, &factor) == (int)input)
			return series->status ?: TD_STATUS_NOT_COUNTED;
	return "not among the counts";
}

static bool needs_seconds(const struct td_bundle *bundle)
{
	for (size_t i = 0; i < bundle->column_count; i++)
		if (bundle->columns[i].needs_seconds)
			return true;
	return false;
}

static struct td_error *annotate(const struct calculation *calculation, const struct td_series_set *set,
				 struct td_table *table)
{
	const struct td_bundle *bundle = calculation->bundle;
	TD_TRY(td_table_set_title(table, "%s%s%s", bundle->name, bundle->description ? ": " : "",
				  bundle->description ?: ""));
	for (size_t i = 0; i < bundle->event_count; i++)
		if (!has_input(calculation, TD_INPUT_EVENTS + i))
			TD_TRY(td_table_add_note(table, "%s was %s.", bundle->events[i].spellings[0],
						 why_empty(bundle, set, TD_INPUT_EVENTS + i)));
	if (needs_seconds(bundle) && calculation->rows.count &&
	    calculation->rows.at->first->dur == TD_UNKNOWN)
		TD_TRY(td_table_add_note(table,
					 "The length of the run is unknown: perf stat tells it with -I, "
					 "with -e duration_time, or in its default text."));
	return bundle->footer ? td_table_add_note(table, "%s", bundle->footer) : NULL;
}

struct td_error *td_bundle_table(const struct td_bundle *bundle, const struct td_series_set *set,
				 struct td_table **table)
{
	td_scoped(calculation) struct calculation calculation = { bundle };
	td_vec_each(series, &set->all)
		TD_TRY(feed(&calculation, series, set->by_reading));
	if (bundle->object)
		td_vec_sort(&calculation.rows, compare_largest_first);
	TD_TRY(choose_columns(&calculation));
	td_scoped(sheet) struct td_sheet sheet = { calculation.columns.at, calculation.columns.count };
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_error_wrap(calculate(&calculation, &sheet), "bundle %s", bundle->name));
	TD_TRY(td_sheet_table(&sheet, set, &made));
	TD_TRY(annotate(&calculation, set, made));
	*table = td_take(made);
	return NULL;
}
