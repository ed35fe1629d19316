#include "model/rows.h"

#include "base/times.h"
#include "model/database/selection.h"

#include <math.h>

struct td_statement {
	struct td_statement
		*next; // with the same hash: another text or shape, or a copy for a nested reading
	const struct td_shape *shape;
	const struct td_member *members;
	sqlite3_stmt *stmt; // or else it has a scan, whose columns are in the order of the members
	struct td_table_scan scan;
	bool in_use;
	int columns[]; // of each member; -1 if it has none
};

static struct td_error *match_columns(struct td_statement *statement, size_t member_count)
{
	for (size_t i = 0; i < member_count; i++)
		statement->columns[i] = -1;
	for (int column = 0; column < sqlite3_column_count(statement->stmt); column++) {
		const char *name = TD_NEED(sqlite3_column_name(statement->stmt, column));
		size_t i = 0;
		while (i < member_count && strcmp(statement->members[i].name, name) != 0)
			i++;
		if (i == member_count)
			return td_error_new(TD_E_SQL, "the column %s was not expected", name);
		statement->columns[i] = column;
	}
	return NULL;
}

static void free_statement(struct td_statement *statement)
{
	if (!statement)
		return;
	sqlite3_finalize(statement->stmt);
	td_table_scan_free(&statement->scan);
	free(statement);
}

TD_DEFINE_DROP(statement, struct td_statement, free_statement)

static struct td_error *find_statement(struct td_model *model, const struct td_shape *shape, const char *sql,
				       struct td_statement **found)
{
	uint64_t hash = td_hash_bytes(sql, strlen(sql));
	struct td_statement *first = td_map_get(&model->statements, hash);
	for (*found = first; *found; *found = (*found)->next)
		if (!(*found)->in_use && (*found)->shape == shape && (*found)->stmt &&
		    strcmp(sqlite3_sql((*found)->stmt), sql) == 0)
			return NULL;
	const struct td_member *members = shape->members();
	size_t count = 0;
	while (members[count].name)
		count++;
	td_scoped(statement) struct td_statement *made =
		TD_NEED(calloc(1, sizeof(*made) + count * sizeof(int)));
	*made = (struct td_statement){ .next = first, .shape = shape, .members = members };
	TD_TRY(td_sql_prepare(model->sqlite, &made->stmt, "%s", sql));
	TD_TRY(match_columns(made, count));
	TD_TRY(td_map_put(&model->statements, hash, made));
	*found = td_take(made);
	return NULL;
}

/* The first members of every struct of intervals. */
enum {
	TS,
	DUR,
	END,
};

static struct td_error *find_scan(struct td_model *model, const struct td_intervals *intervals,
				  struct td_statement **found)
{
	struct td_statement *first = td_map_get(&model->statements, (uintptr_t)intervals);
	for (*found = first; *found; *found = (*found)->next)
		if (!(*found)->in_use && !(*found)->stmt)
			return NULL;
	td_scoped(statement) struct td_statement *made = TD_NEED(malloc(sizeof(*made)));
	*made = (struct td_statement){ first, intervals->shape, intervals->shape->members(),
				       .scan = { model->sqlite, NULL, intervals->table, intervals->owner,
						 true, .early = intervals->early } };
	for (size_t i = 0; made->members[i].name; i++)
		made->scan.columns[i] =
			made->members[i].offset == END * sizeof(int64_t) ? NULL : made->members[i].name;
	TD_TRY(td_map_put(&model->statements, (uintptr_t)intervals, made));
	*found = td_take(made);
	return NULL;
}

void td_model_forget_statements(struct td_model *model)
{
	td_map_each(slot, &model->statements)
		for (struct td_statement *statement = slot->value, *next; statement; statement = next) {
			next = statement->next;
			free_statement(statement);
		}
	td_map_free(&model->statements);
}

