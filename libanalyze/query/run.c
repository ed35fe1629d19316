/* Running statements one after another, and printing their rows. */
#include "base/table.h"
#include "base/vec.h"
#include "model/any_trace.h"
#include "query/attached.h"
#include "query/hints.h"
#include "query/kinds.h"
#include "query/named_values.h"
#include "query/parameters.h"
#include "query/plan.h"
#include "query/prepare.h"
#include "query/time_hints.h"
#include "query/tokens.h"
#include "query/vacuum_into.h"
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

static struct td_error *start_printer(struct run *run, sqlite3_stmt *stmt, struct td_printer **printer)
{
	bool with_units = td_is_for_people(&run->print) && !run->options.plain_numbers;
	if (with_units)
		TD_TRY(td_has_one_time_unit(run->db->sqlite, run->db->ticks, &with_units));
	td_scoped(vec) TD_VEC(struct td_column) columns = { 0 };
	for (int i = 0; i < sqlite3_column_count(stmt); i++) {
		struct td_column column = { sqlite3_column_name(stmt, i) ?: "" };
		if (with_units)
			TD_TRY(td_result_column_kind(stmt, i, &column.kind));
		TD_TRY(td_vec_push(&columns, column));
	}
	if (run->printed && td_is_for_people(&run->print))
		fputc('\n', run->out);
	run->printed = true;
	return td_printer_new(columns.at, columns.count, &run->print, run->out, printer);
}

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
	td_scoped(printer) struct td_printer *printer = NULL;
	td_scoped(vec) TD_VEC(struct td_value) values = { 0 };
	TD_TRY(start_printer(run, stmt, &printer));
	TD_TRY(td_vec_extend(&values, count));
	td_scoped(named_values) struct td_named_values named = { 0 };
	if (td_is_for_people(&run->print) && !run->options.plain_numbers)
		TD_TRY(td_named_values_find(stmt, &named));
	for (; has_row; has_row = td_sql_next(stmt, &error)) {
		for (int i = 0; i < count; i++)
			values.at[i] = td_sql_value(stmt, i);
		TD_TRY(td_named_values_apply(&named, values.at));
		TD_TRY(td_printer_row(printer, values.at));
	}
	return error ? error : td_printer_finish(printer);
}

static struct td_error *collect_rows(struct run *run, sqlite3_stmt *stmt)
{
	td_scoped(vec) TD_VEC(struct td_column) columns = { 0 };
	td_scoped(vec) TD_VEC(struct td_value) values = { 0 };
	td_scoped(table) struct td_table *table = NULL;
	for (int i = 0; i < sqlite3_column_count(stmt); i++)
		TD_TRY(td_vec_push(&columns, (struct td_column){ sqlite3_column_name(stmt, i) ?: "" }));
	TD_TRY(td_vec_extend(&values, columns.count));
	TD_TRY(td_table_new(columns.at, columns.count, run->db->ticks, &table));
	struct td_error *error = NULL;
	while (td_sql_next(stmt, &error)) {
		for (size_t i = 0; i < values.count; i++)
			values.at[i] = td_sql_value(stmt, (int)i);
		TD_TRY(td_table_add_row(table, values.at, values.count));
	}
	*run->table = error ? NULL : td_take(table);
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

/* Empty if @sql has no statement. */
static struct td_token first_word(const char *sql)
{
	struct td_token token;
	while (td_token_next(&sql, &token) && *token.text == ';')
		continue;
	return token;
}

/* Changes share one transaction, but for statements that cannot run in one or that have their own. */
static struct td_error *arrange_transaction(struct run *run, sqlite3_stmt *stmt)
{
	struct td_token verb = first_word(sqlite3_sql(stmt));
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
	if (!first_word(sql + td_sql_first_length(sql)).size || td_error_code(error) != TD_E_SQL)
		return error;
	struct td_token token = first_word(failed);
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
