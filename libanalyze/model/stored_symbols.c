#include "model/stored_symbols.h"

enum {
	DEEPEST_INLINING = 1024,
};

TD_SHAPE(frame_shape, struct td_stored_frame_row, TD_MEMBER(function), TD_MEMBER(file), TD_MEMBER(symbol),
	 TD_MEMBER(line), TD_MEMBER(elf_addr), TD_MEMBER(offset));
TD_SHAPE(field_shape, struct td_address_field_row, TD_MEMBER(table_name), TD_MEMBER(column_name),
	 TD_MEMBER(name), TD_MEMBER(is_stack));
TD_SHAPE(sighting_shape, struct td_sighting_row, TD_MEMBER(pid), TD_MEMBER(addr), TD_MEMBER(ts));

struct td_error *td_model_stored_frames(struct td_model *model, int64_t tgid, int64_t addr,
					td_stored_frame_list *frames)
{
	return td_model_all(model, &frame_shape, frames,
			    "SELECT function, file, line, elf_addr, symbol, \"offset\" FROM td_symbol"
			    " WHERE tgid = ?1 AND addr = ?2 ORDER BY depth DESC LIMIT ?3",
			    TD_ROW(td_integer(tgid), td_integer(addr), td_integer(DEEPEST_INLINING)));
}

struct td_error *td_model_address_fields(struct td_model *model, bool attached_stacks,
					 td_address_field_list *fields)
{
	return td_model_all(model, &field_shape, fields,
			    "SELECT table_name, column_name, f.name, encoding = 'stack' AS is_stack"
			    " FROM event_field AS f JOIN event_type ON id = type_id"
			    " WHERE encoding IN ('int', 'uint', 'stack')"
			    " UNION ALL SELECT table_name, NULL, '', 1 FROM event_type WHERE ?1",
			    TD_ROW(td_integer(attached_stacks)));
}

struct td_error *td_model_read_sightings(struct td_reading *reading, struct td_model *model,
					 const struct td_address_field_row *field, int64_t base)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(&sql, "WITH source(pid, ts, utid, addr) AS (");
	if (!field)
		td_buf_puts(&sql, "SELECT pid, ts, utid, addr FROM thread_state JOIN thread USING (utid)"
				  " JOIN stack_frame ON stack_id IN (kernel_stack_id, user_stack_id)");
	else if (!field->column_name)
		td_sql_append(&sql,
			      "SELECT common_pid, ts, common_utid, f.addr FROM \"%w\" JOIN event_stack AS s"
			      " USING (ts, eid) JOIN stack_frame AS f"
			      " ON f.stack_id IN (s.kernel_stack_id, s.user_stack_id)",
			      field->table_name);
	else if (field->is_stack)
		td_sql_append(&sql,
			      "SELECT common_pid, ts, common_utid, f.addr FROM \"%w\" AS e"
			      " JOIN stack_frame AS f ON f.stack_id = e.\"%w\"",
			      field->table_name, field->column_name);
	else
		td_sql_append(&sql, "SELECT common_pid, ts, common_utid, e.\"%w\" + %lld FROM \"%w\" AS e",
			      field->column_name, base, field->table_name);
	td_buf_puts(
		&sql,
		"), seen AS (SELECT pid, addr, min(ts) AS a, max(ts) AS b FROM source GROUP BY utid, addr)"
		" SELECT pid, addr, a AS ts FROM seen UNION ALL SELECT pid, addr, b FROM seen");
	return td_buf_check(&sql)
		       ?: td_reading_start(reading, model, &sighting_shape, sql.data, TD_NO_PARAMETERS);
}

struct td_error *td_model_read_switch_stacks(struct td_reading *reading, struct td_model *model)
{
	return td_reading_start(
		reading, model, &sighting_shape,
		"SELECT DISTINCT kernel_stack_id AS addr FROM thread_state WHERE kernel_stack_id NOT NULL",
		TD_NO_PARAMETERS);
}

struct td_error *td_symbol_writer_start(struct td_symbol_writer *writer, struct td_model *model)
{
	static const char *const inserts[TD_SYMBOL_TABLES] = {
		[TD_TABLE_KERNEL_SYMBOL] = "kernel_symbol VALUES (?, ?, ?, ?, ?, ?)",
		[TD_TABLE_MAPPING] = "mapping VALUES (?, ?, ?, ?, ?, ?, ?)",
		[TD_TABLE_SYMBOL] = "td_symbol VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		[TD_TABLE_BLOCKED] = "td_blocked VALUES (?, ?)",
	};
	TD_TRY(td_sql_exec(model->sqlite, "SAVEPOINT td_store"));
	writer->sqlite = model->sqlite;
	TD_TRY(td_sql_exec(writer->sqlite,
			   "CREATE TEMP TABLE td_blocked (stack_id INTEGER PRIMARY KEY, name TEXT)"));
	for (size_t table = 0; table < TD_SYMBOL_TABLES; table++)
		TD_TRY(td_sql_prepare(writer->sqlite, &writer->insert[table], "INSERT INTO %s",
				      inserts[table]));
	return td_sql_prepare(writer->sqlite, &writer->forget,
			      "DELETE FROM td_symbol WHERE tgid = ? AND addr = ?");
}

struct td_error *td_symbol_writer_clear(struct td_symbol_writer *writer, int64_t tgid)
{
	TD_TRY(td_sql_exec(writer->sqlite, "DELETE FROM td_symbol WHERE tgid = %lld", tgid));
	return tgid ? td_sql_exec(writer->sqlite, "DELETE FROM mapping WHERE tgid = %lld", tgid)
		    : td_sql_exec(writer->sqlite, "DELETE FROM kernel_symbol");
}

struct td_error *td_symbol_writer_forget(struct td_symbol_writer *writer, int64_t tgid, int64_t addr)
{
	return td_sql_run(writer->forget, TD_ROW(td_integer(tgid), td_integer(addr)));
}

struct td_error *td_symbol_writer_add(struct td_symbol_writer *writer, enum td_symbol_table table,
				      const struct td_value *values, size_t count)
{
	return td_sql_run(writer->insert[table], values, count);
}

struct td_error *td_symbol_writer_finish(struct td_symbol_writer *writer, int64_t *stored)
{
	TD_TRY(td_sql_exec(writer->sqlite,
			   "UPDATE thread_state SET blocked_function = (SELECT name FROM td_blocked"
			   " WHERE stack_id = kernel_stack_id) WHERE EXISTS (SELECT * FROM td_blocked)"
			   " AND kernel_stack_id NOT NULL; DROP TABLE td_blocked; RELEASE td_store"));
	return td_sql_integer(td_take(writer->sqlite), stored,
			      "SELECT count(*) FROM td_symbol WHERE depth = 0");
}

void td_drop_symbol_writer(struct td_symbol_writer *writer)
{
	for (size_t table = 0; table < TD_SYMBOL_TABLES; table++)
		sqlite3_finalize(writer->insert[table]);
	sqlite3_finalize(writer->forget);
	if (writer->sqlite)
		td_error_free(td_sql_exec(writer->sqlite, "ROLLBACK TO td_store; RELEASE td_store"));
}
