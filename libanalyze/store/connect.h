/* Connecting to a database that anyone may have made, and left in any state. */
#pragma once

#include "store/partial.h"
#include "store/sql.h"

/** The endings of the files that SQLite keeps beside a database. A NULL follows the last. */
extern const char *const td_sidecars[];

/**
 * Connect so that the database's views can call only harmless functions. Close even after an error. A killed
 * writer or a write-ahead log can leave a file that must be written to before it can be read. If we may not
 * do that, the connection is to *@copy, which must outlast it.
 */
struct td_error *td_connect(const char *path, bool writable, sqlite3 **sqlite, struct td_partial **copy);
/** Let SQLite undo what a killed writer began, and fold a log into the file. */
struct td_error *td_settle(const char *path);
/** Refuse a path that is too long for SQLite, which would only say that it cannot open it. */
struct td_error *td_sql_check_path(const char *path);
