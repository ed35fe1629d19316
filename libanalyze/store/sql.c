#include "store/sql.h"

#include "base/file.h"
#include "store/nameless.h"

struct td_error *td_error_sqlite(sqlite3 *sqlite)
{
	const char *message = sqlite3_errmsg(sqlite);
	switch (sqlite3_errcode(sqlite) & 0xff) {
	case SQLITE_NOMEM:
		return td_error_nomem();
	case SQLITE_INTERRUPT:
		return td_error_new(TD_E_CANCELLED, "%s", message);
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return td_error_new(TD_E_CORRUPT, "%s; import the trace again", message);
	case SQLITE_IOERR:
	case SQLITE_FULL:
	case SQLITE_CANTOPEN:
		return td_error_new(TD_E_IO, "%s", message);
	default:
		return td_error_new(TD_E_SQL, "%s", message);
	}
}

#ifndef TD_SQLITE_EXTENSION // which uses only its host's connection
/* SQLite has it from 3.32 on. */
static void iif(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	sqlite3_result_value(context, arguments[sqlite3_value_double(arguments[0]) != 0 ? 1 : 2]);
}

struct td_error *td_sql_open(const char *path, int flags, const char *vfs, sqlite3 **sqlite)
{
	if (path && td_is_descriptor_path(path))
		vfs = td_nameless_vfs();
	td_scoped(buf) struct td_buf name = { 0 };
	td_buf_printf(&name, "%s%s", !path || *path == '/' ? "" : "./", path ? path : ":memory:");
	TD_TRY(td_buf_check(&name));
	int status = sqlite3_open_v2(name.data, sqlite, flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, vfs);
	if (!status && sqlite3_libversion_number() < 3032000)
		status = sqlite3_create_function(*sqlite, "iif", 3,
						 SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL,
						 iif, NULL, NULL);
	return status ? td_error_sqlite(*sqlite) : NULL;
}
#endif

void td_sql_vappend(struct td_buf *sql, const char *format, va_list args)
{
	char *text = sqlite3_vmprintf(format, args);
	if (text)
		td_buf_puts(sql, text);
	else
		sql->failed = true;
	sqlite3_free(text);
}

/* Declare sql, holding the calling function's formatted arguments. */
#define FORMAT_SQL(format)                        \
	td_scoped(buf) struct td_buf sql = { 0 }; \
	va_list args;                             \
	va_start(args, format);                   \
	td_sql_vappend(&sql, format, args);       \
	va_end(args)

void td_sql_append(struct td_buf *sql, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	td_sql_vappend(sql, format, args);
	va_end(args);
}

static struct td_error *prepare(sqlite3 *sqlite, const struct td_buf *sql, sqlite3_stmt **stmt)
{
	TD_TRY(td_buf_check(sql));
	return sqlite3_prepare_v2(sqlite, td_buf_text(sql), -1, stmt, NULL) ? td_error_sqlite(sqlite) : NULL;
}

struct td_error *td_sql_prepare(sqlite3 *sqlite, sqlite3_stmt **stmt, const char *format, ...)
{
	FORMAT_SQL(format);
	return prepare(sqlite, &sql, stmt);
}

bool td_sql_next(sqlite3_stmt *stmt, struct td_error **error)
{
	int status = sqlite3_step(stmt);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		*error = td_error_sqlite(sqlite3_db_handle(stmt));
	return status == SQLITE_ROW;
}

static int bind(sqlite3_stmt *stmt, int parameter, const struct td_value *value)
{
	// SQLite takes a NULL pointer for SQL's NULL, even with no bytes to read.
	const char *bytes = value->size ? value->text : "";
	switch (value->type) {
	case TD_INTEGER:
		return sqlite3_bind_int64(stmt, parameter, value->integer);
	case TD_REAL:
		return sqlite3_bind_double(stmt, parameter, value->real);
	case TD_TEXT:
		return sqlite3_bind_text64(stmt, parameter, bytes, value->size, SQLITE_STATIC, SQLITE_UTF8);
	case TD_BLOB:
		return sqlite3_bind_blob64(stmt, parameter, bytes, value->size, SQLITE_STATIC);
	default:
		return sqlite3_bind_null(stmt, parameter);
	}
}

struct td_error *td_sql_bind(sqlite3_stmt *stmt, const struct td_value *values, size_t count)
{
	sqlite3_reset(stmt);
	for (size_t i = 0; i < count; i++)
		if (bind(stmt, (int)i + 1, &values[i]))
			return td_error_sqlite(sqlite3_db_handle(stmt));
	return NULL;
}

struct td_error *td_sql_run(sqlite3_stmt *stmt, const struct td_value *values, size_t count)
{
	struct td_error *error = td_sql_bind(stmt, values, count);
	if (!error)
		td_sql_next(stmt, &error);
	return error;
}

struct td_error *td_sql_exec(sqlite3 *sqlite, const char *format, ...)
{
	FORMAT_SQL(format);
	TD_TRY(td_buf_check(&sql));
	return sqlite3_exec(sqlite, td_buf_text(&sql), NULL, NULL, NULL) ? td_error_sqlite(sqlite) : NULL;
}

struct td_error *td_sql_integer(sqlite3 *sqlite, int64_t *integer, const char *format, ...)
{
	FORMAT_SQL(format);
	td_scoped(stmt) sqlite3_stmt *stmt = NULL;
	struct td_error *error = prepare(sqlite, &sql, &stmt);
	*integer = !error && td_sql_next(stmt, &error) ? td_sql_column_integer(stmt, 0) : TD_UNKNOWN;
	return error;
}

struct td_error *td_sql_text(sqlite3 *sqlite, struct td_buf *text, const char *format, ...)
{
	FORMAT_SQL(format);
	td_scoped(stmt) sqlite3_stmt *stmt = NULL;
	struct td_error *error = prepare(sqlite, &sql, &stmt);
	if (!error && td_sql_next(stmt, &error))
		td_buf_puts(text, td_sql_column_text(stmt, 0));
	return error ? error : td_buf_check(text);
}

struct td_value td_sql_value_of(sqlite3_value *value)
{
	int type = sqlite3_value_type(value);
	if (type == SQLITE_NULL)
		return td_null();
	if (type == SQLITE_INTEGER)
		return td_integer(sqlite3_value_int64(value));
	if (type == SQLITE_FLOAT)
		return td_real(sqlite3_value_double(value));
	const void *bytes = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
	size_t size = bytes ? sqlite3_value_bytes(value) : 0;
	return type == SQLITE_TEXT ? td_sized_text(bytes ? bytes : "", size) : td_blob(bytes, size);
}

int64_t td_sql_column_integer(sqlite3_stmt *stmt, int column)
{
	return sqlite3_column_type(stmt, column) == SQLITE_NULL ? TD_UNKNOWN
								: sqlite3_column_int64(stmt, column);
}

const char *td_sql_column_text(sqlite3_stmt *stmt, int column)
{
	const char *text = (const char *)sqlite3_column_text(stmt, column);
	return text ? text : "";
}
