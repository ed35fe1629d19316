/* The page's SQL: one statement that can only read the trace's database. */
#include "query/hints.h"
#include "query/kinds.h"
#include "query/named_values.h"
#include "query/parameters.h"
#include "query/plan.h"
#include "query/prepare.h"
#include "query/time_hints.h"
#include "view/call.h"

#include <strings.h>

enum {
	MOST_ROWS = 1000,
	MOST_BYTES = 8 << 20, // of one value, and of all that are shown
};

static bool is_any(const char *name, const char *const *names)
{
	while (*names && strcasecmp(*names, name ?: "") != 0)
		names++;
	return *names;
}

/*
 * Preparing a statement may compute a missing table into TEMP, so that is allowed here. The user's own
 * statement must also pass compile(), which runs none that writes.
 */
static int authorize(void *context, int action, const char *first, const char *second, const char *database,
		     const char *view)
{
	static const char *const open_files[] = { "load_extension", "fts3_tokenizer",
						  "symbol_option",  "objaddr",
						  "usym",	    "srcline",
						  "stack_text",	    NULL };
	static const char *const describe[] = { "table_info", "table_xinfo",   "index_list",
						"index_info", "function_list", NULL };
	(void)context, (void)view;
	if (database && strcmp(database, "temp") == 0 && action != SQLITE_PRAGMA)
		return SQLITE_OK;
	switch (action) {
	case SQLITE_SELECT:
	case SQLITE_READ:
	case SQLITE_RECURSIVE:
	case SQLITE_SAVEPOINT:
		return SQLITE_OK;
	case SQLITE_UPDATE: // SQLite asks this when it first connects a table-valued function
		return strcmp(first, "sqlite_master") == 0 ? SQLITE_IGNORE : SQLITE_DENY;
	case SQLITE_FUNCTION:
		return is_any(second, open_files) ? SQLITE_DENY : SQLITE_OK;
	case SQLITE_PRAGMA:
		return is_any(first, describe) ? SQLITE_OK : SQLITE_DENY;
	default:
		return SQLITE_DENY;
	}
}

static struct td_error *refusal(void)
{
	return td_error_new(TD_E_SQL,
			    "SQL in the viewer only reads this trace: it cannot write, attach a database, "
			    "or call a function that opens files. Use tdsql for that");
}

static struct td_error *compile(struct td_db *db, const char *sql, sqlite3_stmt **stmt)
{
	const char *rest;
	td_scoped(error) struct td_error *error = td_query_prepare(db, sql, stmt, &rest);
	if (error)
		return strstr(td_error_message(error), "not authorized")
			       ? refusal()
			       : td_add_hint(db, sql, td_take(error));
	td_scoped(stmt) sqlite3_stmt *another = NULL;
	if (!*stmt || sqlite3_prepare_v2(db->sqlite, rest, -1, &another, NULL) || another)
		return td_error_new(TD_E_SQL, "give one statement");
	return sqlite3_stmt_readonly(*stmt) && sqlite3_column_count(*stmt) ? NULL : refusal();
}

static struct td_error *start_table(struct td_db *db, sqlite3_stmt *stmt, struct td_table **table)
{
	td_scoped(vec) TD_VEC(struct td_column) columns = { 0 };
	for (int i = 0; i < sqlite3_column_count(stmt); i++) {
		struct td_column column = { sqlite3_column_name(stmt, i) ?: "" };
		TD_TRY(td_result_column_kind(stmt, i, &column.kind));
		TD_TRY(td_vec_push(&columns, column));
	}
	return td_table_new(columns.at, columns.count, db->ticks, table);
}

static void add_note(void *table, const char *message)
{
	td_error_free(td_table_add_note(table, "%s", message));
}

/* What tdsql warns of. */
static void add_hints(struct td_db *db, sqlite3_stmt *stmt, struct td_table *table)
{
	struct td_observer usual = db->observer;
	db->observer = (struct td_observer){ .warn = add_note, .context = table };
	td_hint_at_times(db, stmt);
	td_hint_at_index(db, stmt);
	db->observer = usual;
}

static struct td_error *read_rows(sqlite3_stmt *stmt, struct td_table *table)
{
	td_scoped(vec) TD_VEC(struct td_value) values = { 0 };
	TD_TRY(td_vec_extend(&values, td_table_column_count(table)));
	td_scoped(named_values) struct td_named_values named = { 0 };
	TD_TRY(td_named_values_find(stmt, &named));
	struct td_error *error = NULL;
	for (size_t bytes = 0; td_sql_next(stmt, &error);) {
		td_vec_each(value, &values) {
			*value = td_sql_value(stmt, (int)(value - values.at));
			bytes += value->size;
		}
		if (td_table_row_count(table) == MOST_ROWS || bytes > MOST_BYTES)
			return td_table_add_note(table,
						 "Only the first %zu rows are shown; tdsql prints all.",
						 td_table_row_count(table));
		TD_TRY(td_named_values_apply(&named, values.at));
		TD_TRY(td_table_add_row(table, values.at, values.count));
	}
	return error;
}

/* SQL, or @name for a saved query. The parameters :from and :to are the edges of the view. */
struct td_error *td_view_sql(const struct td_view_call *call)
{
	struct td_db *db = call->db;
	const char *sql = td_view_text(call, "sql") ?: "";
	if (sql[0] == '@')
		TD_TRY(td_query_saved(sql + 1, &sql));
	sqlite3_set_authorizer(db->sqlite, authorize, NULL);
	sqlite3_limit(db->sqlite, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH, MOST_BYTES);
	sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	TD_TRY(td_check_needs(db, sql));
	td_scoped(stmt) sqlite3_stmt *stmt = NULL;
	TD_TRY(compile(db, sql, &stmt));
	struct td_selection window = { .from = td_view_text(call, "from"), .to = td_view_text(call, "to") };
	TD_TRY(td_bind_parameters(db, sql, &TD_OPTIONS(td_query_options, .selection = &window), stmt));
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(start_table(db, stmt, &table));
	add_hints(db, stmt, table);
	TD_TRY(read_rows(stmt, table));
	td_view_put_table(call->out, table);
	return NULL;
}
