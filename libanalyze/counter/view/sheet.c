#include "counter/view/sheet.h"

#include "counter/number.h"

#include <inttypes.h>
#include <math.h>

enum {
	MOST_NAMED_SOURCES = 20,
};

void td_sheet_free(struct td_sheet *sheet)
{
	td_vec_each(row, &sheet->rows)
		json_decref(row->labels);
	td_vec_free(&sheet->rows);
	td_arena_free(&sheet->arena);
}

struct td_error *td_sheet_add(struct td_sheet *sheet, const struct td_series *series, json_t *labels,
			      const struct td_value *cells)
{
	struct td_value *copy =
		(void *)td_arena_copy(&sheet->arena, cells, sheet->column_count * sizeof(*cells));
	if (!copy || !labels)
		return td_error_nomem();
	for (struct td_value *cell = copy; cell < copy + sheet->column_count; cell++)
		if (cell->type == TD_TEXT || cell->type == TD_BLOB)
			cell->text = TD_NEED(td_arena_copy(&sheet->arena, cell->text, cell->size));
	TD_TRY(td_vec_push(&sheet->rows, (struct td_sheet_row){ series, labels, copy }));
	json_incref(labels);
	return NULL;
}

/* Which columns a table has beside the fixed ones. */
struct layout {
	bool source, time;
	json_t *labels; // has a member for each
};

static bool is_taken(const struct td_sheet *sheet, const char *name)
{
	for (size_t i = 0; i < sheet->column_count; i++)
		if (strcmp(sheet->columns[i].name, name) == 0)
			return true;
	return strcmp(name, "source") == 0 || strcmp(name, "reading") == 0 || strcmp(name, "ts") == 0;
}

static struct td_error *start_table(const struct td_sheet *sheet, const struct layout *layout,
				    struct td_table **table)
{
	td_scoped(arena) struct td_arena names = { 0 };
	td_scoped(vec) TD_VEC(struct td_column) columns = { 0 };
	if (layout->source)
		TD_TRY(td_vec_push(&columns, (struct td_column){ "source" }));
	if (layout->time) {
		TD_TRY(td_vec_push(&columns, (struct td_column){ "reading" }));
		TD_TRY(td_vec_push(&columns, (struct td_column){ "ts", TD_COLUMN_TIME }));
	}
	for (size_t i = 0; i < sheet->leading; i++)
		TD_TRY(td_vec_push(&columns, sheet->columns[i]));
	const char *label;
	json_t *unused;
	json_object_foreach(layout->labels, label, unused) {
		const char *name =
			is_taken(sheet, label) ? td_arena_printf(&names, "%s_label", label) : label;
		TD_TRY(name ? td_vec_push(&columns, (struct td_column){ name }) : td_error_nomem());
	}
	for (size_t i = sheet->leading; i < sheet->column_count; i++)
		TD_TRY(td_vec_push(&columns, sheet->columns[i]));
	return td_table_new(columns.at, columns.count, false, table);
}

/* A pid or CPU is a number, as in the other tools' tables. */
static struct td_value label_cell(const json_t *labels, const char *name)
{
	const char *text = json_string_value(json_object_get(labels, name));
	struct td_value number;
	if (text && (strcmp(name, "pid") == 0 || strcmp(name, "cpu") == 0) && td_is_digits(text) &&
	    td_number_read(text, strlen(text), TD_MARK_UNKNOWN, &number) == TD_NUMBER)
		return number;
	return td_text(text);
}

static struct td_error *add_row(const struct td_sheet *sheet, const struct layout *layout,
				const struct td_sheet_row *row, struct td_table *table)
{
	td_scoped(free) struct td_value *cells =
		TD_NEED(calloc(td_table_column_count(table), sizeof(*cells)));
	struct td_value *cell = cells;
	if (layout->source)
		*cell++ = td_integer(row->series->source_id);
	if (layout->time) {
		*cell++ = td_integer(row->series->reading);
		*cell++ = td_integer_if_known(row->series->ts);
	}
	cell = mempcpy(cell, row->cells, sheet->leading * sizeof(*cell));
	const char *label;
	json_t *unused;
	json_object_foreach(layout->labels, label, unused)
		*cell++ = label_cell(row->labels, label);
	memcpy(cell, row->cells + sheet->leading, (sheet->column_count - sheet->leading) * sizeof(*cell));
	return td_table_add_row(table, cells, td_table_column_count(table));
}