static const char *keep_sql(struct td_model *model, const struct td_buf *sql)
{
	const struct td_string *kept = td_strings_add(&model->texts, td_buf_text(sql), sql->size);
	model->out_of_memory |= sql->failed || !kept;
	return kept ? kept->text : "";
}

const char *td_model_sql(struct td_model *model, const char *format, ...)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	va_list args;
	va_start(args, format);
	td_sql_vappend(&sql, format, args);
	va_end(args);
	return keep_sql(model, &sql);
}

const char *td_model_within(struct td_model *model, const struct td_scope *scope,
			    const struct td_scope_columns *columns)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_scope_where(scope, columns, &sql);
	return keep_sql(model, &sql);
}

struct td_error *td_reading_start(struct td_reading *reading, struct td_model *model,
				  const struct td_shape *shape, const char *sql,
				  const struct td_value *values, size_t count)
{
	td_reading_end(reading);
	if (model->out_of_memory)
		return td_error_nomem();
	struct td_statement *statement;
	TD_TRY(find_statement(model, shape, sql, &statement));
	*reading = (struct td_reading){ model, statement };
	statement->in_use = true;
	model->searches++;
	return td_sql_bind(statement->stmt, values, count);
}

struct td_error *td_reading_seek(struct td_reading *reading, struct td_model *model,
				 const struct td_intervals *intervals, struct td_scan_range range)
{
	td_reading_end(reading);
	struct td_statement *statement;
	TD_TRY(find_scan(model, intervals, &statement));
	*reading = (struct td_reading){ model, statement, .from = range.from };
	statement->in_use = true;
	statement->scan.observer = model->observer;
	model->searches++;
	return td_table_scan_start(&statement->scan, &range);
}

void td_reading_end(struct td_reading *reading)
{
	if (!reading->statement)
		return;
	sqlite3_reset(reading->statement->stmt);
	td_table_scan_end(&reading->statement->scan);
	reading->statement->in_use = false;
	reading->statement = NULL;
}

static bool keep_text(struct td_model *model, sqlite3_value *cell, const char **kept)
{
	const unsigned char *text = sqlite3_value_text(cell);
	const struct td_string *string =
		text ? td_strings_add(&model->texts, text, sqlite3_value_bytes(cell)) : NULL;
	*kept = string ? string->text : NULL;
	return string;
}

/* @cell is NULL for NULL. False when out of memory. */
static bool set_member(struct td_model *model, const struct td_member *member, sqlite3_value *cell, void *row)
{
	void *at = (char *)row + member->offset;
	switch (member->type) {
	case TD_MEMBER_INTEGER:
		*(int64_t *)at = cell ? sqlite3_value_int64(cell) : TD_UNKNOWN;
		return true;
	case TD_MEMBER_REAL:
		*(double *)at = cell ? sqlite3_value_double(cell) : NAN;
		return true;
	case TD_MEMBER_FLAG:
		*(bool *)at = cell && sqlite3_value_int64(cell);
		return true;
	case TD_MEMBER_QUALITY: {
		const char *text = cell ? (const char *)sqlite3_value_text(cell) : "";
		*(enum td_quality *)at = td_quality_of(text ? text : "");
		return text;
	}
	default:
		*(const char **)at = NULL;
		return !cell || keep_text(model, cell, at);
	}
}

static inline void set_end(const struct td_model *model, void *row)
{
	int64_t *times = row;
	times[END] = times[DUR] == TD_UNKNOWN ? td_max(times[TS], model->main->last_ts)
					      : td_time_add(times[TS], times[DUR]);
}

static inline bool is_wanted(const struct td_reading *reading, void *row)
{
	const struct td_statement *statement = reading->statement;
	for (size_t i = 0; i < statement->scan.early; i++) {
		const struct td_value *value = &statement->scan.values[i];
		*(int64_t *)((char *)row + statement->members[i].offset) =
			value->type == TD_INTEGER ? value->integer : TD_UNKNOWN;
	}
	set_end(reading->model, row);
	return reading->wants(reading->context, row);
}

