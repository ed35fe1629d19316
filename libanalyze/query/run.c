/* Running statements one after another, and printing their rows. */

#include "model/any_trace.h"
#include "query/steps.h"

#include "query/result_rows.h"
#include "query/tokens.h"
#include "render/printer.h"

struct run {
	struct td_db *db;
	struct td_query_options options;
	struct td_print_options print;
	FILE *out;
	struct td_table **table; // gets the first rows in place of out; or NULL
	bool printed;
	bool in_own_transaction;
};

static struct td_error *print_rows(struct run *run, sqlite3_stmt *stmt)
{
	// The first step comes first: if it fails, not even a header is printed.
	struct td_error *error = NULL;
	bool has_row = td_sql_next(stmt, &error);
	int count = sqlite3_column_count(stmt);
	while (has_row && !count)
		has_row = td_sql_next(stmt, &error);
	if (error || !count)
		return error;
	bool in_words = td_is_for_people(&run->print) && !run->options.plain_numbers, has_one_unit = false;
	TD_TRY(in_words ? td_has_one_time_unit(run->db->sqlite, run->db->ticks, &has_one_unit) : NULL);
	td_scoped(result_rows) struct td_result_rows rows = { 0 };
	TD_TRY(td_result_rows_open(&rows, stmt,
				   (has_one_unit ? TD_WITH_UNITS : 0) | (in_words ? TD_WITH_NAMES : 0)));
	if (run->printed && td_is_for_people(&run->print))
		fputc('\n', run->out);
	run->printed = true;
	td_scoped(printer) struct td_printer *printer = NULL;
	TD_TRY(td_printer_new(rows.columns.at, rows.columns.count, &run->print, run->out, &printer));
	for (; has_row; has_row = td_sql_next(stmt, &error))
		TD_TRY(td_result_rows_read(&rows) ?: td_printer_row(printer, rows.values.at));
	return error ? error : td_printer_finish(printer);
}

static struct td_error *collect_rows(struct run *run, sqlite3_stmt *stmt)
{
	td_scoped(result_rows) struct td_result_rows rows = { 0 };
	TD_TRY(td_result_rows_open(&rows, stmt, 0));
	TD_TRY(td_table_new(rows.columns.at, rows.columns.count, run->db->ticks, run->table));
	struct td_error *error = NULL;
	while (td_sql_next(stmt, &error))
		TD_TRY(td_result_rows_read(&rows)
			       ?: td_table_add_row(*run->table, rows.values.at, rows.values.count));
	return error;
}

static struct td_error *commit(struct run *run)
{
	if (run->in_own_transaction)
		TD_TRY(td_sql_exec(run->db->sqlite, "COMMIT"));
	run->in_own_transaction = false;
	return NULL;
}

static void roll_back(sqlite3 *sqlite)
{
	if (!sqlite3_get_autocommit(sqlite))
		td_error_free(td_sql_exec(sqlite, "ROLLBACK"));
}

/* Changes share one transaction, but for statements that cannot run in one or that have their own. */
static struct td_error *arrange_transaction(struct run *run, sqlite3_stmt *stmt)
{
	struct td_token verb = td_sql_first_word(sqlite3_sql(stmt));
	if (td_token_is_any(verb, "BEGIN SAVEPOINT VACUUM ATTACH DETACH") ||
	    (td_token_is(verb, "PRAGMA") && !sqlite3_stmt_readonly(stmt)))
		return commit(run);
	if (td_token_is_any(verb, "COMMIT END ROLLBACK"))
		run->in_own_transaction = false;
	if (sqlite3_stmt_readonly(stmt) || !sqlite3_get_autocommit(run->db->sqlite))
		return NULL;
	TD_TRY(td_sql_exec(run->db->sqlite, "BEGIN"));
	run->in_own_transaction = true;
	return NULL;
}

static struct td_error *run_first(struct run *run, const char *sql, const char **rest)
{
	TD_TRY(td_check_needs(run->db, sql));
	td_scoped(stmt) sqlite3_stmt *stmt = NULL;
	TD_TRY(td_query_prepare(run->db, sql, &stmt, rest));
	if (!stmt)
		return NULL;
	TD_TRY(td_check_attached(run->db, sql));
	TD_TRY(td_bind_parameters(run->db, sql, &run->options, stmt));
	td_hint_at_times(run->db, stmt);
	td_hint_at_index(run->db, stmt);
	TD_TRY(arrange_transaction(run, stmt));
	bool copied;
	TD_TRY(td_run_vacuum_into(run->db, stmt, &copied));
	if (copied)
		return NULL;
	return run->table ? collect_rows(run, stmt) : print_rows(run, stmt);
}

/* Where there are several statements, say which one failed. */
static struct td_error *locate(const char *sql, const char *failed, struct td_error *error)
{
	if (!td_sql_first_word(sql + td_sql_first_length(sql)).size || td_error_code(error) != TD_E_SQL)
		return error;
	struct td_token token = td_sql_first_word(failed);
	const size_t longest_quote = 40;
	size_t length = td_min(strcspn(token.text, ";\r\n"), longest_quote);
	return td_error_wrap(error, "in \"%.*s%s\"", (int)length, token.text,
			     strchr(";", token.text[length]) ? "" : "...");
}

static struct td_error *run_all(struct run *run, const char *sql)
{
	for (const char *at = sql, *rest = sql; *at && !(run->table && *run->table); at = rest) {
		TD_TRY(td_progress(&run->db->observer, 1, 1)); // short statements never look for an interrupt
		struct td_error *error = run_first(run, at, &rest);
		if (error && td_error_code(error) == TD_E_CORRUPT)
			return td_error_wrap(error, "%s", run->db->name);
		if (error)
			return locate(sql, at, td_add_hint(run->db, at, error));
	}
	return commit(run);
}

static struct td_error *run_script(struct run run, const char *sql, const struct td_query_options *options)
{
	struct td_db *db = run.db;
	TD_TRY(td_options_copy(&run.options, sizeof(run.options), options));
	TD_TRY(td_options_copy(&run.print, sizeof(run.print), run.options.print));
	run.print.size = sizeof(run.print);
	run.print.ticks = db->ticks;
	TD_TRY(td_check_parameters(sql, &run.options));
	// Otherwise a misspelt "column" is text, and the query runs and is wrong.
	sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	struct td_error *error = run_all(&run, sql);
	if (run.in_own_transaction)
		roll_back(db->sqlite);
	return error;
}

struct td_error *td_query_run(struct td_db *db, const char *sql, const struct td_query_options *options,
			      FILE *out)
{
	return run_script((struct run){ .db = db, .out = out }, sql, options);
}

struct td_error *td_query_table(struct td_db *db, const char *sql, const struct td_query_options *options,
				struct td_table **table)
{
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(run_script((struct run){ .db = db, .table = &made }, sql, options));
	*table = td_take(made);
	return *table ? NULL : td_error_new(TD_E_INVALID, "the SQL has no statement that gives rows");
}

struct td_error *td_query_finish(struct td_db *db)
{
	if (sqlite3_get_autocommit(db->sqlite))
		return NULL;
	roll_back(db->sqlite);
	return td_error_new(TD_E_SQL,
			    "%s: a transaction was left open, so its changes are undone; end it with COMMIT",
			    db->name);
}
