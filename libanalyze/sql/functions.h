/* The toolkit's SQL functions. The library and the loadable extension both register them from here. */
#pragma once

#include "store/sql.h"

struct td_resolver;

/**
 * Add them to a connection, without reading its database. @observer may be NULL; otherwise it must outlive
 * the connection. Unless @resolver is NULL, *@resolver becomes the one that the address functions use.
 */
struct td_error *td_sql_register_functions(sqlite3 *sqlite, const struct td_observer *observer,
					   struct td_resolver **resolver);

/** How sqlite_temp_master has the table that hides the view "events". */
#define TD_EVENTS_TABLE_SQL "CREATE VIRTUAL TABLE events USING td_events"

/** Create that table, or drop it. If it cannot be created, the view gives the same rows more slowly. */
void td_sql_hide_events_view(sqlite3 *sqlite, bool hide);

/** Report @error as a virtual table must: set *@message, free the error, and give SQLite's code for it. */
int td_sql_status(char **message, struct td_error *error);
