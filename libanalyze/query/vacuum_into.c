/* VACUUM INTO is the one statement that makes a file, so it goes through the guard for outputs. */
#include "model/database/output.h"
#include "query/steps.h"
#include "query/tokens.h"

static struct td_error *add_attached(sqlite3 *sqlite, struct td_inputs *inputs)
{
	td_scoped(stmt) sqlite3_stmt *files = NULL;
	struct td_error *error =
		td_sql_prepare(sqlite, &files, "SELECT file FROM pragma_database_list WHERE file != ''");
	while (!error && td_sql_next(files, &error))
		error = td_inputs_add(inputs, td_sql_column_text(files, 0));
	return error;
}

/* @head is the statement up to the file's name, and @name the expression for that. */
static struct td_error *copy_to(struct td_db *db, struct td_token head, const char *name)
{
	td_scoped(buf) struct td_buf path = { 0 };
	TD_TRY(td_sql_text(db->sqlite, &path, "SELECT %s", name));
	if (!path.size || td_starts_with(path.data, "file:"))
		return td_error_new(TD_E_INVALID, "VACUUM INTO takes the path of a file");
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	TD_TRY(td_db_add_to_inputs(db, &inputs) ?: add_attached(db->sqlite, &inputs));
	td_scoped(output) struct td_output *output = NULL;
	TD_TRY(td_output_open(&(struct td_target){ path.data, &td_database_output, &inputs }, TD_KEEP_EARLIER,
			      &output));
	const char *partial = td_output_partial_path(output);
	TD_TRY(td_sql_exec(db->sqlite, "%.*s '%s%q'", (int)head.size, head.text, *partial == '/' ? "" : "./",
			   partial));
	return td_output_commit(output);
}

struct td_error *td_run_vacuum_into(struct td_db *db, sqlite3_stmt *stmt, bool *was)
{
	*was = false;
	if (!td_token_is(td_sql_first_word(sqlite3_sql(stmt)), "VACUUM"))
		return NULL;
	char *sql = TD_NEED(sqlite3_expanded_sql(stmt));
	const char *rest = sql;
	for (struct td_token token; !*was && td_token_next(&rest, &token);)
		*was = td_token_is(token, "INTO");
	struct td_error *error = *was ? copy_to(db, (struct td_token){ sql, rest - sql }, rest) : NULL;
	sqlite3_free(sql);
	return error;
}