static struct td_error *set_interval(const struct td_reading *reading, void *row)
{
	const struct td_value *value = reading->statement->scan.values;
	for (const struct td_member *member = reading->statement->members; member->name; member++, value++) {
		void *at = (char *)row + member->offset;
		if (member->type == TD_MEMBER_INTEGER) {
			*(int64_t *)at = value->type == TD_INTEGER ? value->integer : TD_UNKNOWN;
		} else if (member->type == TD_MEMBER_QUALITY) {
			*(enum td_quality *)at =
				value->type == TD_TEXT && value->size ? td_quality_of(value->text) : TD_EXACT;
		} else if (value->type != TD_TEXT) {
			*(const char **)at = NULL;
		} else {
			const struct td_string *text =
				TD_NEED(td_strings_add(&reading->model->texts, value->text, value->size));
			*(const char **)at = text->text;
		}
	}
	set_end(reading->model, row);
	return NULL;
}

static bool next_interval(struct td_reading *reading, void *row, struct td_error **error)
{
	struct td_table_scan *scan = &reading->statement->scan;
	const int64_t *times = row;
	while (reading->wants ? td_table_scan_glance(scan, error) : td_table_scan_next(scan, error)) {
		if (reading->wants && !is_wanted(reading, row))
			continue;
		*error = (reading->wants ? td_table_scan_complete(scan) : NULL) ?: set_interval(reading, row);
		if (*error || times[TS] >= reading->from || times[END] > reading->from)
			return !*error;
	}
	return false;
}

bool td_reading_next(struct td_reading *reading, void *row, struct td_error **error)
{
	struct td_statement *statement = reading->statement;
	if (!statement)
		return false;
	if (!(statement->stmt ? td_sql_next(statement->stmt, error) : next_interval(reading, row, error))) {
		td_reading_end(reading);
		return false;
	}
	reading->model->rows_read++;
	for (size_t i = 0; statement->stmt && statement->members[i].name; i++) {
		int column = statement->columns[i];
		sqlite3_value *cell = column < 0 ? NULL : sqlite3_column_value(statement->stmt, column);
		if (cell && sqlite3_value_type(cell) == SQLITE_NULL)
			cell = NULL;
		if (!set_member(reading->model, &statement->members[i], cell, row)) {
			*error = td_error_nomem();
			return false;
		}
	}
	return true;
}

struct held {
	int64_t one;
};

TD_SHAPE(held_shape, struct held, TD_MEMBER(one));

struct td_error *td_model_hold(struct td_model *model, struct td_reading *reading)
{
	struct td_error *error = td_reading_start(
		reading, model, &held_shape, "SELECT 1 AS one FROM main.sqlite_master", TD_NO_PARAMETERS);
	if (!error && reading->statement)
		td_sql_next(reading->statement->stmt, &error);
	return error;
}

void td_row_clear(const struct td_shape *shape, void *row)
{
	for (const struct td_member *member = shape->members(); member->name; member++)
		set_member(NULL, member, NULL, row);
}

struct td_error *td_model_first(struct td_model *model, const struct td_shape *shape, void *row,
				const char *sql, const struct td_value *values, size_t count)
{
	memset(row, 0, shape->size);
	td_scoped(reading) struct td_reading reading = { 0 };
	struct td_error *error = td_reading_start(&reading, model, shape, sql, values, count);
	if (error || !td_reading_next(&reading, row, &error))
		td_row_clear(shape, row);
	return error;
}

struct td_error *td_reading_append(struct td_reading *reading, void *items, size_t *used, size_t *capacity)
{
	for (struct td_error *error = NULL; reading->statement; ++*used) {
		size_t size = reading->statement->shape->size;
		if (*used == *capacity)
			TD_TRY(td_vec_grow(items, capacity, *used + 1, size));
		char *row = *(char **)items + *used * size;
		memset(row, 0, size);
		if (!td_reading_next(reading, row, &error))
			return error;
	}
	return NULL;
}