struct td_error *td_sheet_table(const struct td_sheet *sheet, const struct td_series_set *set,
				struct td_table **table)
{
	td_scoped(json) json_t *labels = json_object();
	struct layout layout = { .time = set->by_reading, .labels = labels };
	td_scoped(table) struct td_table *made = NULL;
	td_vec_each(row, &sheet->rows) {
		layout.source |= row->series->source_id != sheet->rows.at[0].series->source_id;
		if (json_object_update_missing(labels, row->labels) != 0)
			return td_error_nomem();
	}
	TD_TRY(start_table(sheet, &layout, &made));
	td_vec_each(row, &sheet->rows)
		TD_TRY(add_row(sheet, &layout, row, made));
	TD_TRY(td_series_add_notes(set, made));
	*table = td_take(made);
	return NULL;
}

static bool has_source(const struct td_series_set *set, int64_t source_id)
{
	size_t at = td_vec_bisect(series, &set->all, series->source_id < source_id);
	return at < set->all.count && set->all.at[at].source_id == source_id;
}

/* Of many sources only the first are named, but each different note is given. */
static struct td_error *note_sources(const struct td_series_set *set, struct td_table *table)
{
	bool several = td_table_find_column(table, "source") >= 0 && set->sources.count > 1;
	td_scoped(strings) struct td_strings given = { 0 };
	size_t count = 0;
	td_vec_each(source, &set->sources) {
		const struct td_counter_source *facts = &source->facts;
		if (!has_source(set, source->id))
			continue;
		if (several && ++count <= MOST_NAMED_SOURCES)
			TD_TRY(td_table_add_note(table, "Source %" PRId64 " is %s, by %s%s%s.%s%s",
						 source->id, facts->name ?: "", facts->tool ?: "",
						 facts->bundle ? " as " : "", facts->bundle ?: "",
						 facts->note ? " " : "", facts->note ?: ""));
		else if (facts->note && !td_strings_find(&given, facts->note, strlen(facts->note)))
			TD_TRY(td_table_add_note(table, "%s", facts->note));
		if (facts->note && !td_strings_add(&given, facts->note, strlen(facts->note)))
			return td_error_nomem();
	}
	if (count <= MOST_NAMED_SOURCES)
		return NULL;
	return td_table_add_note(table, "The table td_source describes the other %zu sources.",
				 count - MOST_NAMED_SOURCES);
}

struct td_error *td_series_add_notes(const struct td_series_set *set, struct td_table *table)
{
	double lowest = 100;
	int64_t missed = 0;
	bool reread = false;
	td_vec_each(series, &set->all) {
		reread |= !set->by_reading && series->reading > 0 && !td_series_is(series, "counter");
		if (series->percent_running.type != TD_NULL)
			lowest = td_min(lowest, td_number_real(series->percent_running));
		missed += series->value.type != TD_NULL ? series->missed : 0;
	}
	if (lowest < 100)
		TD_TRY(td_table_add_note(
			table,
			"Counters were multiplexed: values are scaled up from as little as %.*f%% "
			"of the time, and are estimates.",
			lowest < 1 ? 2 : 0, lowest < 1 ? td_max(lowest, 0) : floor(lowest)));
	if (missed)
		TD_TRY(td_table_add_note(
			table, "Totals are too low: an event got no counter in %" PRId64 " readings.",
			missed));
	if (reread)
		TD_TRY(td_table_add_note(table,
					 "A map or gauge that was read several times shows its last reading; "
					 "tdstat show --intervals gives them all."));
	return note_sources(set, table);
}
