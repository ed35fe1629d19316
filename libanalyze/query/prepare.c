/* Preparing a statement, with the tables that exist only on this connection. */
#include "base/embedded.h"
#include "model/any_trace.h"
#include "model/cpu_series.h"
#include "model/database/derived.h"
#include "model/field_names.h"
#include "query/steps.h"
#include "query/tokens.h"
#include "sql/functions.h"

#include <fnmatch.h>

/* A statement that makes or drops something called events must not meet our table of that name. */
static void arrange_events(sqlite3 *sqlite, const char *sql)
{
	const char *end = sql + td_sql_first_length(sql);
	bool mentions = false, redefines = false;
	struct td_token token, previous = { "" };
	for (; td_token_next(&sql, &token) && token.text < end;
	     previous = td_token_is_any(token, ". temp main") ? previous : token) {
		mentions |= td_token_is(token, "events");
		redefines |=
			td_token_is(token, "events") && td_token_is_any(previous, "TABLE VIEW EXISTS TO");
	}
	if (mentions)
		td_sql_hide_events_view(sqlite, !redefines);
}

static bool is_in_schema(const char *table)
{
	td_scoped(buf) struct td_buf start = { 0 };
	td_buf_printf(&start, "CREATE TABLE %s (", table);
	for (const struct td_embedded *file = td_embedded_files; file->path && !start.failed; file++)
		if (fnmatch("schemas/*.sql", file->path, FNM_PATHNAME) == 0 &&
		    strcasestr(file->text, start.data))
			return true;
	return false;
}

static struct td_error *provide(sqlite3 *sqlite, const char *table)
{
	if (!td_is_trace(sqlite, "main") || !is_in_schema(table))
		return NULL;
	if (sqlite3_stricmp(table, "td_field_name") == 0)
		return td_field_names_provide(sqlite);
	if (td_cpu_series_named(table) == TD_CPU_SERIES_COUNT)
		return td_require_derived(sqlite, table, table);
	td_scoped(model) struct td_model *model = NULL;
	TD_TRY(td_model_open(sqlite, &model));
	return td_cpu_series_provide(model, td_cpu_series_named(table));
}

/* Only a table that is missing is computed, so that a user's own of the same name is never hidden. */
struct td_error *td_query_prepare(struct td_db *db, const char *sql, sqlite3_stmt **stmt, const char **rest)
{
	static const char missing[] = "no such table: ";
	arrange_events(db->sqlite, sql);
	while (sqlite3_prepare_v2(db->sqlite, sql, -1, stmt, rest)) {
		td_scoped(error) struct td_error *error = td_error_sqlite(db->sqlite);
		if (!td_starts_with(td_error_message(error), missing))
			return td_take(error);
		const char *table = td_error_message(error) + strlen(missing);
		if (td_has_table(db->sqlite, NULL, table))
			return td_take(error);
		TD_TRY(td_error_wrap(provide(db->sqlite, table), "%s", db->name));
		if (!td_has_table(db->sqlite, NULL, table))
			return td_take(error);
	}
	return NULL;
}
