/* printed(ts, eid), symbolic(event, field, value): events and values as their print formats word them. */
#include "model/field_names.h"
#include "print/printer.h"
#include "sql/functions.h"

/* One for a connection. It is read at first use. */
struct formats {
	struct td_resolver *resolver;
	struct td_observer observer;
	struct td_stored_types types;
	struct td_event_printer *printer; // NULL until it is read
	struct td_event_text text;
	bool busy, has_warned;
};

static void forget(struct formats *formats)
{
	td_event_printer_free(formats->printer);
	td_stored_types_free(&formats->types);
	td_buf_free(&formats->text.text);
	*formats = (struct formats){ formats->resolver, formats->observer, .busy = formats->busy };
}

/*
 * A connection with open statements cannot be closed, and only a virtual table is told in time to end its
 * own. So the formats' statements belong to this one, which has no rows.
 */
struct keeper {
	sqlite3_vtab base;
	struct formats *formats;
};

static int connect_keeper(sqlite3 *sqlite, void *formats, int count, const char *const *arguments,
			  sqlite3_vtab **table, char **message)
{
	(void)count, (void)arguments, (void)message;
	int status = sqlite3_declare_vtab(sqlite, "CREATE TABLE x (unused)");
	struct keeper *keeper = status ? NULL : calloc(1, sizeof(*keeper));
	if (!keeper)
		return status ?: SQLITE_NOMEM;
	keeper->formats = formats;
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

static struct td_error *load(sqlite3 *sqlite, struct formats *formats)
{
	if (formats->printer)
		return NULL;
	TD_TRY(td_sql_exec(sqlite, "PRAGMA main.table_info(td_statement_keeper)")); // which connects it
	struct td_error *error =
		td_stored_types_open(sqlite, &formats->types)
			?: td_event_printer_new(formats->resolver, &formats->types,
						(struct td_event_style){ 0 }, &formats->printer);
	if (error)
		forget(formats);
	return td_error_wrap(error, "cannot read the trace's print formats");
}

/* These leave the result in formats->text, and set *@found. */
typedef struct td_error *wording_function(struct formats *formats, sqlite3_value **arguments, bool *found);

static struct td_error *word_event(struct formats *formats, sqlite3_value **arguments, bool *found)
{
	if (sqlite3_value_numeric_type(arguments[0]) != SQLITE_INTEGER ||
	    sqlite3_value_numeric_type(arguments[1]) != SQLITE_INTEGER)
		return NULL;
	td_scoped(arena) struct td_arena arena = { 0 };
	struct td_stored_event event;
	TD_TRY(td_stored_event_find(&formats->types, sqlite3_value_int64(arguments[0]),
				    sqlite3_value_int64(arguments[1]), &arena, &event));
	*found = event.type;
	return *found ? td_event_print(formats->printer, &event, &formats->text) : NULL;
}

static struct td_error *word_value(struct formats *formats, sqlite3_value **arguments, bool *found)
{
	const char *event = (const char *)sqlite3_value_text(arguments[0]);
	const char *field = (const char *)sqlite3_value_text(arguments[1]);
	if (!event || !field || sqlite3_value_numeric_type(arguments[2]) != SQLITE_INTEGER)
		return NULL;
	struct td_stored_type *type = td_stored_type_named(&formats->types, event);
	int column = type ? td_stored_column_find(type, field) : -1;
	if (column < 0) {
		if (!formats->has_warned)
			td_warn(&formats->observer, "symbolic(): the trace has no event %s with a field %s",
				event, field);
		formats->has_warned = true;
		return NULL;
	}
	const struct td_field_namer *namer;
	TD_TRY(td_field_namer_find(&formats->types, type, &type->columns.at[column], &namer));
	td_buf_truncate(&formats->text.text, 0);
	*found = namer && td_put_value_name(namer, sqlite3_value_int64(arguments[2]), &formats->text.text);
	return td_buf_check(&formats->text.text);
}

static void run(sqlite3_context *context, wording_function *word, sqlite3_value **arguments)
{
	struct formats *formats = sqlite3_user_data(context);
	if (formats->busy) {
		td_sql_fail(context,
			    td_error_new(TD_E_SQL, "the trace's own tables call printed() or symbolic()"));
		return;
	}
	formats->busy = true;
	bool found = false;
	struct td_error *error =
		load(sqlite3_context_db_handle(context), formats) ?: word(formats, arguments, &found);
	formats->busy = false;
	if (error)
		td_sql_fail(context, error);
	else if (found)
		sqlite3_result_text(context, td_buf_text(&formats->text.text), (int)formats->text.text.size,
				    SQLITE_TRANSIENT);
}

static void printed(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	run(context, word_event, arguments);
}

static void symbolic(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	run(context, word_value, arguments);
}

struct td_error *td_sql_register_events(sqlite3 *sqlite, const struct td_observer *observer,
					struct td_resolver *resolver)
{
	static const sqlite3_module keeper = { .xConnect = connect_keeper,
					       .xBestIndex = refuse_query,
					       .xDisconnect = disconnect_keeper };
	struct formats *formats = TD_NEED(malloc(sizeof(*formats)));
	*formats = (struct formats){ resolver, observer ? *observer : (struct td_observer){ 0 } };
	const int flags = SQLITE_UTF8 | SQLITE_INNOCUOUS;
	if (sqlite3_create_module_v2(sqlite, "td_statement_keeper", &keeper, formats, free) ||
	    sqlite3_create_function(sqlite, "printed", 2, flags, formats, printed, NULL, NULL) ||
	    sqlite3_create_function(sqlite, "symbolic", 3, flags, formats, symbolic, NULL, NULL))
		return td_error_sqlite(sqlite);
	return NULL;
}
