#include "model/last_events.h"

#include "base/times.h"
#include "model/rows.h"

enum {
	FIELDS_LENGTH = 200,
	FIRST_REACH = 10000, // how far back to look; it grows until there are enough events
};

#define IN_STREAM(buffer, cpu, from, to) \
	"buffer_id = " buffer " AND cpu = " cpu " AND ts BETWEEN " from " AND " to
#define LAST_EVENTS(length, in_stream, count)                                                                \
	"SELECT ts, pid, comm, name, substr(fields, 1, " length ") AS fields FROM (SELECT * FROM event_text" \
	" WHERE " in_stream " ORDER BY ts DESC, eid DESC LIMIT " count ") ORDER BY ts, eid"

struct tally {
	int64_t count;
};

TD_SHAPE(tally_shape, struct tally, TD_MEMBER(count));
TD_SHAPE(event_shape, struct td_last_event, TD_MEMBER(ts), TD_MEMBER(pid), TD_MEMBER(comm), TD_MEMBER(name),
	 TD_MEMBER(fields));

/* Every event table is searched from *@from on, so start near the end, and go back only if need be. */
static struct td_error *find_start(struct td_model *model, const struct td_cpu_row *stream, int64_t wanted,
				   int64_t *from)
{
	for (int64_t reach = FIRST_REACH;; reach *= 8) {
		*from = td_max(td_time_sub(stream->last_ts, reach), stream->first_ts);
		if (*from == stream->first_ts || reach > INT64_MAX / 8)
			return NULL;
		struct tally tally;
		TD_TRY(td_model_first(
			model, &tally_shape, &tally,
			"SELECT count(*) AS count FROM events WHERE " IN_STREAM("?1", "?2", "?3", "?4"),
			TD_ROW(td_integer(stream->buffer_id), td_integer(stream->cpu), td_integer(*from),
			       td_integer(stream->last_ts))));
		if (tally.count >= wanted)
			return NULL;
	}
}

struct td_error *td_model_last_events(struct td_model *model, const struct td_cpu_row *stream, int64_t count,
				      td_last_events *events, struct td_buf *sql)
{
	int64_t from;
	TD_TRY(find_start(model, stream, count, &from));
	td_sql_append(sql, LAST_EVENTS("%d", IN_STREAM("%lld", "%lld", "%lld", "%lld"), "%lld"),
		      FIELDS_LENGTH, stream->buffer_id, stream->cpu, from, stream->last_ts, count);
	return td_model_all(
		model, &event_shape, events, LAST_EVENTS("?1", IN_STREAM("?2", "?3", "?4", "?5"), "?6"),
		TD_ROW(td_integer(FIELDS_LENGTH), td_integer(stream->buffer_id), td_integer(stream->cpu),
		       td_integer(from), td_integer(stream->last_ts), td_integer(count)));
}

void td_last_event_sql(int64_t ts, struct td_buf *sql)
{
	td_sql_append(sql,
		      "SELECT buffer_id, cpu, name, max(ts) AS ts FROM events WHERE ts <= %lld"
		      " AND name NOT IN ('kernel_stack', 'user_stack') GROUP BY 1, 2",
		      ts);
}
