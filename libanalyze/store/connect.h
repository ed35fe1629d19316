/* Connecting to a database that anyone may have made, and left in any state. */
#pragma once

#include "store/partial.h"
#include "store/sql.h"

/** The endings of the files that SQLite keeps beside a database. A NULL follows the last. */
extern const char *const td_sidecars[];

/** Its views get only harmless functions. Close even after an error. */
struct td_error *td_connect_untrusted(const char *path, bool writable, sqlite3 **sqlite);
/**
 * The same, for one that a killed writer or a write-ahead log may keep from being read as it is. Where that
 * cannot be put right in place, the connection is to *@copy, which must outlast it.
 */
struct td_error *td_connect(const char *path, bool writable, sqlite3 **sqlite, struct td_partial **copy);
/** Let SQLite undo what a killed writer began, and fold a log into the file. */
struct td_error *td_settle(const char *path);
/** Refuse a path that is too long for SQLite, which would only say that it cannot open it. */
struct td_error *td_sql_check_path(const char *path);
