/* The page's SQL: one statement that can only read the trace's database. */
#include "query/steps.h"

#include "query/result_rows.h"
#include "query/tokens.h"
#include "view/call.h"

enum {
	MOST_ROWS = 1000,
	MOST_BYTES = 8 << 20, // of one value, and of all that are shown
};

static bool is_any(const char *name, const char *names)
{
	return name && td_token_is_any((struct td_token){ name, strlen(name) }, names);
}

/*
 * Preparing a statement may compute a missing table into TEMP, so that is allowed here. The user's own
 * statement must also pass compile(), which runs none that writes.
 */
static int authorize(void *context, int action, const char *first, const char *second, const char *database,
		     const char *view)
{
	static const char open_files[] =
		"load_extension fts3_tokenizer symbol_option objaddr usym srcline stack_text";
	static const char describe[] = "table_info table_xinfo index_list index_info function_list";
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

static struct td_error *read_rows(struct td_result_rows *rows, struct td_table *table)
{
	struct td_error *error = NULL;
	for (size_t bytes = 0; td_sql_next(rows->stmt, &error);) {
		TD_TRY(td_result_rows_read(rows));
		td_vec_each(value, &rows->values)
			bytes += value->size;
		if (td_table_row_count(table) == MOST_ROWS || bytes > MOST_BYTES)
			return td_table_add_note(table,
						 "Only the first %zu rows are shown; tdsql prints all.",
						 td_table_row_count(table));
		TD_TRY(td_table_add_row(table, rows->values.at, rows->values.count));
	}
	return error;
}

/* A result does not tell which buffer a time is from, so units are shown only if all have the same. */
static bool has_one_time_unit(const struct td_view_call *call)
{
	td_vec_each(buffer, &call->model->buffers)
		if (buffer->first_ts != TD_UNKNOWN && buffer->ticks != call->db->ticks)
			return false;
	return true;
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
	td_scoped(result_rows) struct td_result_rows rows = { 0 };
	TD_TRY(td_result_rows_open(&rows, stmt,
				   TD_WITH_NAMES | (has_one_time_unit(call) ? TD_WITH_UNITS : 0)));
	TD_TRY(td_table_new(rows.columns.at, rows.columns.count, db->ticks, &table));
	add_hints(db, stmt, table);
	TD_TRY(read_rows(&rows, table));
	td_view_put_table(call->out, table);
	return NULL;
}
