#include "model/samples/event_rows.h"
#include "model/probe.h"

enum {
	TS,
	EID,
	UTID,
	CPU,
	FIRST_PICKED,
};

struct td_error *td_event_is_described(struct td_db *db, const char *name, bool *found)
{
	return td_sql_holds(db->sqlite, found,
			    "SELECT 1 FROM (SELECT system, name FROM event_type UNION ALL "
			    "SELECT system, name FROM td_unused_type) WHERE system || ':' || name = %Q",
			    name);
}

struct td_error *td_event_rows_find(struct td_db *db, const char *event, struct td_event_rows *rows)
{
	TD_TRY(td_db_event_table(db, event, &rows->table));
	if (rows->table.size)
		return NULL;
	int64_t count;
	TD_TRY(td_db_event_count(db, event, &count));
	if (count > 0)
		return td_error_new(TD_E_NOT_FOUND,
				    "the %s events were left out at import; import the trace whole", event);
	return td_error_new(TD_E_NOT_FOUND, "the trace has no %s events. Record with: trace-cmd record -e %s",
			    event, event);
}

static struct td_error *missing_field(struct td_db *db, const char *table, const char *field)
{
	td_scoped(buf) struct td_buf names = { 0 };
	TD_TRY(td_sql_text(
		db->sqlite, &names,
		"SELECT group_concat(name, ', ') FROM pragma_table_info(%Q) WHERE name NOT IN ('ts', 'eid', 'buffer_id')",
		table));
	return td_error_new(TD_E_NOT_FOUND, "%s has no field \"%s\"; it has %s", table, field,
			    td_buf_text(&names));
}

struct td_error *td_event_rows_pick(struct td_db *db, struct td_event_rows *rows, const char *name,
				    struct td_picked_field *field)
{
	enum {
		COLUMN,
		TYPE,
		ENCODING,
		DECLARED_TYPE
	};
	td_scoped(stmt) sqlite3_stmt *row = NULL;
	TD_TRY(td_sql_prepare(
		db->sqlite, &row,
		"SELECT c.name, c.type, f.encoding, f.declared_type FROM pragma_table_info(?1) AS c"
		" LEFT JOIN event_field AS f ON f.column_name = c.name"
		" AND f.type_id = (SELECT id FROM event_type WHERE table_name = ?1)"
		" WHERE c.name IN (?2, 'common_' || lower(?2)) OR f.name = ?2 AND f.element IS NULL"
		" ORDER BY f.name IS ?2 DESC, c.name = ?2 DESC"));
	TD_TRY(td_sql_bind(row, TD_ROW(td_text(rows->table.data), td_text(name))));
	struct td_error *error = NULL;
	if (!td_sql_next(row, &error))
		return error ?: missing_field(db, rows->table.data, name);
	const char *type = td_sql_column_text(row, TYPE), *declared = td_sql_column_text(row, DECLARED_TYPE);
	*field = (struct td_picked_field){
		.position = FIRST_PICKED + rows->column_count++,
		.is_text = !strcmp(type, "TEXT"),
		.is_number = !strcmp(type, "INTEGER"),
		.is_unsigned = !strcmp(td_sql_column_text(row, ENCODING), "uint"),
		.is_pointer = strchr(declared, '*') != NULL,
		.is_device = !strcmp(declared, "dev_t"),
		.is_of_kernel = sqlite3_column_type(row, ENCODING) != SQLITE_NULL,
		.may_be_address = strchr(declared, '*') || strstr(declared, "long") ||
				  (!*declared && sqlite3_column_type(row, ENCODING) != SQLITE_NULL),
	};
	td_sql_append(&rows->columns, ", \"%w\"", td_sql_column_text(row, COLUMN));
	return td_buf_check(&rows->columns);
}

struct td_error *td_event_rows_start(struct td_db *db, int64_t buffer_id, struct td_event_rows *rows)
{
	TD_TRY(td_sql_prepare(
		db->sqlite, &rows->stmt,
		"SELECT ts, eid, common_utid, common_cpu%s FROM \"%w\" WHERE buffer_id = %lld ORDER BY ts, eid",
		td_buf_text(&rows->columns), rows->table.data, buffer_id));
	return td_event_rows_next(rows);
}

struct td_error *td_event_rows_next(struct td_event_rows *rows)
{
	struct td_error *error = NULL;
	rows->has_event = td_sql_next(rows->stmt, &error);
	if (!rows->has_event)
		return error;
	rows->ts = td_sql_column_integer(rows->stmt, TS);
	rows->eid = td_sql_column_integer(rows->stmt, EID);
	rows->utid = td_sql_column_integer(rows->stmt, UTID);
	rows->cpu = td_sql_column_integer(rows->stmt, CPU);
	return NULL;
}

struct td_value td_event_rows_value(const struct td_event_rows *rows, const struct td_picked_field *field)
{
	return td_sql_value(rows->stmt, field->position);
}

void td_event_rows_free(struct td_event_rows *rows)
{
	sqlite3_finalize(rows->stmt);
	td_buf_free(&rows->table);
	td_buf_free(&rows->columns);
}
