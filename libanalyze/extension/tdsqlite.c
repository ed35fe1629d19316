/* The entry point of tdsqlite.so, which gives any SQLite client the toolkit's functions. */
#include "sql/functions.h"

SQLITE_EXTENSION_INIT1

enum {
	OLDEST_SQLITE = 3031000, // the first to know which functions a view may call
};

/* SQLite derives this name from the file's. */
TD_API int sqlite3_tdsqlite_init(sqlite3 *sqlite, char **message, const sqlite3_api_routines *host);

int sqlite3_tdsqlite_init(sqlite3 *sqlite, char **message, const sqlite3_api_routines *host)
{
	SQLITE_EXTENSION_INIT2(host)
	char *failure = NULL;
	int status =
		td_sql_status(&failure, sqlite3_libversion_number() < OLDEST_SQLITE
						? td_error_new(TD_E_UNSUPPORTED, "needs SQLite 3.31 or later")
						: td_sql_register_functions(sqlite, NULL, NULL));
	if (!status)
		td_sql_hide_events_view(sqlite, true);
	if (message)
		*message = failure;
	else
		sqlite3_free(failure);
	return status;
}
