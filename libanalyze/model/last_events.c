#include "model/last_events.h"

#include "base/times.h"

enum {
	FIRST_REACH = 10000, // how far back to look; it grows until there are enough events
	GROWTH = 8,
};

struct search {
	td_stream_ends *streams;
	size_t count;
	struct td_arena *arena;
	int64_t reach;
};

static bool is_done(const struct search *search, const struct td_stream_end *stream)
{
	return stream->searched_from <= stream->row.first_ts ||
	       (stream->events.count == search->count && stream->events.at[0].ts >= stream->searched_from);
}

static int64_t reach_back(const struct search *search, const struct td_stream_end *stream)
{
	return td_max(td_time_sub(stream->row.last_ts, search->reach), stream->row.first_ts);
}

static struct td_error *offer(struct search *search, struct td_stream_end *stream,
			      struct td_stored_event event)
{
	typeof(stream->events) *events = &stream->events;
	size_t at = td_vec_bisect(kept, events,
				  kept->ts < event.ts || (kept->ts == event.ts && kept->eid < event.eid));
	TD_TRY(td_vec_reserve(events, events->count + 1));
	memmove(events->at + at + 1, events->at + at, (events->count++ - at) * sizeof(event));
	events->at[at] = event;
	if (events->count > search->count)
		memmove(events->at, events->at + 1, --events->count * sizeof(event));
	return NULL;
}

/* One table at a time: a statement over thousands of tables costs SQLite the square of their number. */
static struct td_error *search_table(struct search *search, sqlite3 *sqlite, struct td_stored_type *type)
{
	td_scoped(buf) struct td_buf select = { 0 };
	td_stored_event_select(type, "1", &select);
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_buf_check(&select));
	TD_TRY(td_sql_prepare(sqlite, &rows,
			      "%s WHERE ts >= ? AND ts < ? AND buffer_id = ? AND common_cpu = ?"
			      " ORDER BY ts DESC, eid DESC LIMIT %d",
			      select.data, (int)search->count));
	td_vec_each(stream, search->streams) {
		if (is_done(search, stream))
			continue;
		TD_TRY(td_sql_bind(rows,
				   TD_ROW(td_integer(reach_back(search, stream)),
					  td_integer(stream->searched_from),
					  td_integer(stream->row.buffer_id), td_integer(stream->row.cpu))));
		struct td_error *error = NULL;
		for (struct td_stored_event event; !error && td_sql_next(rows, &error);)
			error = td_stored_event_read(rows, type, search->arena, &event)
					?: offer(search, stream, event);
		TD_TRY(error);
	}
	return NULL;
}

struct td_error *td_read_last_events(struct td_stored_types *types, td_stream_ends *streams, size_t count,
				     struct td_arena *arena)
{
	struct search search = { streams, count, arena, FIRST_REACH };
	td_vec_each(stream, streams)
		stream->searched_from = td_time_add(stream->row.last_ts, 1);
	for (bool done = false; !done;
	     search.reach = search.reach > INT64_MAX / GROWTH ? INT64_MAX : search.reach * GROWTH) {
		td_vec_each(type, &types->all)
			TD_TRY(search_table(&search, types->model->sqlite, type));
		done = true;
		td_vec_each(stream, streams) {
			if (!is_done(&search, stream))
				stream->searched_from = reach_back(&search, stream);
			done &= is_done(&search, stream) || search.reach == INT64_MAX;
		}
	}
	return NULL;
}

void td_stream_ends_free(td_stream_ends *streams)
{
	td_vec_each(stream, streams)
		td_vec_free(&stream->events);
	td_vec_free(streams);
}

void td_last_event_sql(int64_t ts, struct td_buf *sql)
{
	td_sql_append(sql,
		      "SELECT buffer_id, cpu, name, max(ts) AS ts FROM events WHERE ts <= %lld"
		      " AND name NOT IN ('kernel_stack', 'user_stack') GROUP BY 1, 2",
		      ts);
}
