/* printed(ts, eid), symbolic(event, field, value): events and values as their print formats word them. */
#include "model/field_names.h"

#include "sql/call.h"

static void forget(struct td_sql_formats *formats)
{
	td_event_printer_free(formats->printer);
	td_stored_types_free(&formats->types);
	td_buf_free(&formats->text.text);
	*formats = (struct td_sql_formats){ 0 };
}

/*
 * A connection with open statements cannot be closed, and only a virtual table is told in time to end its
 * own. So the formats' statements belong to this one, which has no rows.
 */
struct keeper {
	sqlite3_vtab base;
	struct td_sql_formats *formats;
};

static int connect_keeper(sqlite3 *sqlite, void *shared, int count, const char *const *arguments,
			  sqlite3_vtab **table, char **message)
{
	(void)count, (void)arguments, (void)message;
	int status = sqlite3_declare_vtab(sqlite, "CREATE TABLE x (unused)");
	struct keeper *keeper = status ? NULL : calloc(1, sizeof(*keeper));
	if (!keeper)
		return status ?: SQLITE_NOMEM;
	keeper->formats = &((struct td_sql_shared *)shared)->formats;
	*table = &keeper->base;
	return SQLITE_OK;
}

static int refuse_query(sqlite3_vtab *table, sqlite3_index_info *info)
{
	(void)info;
	return td_sql_status(&table->zErrMsg, td_error_new(TD_E_INVALID, "this table cannot be read"));
}

static int disconnect_keeper(sqlite3_vtab *table)
{
	forget(((struct keeper *)table)->formats);
	free(table);
	return SQLITE_OK;
}

const sqlite3_module td_keeper_module = { .xConnect = connect_keeper,
					  .xBestIndex = refuse_query,
					  .xDisconnect = disconnect_keeper };

static struct td_error *load(const struct td_sql_call *call)
{
	struct td_sql_formats *formats = &call->shared->formats;
	if (formats->printer)
		return NULL;
	sqlite3 *sqlite = sqlite3_context_db_handle(call->context);
	TD_TRY(td_sql_exec(sqlite, "PRAGMA main.table_info(td_statement_keeper)")); // which connects it
	struct td_error *error =
		td_stored_types_open(sqlite, &formats->types)
			?: td_event_printer_new(call->shared->resolver, &formats->types,
						(struct td_event_style){ 0 }, &formats->printer);
	if (error)
		forget(formats);
	return td_error_wrap(error, "cannot read the trace's print formats");
}

static struct td_error *printed(const struct td_sql_call *call)
{
	struct td_sql_formats *formats = &call->shared->formats;
	TD_TRY(load(call));
	if (!td_sql_has_integer(call, 0) || !td_sql_has_integer(call, 1))
		return NULL;
	td_scoped(arena) struct td_arena arena = { 0 };
	struct td_stored_event event;
	TD_TRY(td_stored_event_find(&formats->types, sqlite3_value_int64(call->arguments[0]),
				    sqlite3_value_int64(call->arguments[1]), &arena, &event));
	if (!event.type)
		return NULL;
	return td_event_print(formats->printer, &event, &formats->text)
		       ?: td_sql_give_text(call->context, &formats->text.text);
}

static struct td_error *symbolic(const struct td_sql_call *call)
{
	struct td_sql_formats *formats = &call->shared->formats;
	TD_TRY(load(call));
	const char *event = td_sql_text_at(call, 0), *field = td_sql_text_at(call, 1);
	if (!event || !field || !td_sql_has_integer(call, 2))
		return NULL;
	struct td_stored_type *type = td_stored_type_named(&formats->types, event);
	int column = type ? td_stored_column_find(type, field) : -1;
	if (column < 0) {
		if (!formats->has_warned)
			td_warn(&call->shared->observer,
				"symbolic(): the trace has no event %s with a field %s", event, field);
		formats->has_warned = true;
		return NULL;
	}
	const struct td_field_namer *namer;
	TD_TRY(td_field_namer_find(&formats->types, type, &type->columns.at[column], &namer));
	struct td_buf *name = &formats->text.text;
	td_buf_truncate(name, 0);
	bool is_named = namer && td_put_value_name(namer, sqlite3_value_int64(call->arguments[2]), name);
	return is_named ? td_sql_give_text(call->context, name) : td_buf_check(name);
}

const struct td_sql_function td_event_functions[] = {
	{ "printed", 2, 2, printed, TD_SQL_READS_FORMATS },
	{ "symbolic", 3, 3, symbolic, TD_SQL_READS_FORMATS },
	{ 0 },
};
