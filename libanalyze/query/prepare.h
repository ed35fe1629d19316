/* Preparing a person's statement, with the tables that exist only on this connection. */
#pragma once

#include "store/db.h"

/**
 * As sqlite3_prepare_v2(). The statement gets the quick "events", and those tables that a database of an
 * earlier release lacks and that can be computed.
 */
struct td_error *td_query_prepare(struct td_db *db, const char *sql, sqlite3_stmt **stmt, const char **rest);
