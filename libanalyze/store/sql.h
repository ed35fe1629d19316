/*
 * Running SQL. Formats are sqlite3_mprintf()'s: %Q quotes a value, "%w" a name, and %lld takes an int64_t.
 *
 *	td_scoped(stmt) sqlite3_stmt *rows = NULL;
 *	TD_TRY(td_sql_prepare(sqlite, &rows, "SELECT ts FROM \"%w\"", table));
 *	struct td_error *error = NULL;
 *	while (td_sql_next(rows, &error))
 *		...;
 *	return error;
 */
#pragma once

#include "base/buf.h"
#include "base/scope.h"
#include "base/value.h"

#ifdef TD_SQLITE_EXTENSION // the loadable extension reaches SQLite only through its host's table
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif

TD_DEFINE_DROP(stmt, sqlite3_stmt, sqlite3_finalize)
TD_DEFINE_DROP(sqlite, sqlite3, sqlite3_close)

/** The connection's last failure. */
TD_NEVER_NULL struct td_error *td_error_sqlite(sqlite3 *sqlite);

/** Open the file at @path, which is never taken for a URI; NULL opens memory. Close even after an error. */
struct td_error *td_sql_open(const char *path, int flags, const char *vfs, sqlite3 **sqlite);

struct td_error *td_sql_prepare(sqlite3 *sqlite, sqlite3_stmt **stmt, const char *format, ...);
/** Whether there is another row. A failure ends the rows, and sets *@error. */
bool td_sql_next(sqlite3_stmt *stmt, struct td_error **error);
/** Reset @stmt and bind @values to its first parameters. They must last while it runs. */
struct td_error *td_sql_bind(sqlite3_stmt *stmt, const struct td_value *values, size_t count);
/** Bind, and run a statement that gives no rows. */
struct td_error *td_sql_run(sqlite3_stmt *stmt, const struct td_value *values, size_t count);

/** Run any number of statements. */
struct td_error *td_sql_exec(sqlite3 *sqlite, const char *format, ...);
/** The first column of the first row; TD_UNKNOWN for NULL or no row. */
struct td_error *td_sql_integer(sqlite3 *sqlite, int64_t *integer, const char *format, ...);
/** Append the first column of the first row, if there is one. */
struct td_error *td_sql_text(sqlite3 *sqlite, struct td_buf *text, const char *format, ...);
/** Append to SQL that is being built. */
void td_sql_append(struct td_buf *sql, const char *format, ...);
void td_sql_vappend(struct td_buf *sql, const char *format, va_list args);

/** Its text or blob stays SQLite's. */
struct td_value td_sql_value_of(sqlite3_value *value);
/** A column of the current row; text and blobs last until the next step. */
#define td_sql_value(stmt, column) td_sql_value_of(sqlite3_column_value(stmt, column))
/** TD_UNKNOWN for NULL. */
int64_t td_sql_column_integer(sqlite3_stmt *stmt, int column);
/** Empty for NULL. */
const char *td_sql_column_text(sqlite3_stmt *stmt, int column);
