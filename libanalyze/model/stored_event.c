#include "model/stored_event.h"

enum {
	TS,
	EID,
	BUFFER_ID,
	CPU,
	PID,
	COMM,
	FLAGS,
	PREEMPT_COUNT,
	FIRST_FIELD,
};

void td_stored_event_select(const struct td_stored_type *type, const char *last, struct td_buf *sql)
{
	td_buf_puts(sql, "SELECT ts, eid, buffer_id, common_cpu, common_pid, common_comm, common_flags,"
			 " common_preempt_count");
	td_vec_each(column, &type->columns)
		td_sql_append(sql, ", \"%w\".\"%w\"", type->table, column->column_name);
	td_sql_append(sql, ", %s FROM main.\"%w\"", last, type->table);
}

static const struct td_value *copy_values(sqlite3_stmt *row, size_t count, struct td_arena *arena)
{
	struct td_value *values = td_arena_alloc(arena, (count + 1) * sizeof(*values));
	for (size_t i = 0; values && i < count; i++) {
		struct td_value *value = &values[i];
		*value = td_sql_value(row, FIRST_FIELD + (int)i);
		if (value->type != TD_TEXT && value->type != TD_BLOB)
			continue;
		value->text = td_arena_copy(arena, value->size ? value->text : "", value->size);
		if (!value->text)
			return NULL;
	}
	return values;
}

struct td_error *td_stored_event_read(sqlite3_stmt *row, struct td_stored_type *type, struct td_arena *arena,
				      struct td_stored_event *event)
{
	const char *comm = td_sql_column_text(row, COMM);
	*event = (struct td_stored_event){
		.type = type,
		.ts = sqlite3_column_int64(row, TS),
		.eid = sqlite3_column_int64(row, EID),
		.buffer_id = sqlite3_column_int64(row, BUFFER_ID),
		.cpu = sqlite3_column_int64(row, CPU),
		.pid = sqlite3_column_int64(row, PID),
		.flags = sqlite3_column_int64(row, FLAGS),
		.preempt_count = sqlite3_column_int64(row, PREEMPT_COUNT),
		.comm = td_arena_copy(arena, comm, strlen(comm)),
		.values = copy_values(row, type->columns.count, arena),
		.lacks_cpu = sqlite3_column_type(row, CPU) == SQLITE_NULL,
	};
	return event->comm && event->values ? NULL : td_error_nomem();
}

struct td_error *td_stored_event_of(sqlite3 *sqlite, struct td_stored_type *type, int64_t ts, int64_t eid,
				    struct td_arena *arena, struct td_stored_event *event)
{
	event->type = NULL;
	if (!type->by_key) {
		td_scoped(buf) struct td_buf select = { 0 };
		td_stored_event_select(type, "1", &select);
		TD_TRY(td_buf_check(&select));
		TD_TRY(td_sql_prepare(sqlite, &type->by_key, "%s WHERE ts = ?1 AND eid = ?2", select.data));
	}
	struct td_error *error = td_sql_bind(type->by_key, TD_ROW(td_integer(ts), td_integer(eid)));
	if (!error && td_sql_next(type->by_key, &error))
		error = td_stored_event_read(type->by_key, type, arena, event);
	sqlite3_reset(type->by_key);
	return error;
}

/* The table that had the last event is tried first, so that a run over any table or mix stays quick. */
struct td_error *td_stored_event_find(struct td_stored_types *types, int64_t ts, int64_t eid,
				      struct td_arena *arena, struct td_stored_event *event)
{
	typeof(types->recent) *recent = &types->recent;
	while (recent->count < types->all.count)
		TD_TRY(td_vec_push(recent, &types->all.at[recent->count]));
	event->type = NULL;
	for (size_t i = 0; i < recent->count; i++) {
		TD_TRY(td_stored_event_of(types->model->sqlite, recent->at[i], ts, eid, arena, event));
		if (!event->type)
			continue;
		memmove(recent->at + 1, recent->at, i * sizeof(*recent->at));
		*recent->at = event->type;
		break;
	}
	return NULL;
}

struct td_value td_stored_event_field(const struct td_stored_event *event, const char *name)
{
	int column = td_stored_column_find(event->type, name);
	return column < 0 ? td_null() : event->values[column];
}

struct td_error *td_stored_event_count(sqlite3 *sqlite, const struct td_stored_type *type, int64_t *count)
{
	return td_sql_integer(sqlite, count, "SELECT count(*) FROM main.\"%w\"", type->table);
}
