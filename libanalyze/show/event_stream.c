#include "show/event_stream.h"

enum {
	TS,
	EID,
	BUFFER_ID,
	CPU,
	PID,
	COMM,
	FLAGS,
	PREEMPT_COUNT,
	IS_SELECTED,
	FIRST_FIELD,
};

/*
 * A table that has no row for the selected threads or CPUs would be read to its end before the first event
 * is known. So one row in so many comes through all the same, and holds its table until the merge gets there.
 */
enum {
	MILESTONE_STRIDE = 1021,
};

struct cursor {
	int64_t ts, eid; // of its current row
	sqlite3_stmt *rows;
	struct td_stored_type *type;
};

struct td_event_stream {
	TD_VEC(struct cursor) heap;
	bool backward;
};

static bool comes_first(const struct td_event_stream *stream, const struct cursor *a, const struct cursor *b)
{
	int order = td_compare(a->ts, b->ts) ?: td_compare(a->eid, b->eid);
	return stream->backward ? order > 0 : order < 0;
}

static void sift_down(struct td_event_stream *stream, size_t at)
{
	struct cursor *heap = stream->heap.at, moving = heap[at];
	for (size_t child; (child = 2 * at + 1) < stream->heap.count; at = child) {
		child +=
			child + 1 < stream->heap.count && comes_first(stream, &heap[child + 1], &heap[child]);
		if (!comes_first(stream, &heap[child], &moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

/** Step the cursor at @at. One that has no more rows gives its place to the last. */
static struct td_error *advance(struct td_event_stream *stream, size_t at)
{
	struct cursor *cursor = &stream->heap.at[at];
	struct td_error *error = NULL;
	if (td_sql_next(cursor->rows, &error)) {
		cursor->ts = sqlite3_column_int64(cursor->rows, TS);
		cursor->eid = sqlite3_column_int64(cursor->rows, EID);
	} else {
		sqlite3_finalize(cursor->rows);
		*cursor = stream->heap.at[--stream->heap.count];
	}
	return error;
}

static struct td_error *add_cursor(struct td_event_stream *stream, struct td_db *db,
				   struct td_stored_type *type, const char *window, const char *part)
{
	td_scoped(buf) struct td_buf fields = { 0 };
	td_vec_each(column, &type->columns)
		td_sql_append(&fields, ", e.\"%w\"", column->column_name);
	TD_TRY(td_buf_check(&fields));
	TD_TRY(td_vec_push(&stream->heap, (struct cursor){ .type = type }));
	size_t last = stream->heap.count - 1;
	TD_TRY(td_sql_prepare(
		db->sqlite, &stream->heap.at[last].rows,
		"SELECT ts, eid, buffer_id, common_cpu, common_pid, common_comm, common_flags,"
		" common_preempt_count, 1%s%s FROM \"%w\" e WHERE (1%s OR eid %% %d = 0)%s ORDER BY %s",
		part, td_buf_text(&fields), type->table, part, MILESTONE_STRIDE, window,
		stream->backward ? "ts DESC, eid DESC" : "ts, eid"));
	return advance(stream, last);
}

struct td_error *td_event_stream_open(struct td_db *db, struct td_stored_types *types,
				      const struct td_scope *scope, bool backward,
				      struct td_event_stream **stream)
{
	static const struct td_scope_columns columns = {
		.pid = "common_pid", .comm = "common_comm", .cpu = "common_cpu", .buffer_id = "buffer_id"
	};
	td_scoped(event_stream) struct td_event_stream *made = calloc(1, sizeof(*made));
	if (!made)
		return td_error_nomem();
	made->backward = backward;
	td_scoped(buf) struct td_buf window = { 0 };
	td_scoped(buf) struct td_buf part = { 0 };
	td_scope_where(scope, &(struct td_scope_columns){ .ts = "ts" }, &window);
	td_scope_where(scope, &columns, &part);
	TD_TRY(td_buf_check(&window) ?: td_buf_check(&part));
	td_vec_each(type, &types->all)
		if (type->selected)
			TD_TRY(td_error_wrap(
				add_cursor(made, db, type, td_buf_text(&window), td_buf_text(&part)),
				"%s: table %s", db->name, type->table));
	for (size_t at = made->heap.count / 2; at--;)
		sift_down(made, at);
	*stream = td_take(made);
	return NULL;
}

static const struct td_value *copy_values(const struct cursor *cursor, struct td_arena *arena)
{
	size_t count = cursor->type->columns.count;
	struct td_value *values = td_arena_alloc(arena, (count + 1) * sizeof(*values));
	for (size_t i = 0; values && i < count; i++) {
		struct td_value *value = &values[i];
		*value = td_sql_value(cursor->rows, FIRST_FIELD + (int)i);
		if (value->type != TD_TEXT && value->type != TD_BLOB)
			continue;
		value->text = td_arena_copy(arena, value->size ? value->text : "", value->size);
		if (!value->text)
			return NULL;
	}
	return values;
}

static struct td_error *drop_first(struct td_event_stream *stream)
{
	TD_TRY(advance(stream, 0));
	if (stream->heap.count)
		sift_down(stream, 0);
	return NULL;
}

struct td_error *td_event_stream_next(struct td_event_stream *stream, struct td_arena *arena,
				      struct td_stored_event *event)
{
	event->type = NULL;
	while (stream->heap.count && !sqlite3_column_int(stream->heap.at->rows, IS_SELECTED))
		TD_TRY(drop_first(stream));
	if (!stream->heap.count)
		return NULL;
	const struct cursor *first = stream->heap.at;
	const char *comm = td_sql_column_text(first->rows, COMM);
	*event = (struct td_stored_event){
		.type = first->type,
		.ts = first->ts,
		.eid = first->eid,
		.buffer_id = sqlite3_column_int64(first->rows, BUFFER_ID),
		.cpu = sqlite3_column_int64(first->rows, CPU),
		.pid = sqlite3_column_int64(first->rows, PID),
		.flags = sqlite3_column_int64(first->rows, FLAGS),
		.preempt_count = sqlite3_column_int64(first->rows, PREEMPT_COUNT),
		.comm = td_arena_copy(arena, comm, strlen(comm)),
		.values = copy_values(first, arena),
	};
	return event->comm && event->values ? drop_first(stream) : td_error_nomem();
}

void td_event_stream_free(struct td_event_stream *stream)
{
	if (!stream)
		return;
	td_vec_each(cursor, &stream->heap)
		sqlite3_finalize(cursor->rows);
	td_vec_free(&stream->heap);
	free(stream);
}

struct td_value td_stored_event_field(const struct td_stored_event *event, const char *name)
{
	int column = td_stored_column_find(event->type, name);
	return column < 0 ? td_null() : event->values[column];
}
