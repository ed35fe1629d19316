#include "model/event_stream.h"

#include "model/event_merge.h"

/*
 * A table that has no row for the selected threads or CPUs would be read to its end before the first event
 * is known. So one row in so many comes through all the same, and holds its table until the merge gets there.
 */
enum {
	MILESTONE_STRIDE = 1021,
};

struct td_event_stream {
	struct td_event_merge merge;
	TD_VEC(sqlite3_stmt *) statements; // the last column of each tells whether the row is selected
};

static struct td_error *add_table(struct td_event_stream *stream, sqlite3 *sqlite,
				  struct td_stored_type *type, const struct td_scope *window,
				  const char *part)
{
	td_scoped(buf) struct td_buf selected = { 0 };
	td_scoped(buf) struct td_buf select = { 0 };
	td_buf_printf(&selected, "(%s)%s", type->condition ?: "1", part);
	td_stored_event_select(type, td_buf_text(&selected), &select);
	TD_TRY(td_buf_check(&selected) ?: td_buf_check(&select));
	TD_TRY(td_vec_push(&stream->statements, NULL));
	sqlite3_stmt **rows = &stream->statements.at[stream->statements.count - 1];
	bool backward = stream->merge.backward;
	TD_TRY(td_sql_prepare(
		sqlite, rows, "%s WHERE (%s OR eid %% %d = 0) AND %s", select.data, selected.data,
		MILESTONE_STRIDE,
		backward ? "ts BETWEEN ?3 AND ?1 AND (ts < ?1 OR eid <= ?2) ORDER BY ts DESC, eid DESC"
			 : "ts BETWEEN ?1 AND ?3 AND (ts > ?1 OR eid >= ?2) ORDER BY ts, eid"));
	TD_TRY(backward ? td_sql_bind(*rows, TD_ROW(td_integer(window->to), td_integer(INT64_MAX),
						    td_integer(window->from)))
			: td_sql_bind(*rows, TD_ROW(td_integer(window->from), td_integer(INT64_MIN),
						    td_integer(window->to))));
	return td_event_merge_add(&stream->merge, *rows, type);
}

struct td_error *td_event_stream_open(struct td_db *db, struct td_stored_types *types,
				      const struct td_scope *scope, bool backward,
				      struct td_event_stream **stream)
{
	static const struct td_scope_columns columns = {
		.pid = "common_pid", .comm = "common_comm", .cpu = "common_cpu", .buffer_id = "buffer_id"
	};
	td_scoped(event_stream) struct td_event_stream *made = TD_NEED(calloc(1, sizeof(*made)));
	made->merge = (struct td_event_merge){ .backward = backward, .can_resume = true };
	td_scoped(buf) struct td_buf part = { 0 };
	td_scope_where(scope, &columns, &part);
	TD_TRY(td_buf_check(&part));
	td_vec_each(type, &types->all)
		if (type->selected)
			TD_TRY(td_error_wrap(add_table(made, db->sqlite, type, scope, td_buf_text(&part)),
					     "%s: table %s", db->name, type->table));
	td_event_merge_start(&made->merge);
	*stream = td_take(made);
	return NULL;
}

struct td_error *td_event_stream_next(struct td_event_stream *stream, struct td_arena *arena,
				      struct td_stored_event *event)
{
	event->type = NULL;
	while (!event->type && stream->merge.heap.count) {
		const struct td_merged_rows *first = stream->merge.heap.at;
		TD_TRY(td_event_merge_wake(&stream->merge));
		if (sqlite3_column_int(first->rows, sqlite3_column_count(first->rows) - 1))
			TD_TRY(td_stored_event_read(first->rows, first->owner, arena, event));
		TD_TRY(td_event_merge_advance(&stream->merge));
	}
	return NULL;
}

void td_event_stream_free(struct td_event_stream *stream)
{
	if (!stream)
		return;
	td_vec_each(statement, &stream->statements)
		sqlite3_finalize(*statement);
	td_vec_free(&stream->statements);
	td_vec_free(&stream->merge.heap);
	free(stream);
}
