#include "model/database/schema.h"

#include "base/embedded.h"
#include "store/header.h"

#include <fnmatch.h>
#include <strings.h>

enum {
	// SQLite allows 500 terms in a compound SELECT, and expressions 1000 deep.
	TERMS_PER_UNION = 250,
	FIELDS_PER_GROUP = 100,
};

struct td_error *td_schema_mark(sqlite3 *sqlite)
{
	return td_sql_exec(sqlite, "PRAGMA application_id = %d; PRAGMA user_version = %d", TD_APPLICATION_ID,
			   TD_FORMAT_VERSION);
}

struct td_error *td_schema_create_tables(sqlite3 *sqlite)
{
	for (const struct td_embedded *file = td_embedded_files; file->path; file++)
		if (fnmatch("schemas/*.sql", file->path, FNM_PATHNAME) == 0)
			TD_TRY(td_sql_exec(sqlite, "%s", file->text));
	return td_schema_mark(sqlite);
}

bool td_schema_reserves(const char *name)
{
	// Closed with format 1, so that no event's table is ever renamed. Later tables start with td_.
	static const char *const reserved[] = {
		"buffer",      "cpu_stat", "event_field",   "event_stack", "event_text",   "event_type",
		"events",      "finding",  "kernel_symbol", "latency",	   "lost",	   "mapping",
		"meta",	       "metric",   "metric_sample", "sched_slice", "sched_wait",   "span",
		"stack_frame", "stats",	   "thread",	    "thread_name", "thread_state", "trace",
	};
	for (size_t i = 0; i < td_countof(reserved); i++)
		if (strcasecmp(name, reserved[i]) == 0)
			return true;
	return strncasecmp(name, "td_", 3) == 0 || strncasecmp(name, "sqlite_", 7) == 0;
}

static void append_field_value(struct td_buf *sql, const char *column, const char *encoding, bool pointer)
{
	if (strcmp(encoding, "bytes") == 0)
		td_sql_append(sql, "lower(hex(\"%w\"))", column);
	else if (strcmp(encoding, "uint") == 0 && pointer)
		td_sql_append(sql, "printf('0x%%x', \"%w\")", column);
	else if (strcmp(encoding, "uint") == 0) // with its top bit set, it is most likely an address
		td_sql_append(sql, "CASE WHEN \"%w\" < 0 THEN printf('0x%%x', \"%w\") ELSE \"%w\" END",
			      column, column, column);
	else
		td_sql_append(sql, "\"%w\"", column);
}

/* An expression for an event's own fields as "name=value name=value". */
static struct td_error *append_fields_text(sqlite3_stmt *fields, int64_t type_id, struct td_buf *sql)
{
	TD_TRY(td_sql_bind(fields, TD_ROW(td_integer(type_id))));
	struct td_error *error = NULL;
	size_t count = 0;
	td_buf_puts(sql, "(''");
	while (td_sql_next(fields, &error)) {
		const char *column = td_sql_column_text(fields, 0);
		if (count && count % FIELDS_PER_GROUP == 0)
			td_buf_puts(sql, ") || (''"); // keeps the expression tree shallow
		td_sql_append(sql, " || '%s%q=' || ifnull(", count++ ? " " : "", column);
		append_field_value(sql, column, td_sql_column_text(fields, 1), sqlite3_column_int(fields, 2));
		td_buf_puts(sql, ", '')");
	}
	td_buf_puts(sql, ")");
	return error;
}

static const char view_columns[] = "\tts, -- When it was recorded\n"
				   "\teid, -- Unique, in merge order; sort by (ts, eid)\n"
				   "\tbuffer_id, -- See buffer\n"
				   "\tcpu, -- The CPU that recorded it\n"
				   "\tpid, -- The id of the thread that was running\n"
				   "\tcomm, -- That thread's name at the time\n"
				   "\tutid, -- That thread; see thread\n";

static struct td_error *create_view(sqlite3 *sqlite, const char *name, bool with_fields)
{
	td_scoped(stmt) sqlite3_stmt *types = NULL;
	td_scoped(stmt) sqlite3_stmt *fields = NULL;
	TD_TRY(td_sql_prepare(sqlite, &types,
			      "SELECT id, name, table_name FROM event_type ORDER BY table_name"));
	TD_TRY(td_sql_prepare(sqlite, &fields,
			      "SELECT column_name, encoding, instr(declared_type, '*') FROM event_field"
			      " WHERE type_id = ? AND name NOT GLOB 'common_*' ORDER BY position"));
	td_scoped(buf) struct td_buf sql = { 0 };
	td_sql_append(&sql, "CREATE VIEW %s ( -- Every event%s\n%s%s\n) AS\nSELECT * FROM (", name,
		      with_fields ? ", with its fields as text" : "", view_columns,
		      with_fields ? "\tname, -- The kind of event\n\tfields -- Its own fields, as name=value"
				  : "\tname -- The kind of event");
	struct td_error *error = NULL;
	size_t count = 0;
	for (; td_sql_next(types, &error); count++) {
		if (count)
			td_buf_puts(&sql,
				    count % TERMS_PER_UNION ? " UNION ALL" : ") UNION ALL\nSELECT * FROM (");
		td_sql_append(
			&sql,
			"\nSELECT ts, eid, buffer_id, common_cpu, common_pid, common_comm, common_utid, %Q%s",
			td_sql_column_text(types, 1), with_fields ? ", " : "");
		if (with_fields)
			TD_TRY(append_fields_text(fields, sqlite3_column_int64(types, 0), &sql));
		td_sql_append(&sql, " FROM \"%w\"", td_sql_column_text(types, 2));
	}
	if (!count)
		td_sql_append(&sql, "SELECT 0, 0, 0, 0, 0, '', 0, ''%s WHERE 0", with_fields ? ", ''" : "");
	TD_TRY(error ? error : td_buf_check(&sql));
	return td_sql_exec(sqlite, "%s)", sql.data);
}

struct td_error *td_schema_create_views(sqlite3 *sqlite)
{
	TD_TRY(create_view(sqlite, "events", false));
	return create_view(sqlite, "event_text", true);
}
