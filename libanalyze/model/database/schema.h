/* The tables that every database has. */
#pragma once

#include "store/sql.h"

/** Create the fixed tables of schemas/ and mark the database as ours. */
struct td_error *td_schema_create_tables(sqlite3 *sqlite);
/** Set the application id and the format version. */
struct td_error *td_schema_mark(sqlite3 *sqlite);
/** Create the views over the event tables that event_type and event_field list. */
struct td_error *td_schema_create_views(sqlite3 *sqlite);
/** Whether an event's table may not have this name. */
bool td_schema_reserves(const char *name);
