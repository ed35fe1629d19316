#include "model/any_trace.h"

bool td_is_trace(sqlite3 *sqlite, const char *schema)
{
	return td_has_table(sqlite, schema, "event_type");
}

/* *@holds is whether @query, which takes @number and then a schema once or twice, holds of any trace. */
static struct td_error *ask_each(sqlite3 *sqlite, const char *query, int number, bool *any, bool *holds)
{
	td_scoped(stmt) sqlite3_stmt *schemas = NULL;
	struct td_error *error = td_sql_prepare(sqlite, &schemas, "PRAGMA database_list");
	*any = *holds = false;
	while (!error && !*holds && td_sql_next(schemas, &error)) {
		const char *schema = td_sql_column_text(schemas, 1);
		if (!td_is_trace(sqlite, schema))
			continue;
		*any |= strcmp(schema, "main") != 0;
		error = td_sql_holds(sqlite, holds, query, number, schema, schema);
	}
	return error;
}

struct td_error *td_attached_traces(sqlite3 *sqlite, bool *any, bool *machines_differ)
{
	*any = false;
	if (!td_is_trace(sqlite, "main"))
		return NULL;
	return ask_each(sqlite,
			"SELECT %d AND (SELECT value FROM main.meta WHERE key = 'architecture') IS NOT"
			" (SELECT value FROM \"%w\".meta WHERE key = 'architecture')",
			true, any, machines_differ);
}

struct td_error *td_has_one_time_unit(sqlite3 *sqlite, bool ticks, bool *one)
{
	bool any, has_other;
	TD_TRY(ask_each(
		sqlite,
		"SELECT max((ts_unit = 'ticks') != %d) FROM \"%w\".buffer JOIN \"%w\".cpu_stat USING (buffer_id)"
		" WHERE events > 0",
		ticks, &any, &has_other));
	*one = !has_other;
	return NULL;
}

struct td_error *td_column_as_field(sqlite3 *sqlite, const char *schema, const char *table,
				    const char *column, bool *is_field, bool *is_pointer)
{
	int64_t star = TD_UNKNOWN;
	if (td_has_table(sqlite, schema, "event_field"))
		TD_TRY(td_sql_integer(
			sqlite, &star,
			"SELECT ifnull(instr(declared_type, '*'), 0) FROM \"%w\".event_field"
			" JOIN \"%w\".event_type ON id = type_id WHERE table_name = %Q AND column_name = %Q",
			schema, schema, table, column));
	*is_field = star != TD_UNKNOWN;
	*is_pointer = star > 0;
	return NULL;
}

struct td_error *td_renamed_event_table(sqlite3 *sqlite, const char *schema, const char *name,
					struct td_buf *table)
{
	return td_sql_text(sqlite, table,
			   "SELECT table_name FROM \"%w\".event_type WHERE name = %Q AND table_name != name",
			   schema, name);
}

struct td_error *td_absent_event(sqlite3 *sqlite, const char *schema, const char *name, struct td_buf *event,
				 bool *was_left_out)
{
	static const char query[] = "SELECT %s FROM \"%w\".td_unused_type WHERE name = %Q COLLATE NOCASE"
				    " ORDER BY skipped DESC, id";
	if (!td_has_table(sqlite, schema, "td_unused_type"))
		return NULL;
	TD_TRY(td_sql_text(sqlite, event, query, "system || ':' || name", schema, name));
	return td_sql_holds(sqlite, was_left_out, query, "skipped > 0", schema, name);
}

struct td_error *td_had_event(sqlite3 *sqlite, const char *glob, bool *had)
{
	return td_sql_holds(sqlite, had,
			    "SELECT 1 FROM event_type WHERE name GLOB %Q UNION ALL"
			    " SELECT 1 FROM td_unused_type WHERE name GLOB %Q AND skipped > 0",
			    glob, glob);
}

struct td_error *td_clock_of_buffer(sqlite3 *sqlite, int64_t buffer_id, int64_t *clock_id)
{
	*clock_id = TD_UNKNOWN;
	if (!td_has_column(sqlite, "main", "buffer", "clock_id"))
		return NULL;
	return td_sql_integer(sqlite, clock_id, "SELECT clock_id FROM main.buffer WHERE buffer_id = %lld",
			      buffer_id);
}

static struct td_error *rank_buffers(sqlite3 *sqlite, const char *rows, struct td_buffer_choice *choice)
{
	td_scoped(stmt) sqlite3_stmt *counts = NULL;
	struct td_error *error = td_sql_prepare(
		sqlite, &counts,
		"SELECT buffer_id, coalesce(nullif(name, ''), 'top') FROM buffer JOIN"
		" (SELECT buffer_id, count(*) AS n FROM %s\nGROUP BY buffer_id) USING (buffer_id)"
		" ORDER BY n DESC, buffer_id",
		rows);
	while (!error && td_sql_next(counts, &error)) {
		if (choice->id == TD_UNKNOWN)
			choice->id = sqlite3_column_int64(counts, 0);
		choice->has_chosen |= sqlite3_column_int64(counts, 0) == choice->id;
		choice->has_several = choice->names.size;
		td_buf_printf(&choice->names, "%s%s", choice->has_several ? ", " : "",
			      td_sql_column_text(counts, 1));
	}
	return error;
}

struct td_error *td_choose_buffer(sqlite3 *sqlite, const char *rows, struct td_buffer_choice *choice)
{
	static const char extent[] = "SELECT %s FROM cpu_stat WHERE buffer_id = %lld";
	bool has_instances;
	TD_TRY(td_sql_holds(sqlite, &has_instances, "SELECT count(*) > 1 FROM buffer"));
	TD_TRY(rows && has_instances ? rank_buffers(sqlite, rows, choice) : NULL);
	if (choice->id == TD_UNKNOWN)
		TD_TRY(td_sql_integer(sqlite, &choice->id,
				      "SELECT min(buffer_id) FROM cpu_stat WHERE events"));
	TD_TRY(td_sql_integer(sqlite, &choice->first_ts, extent, "min(first_ts)", choice->id));
	return td_sql_integer(sqlite, &choice->last_ts, extent, "max(last_ts)", choice->id);
}
