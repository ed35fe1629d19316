/* What each CPU was doing when the trace ended, which is what a flight recorder is stopped for. */
#include "report/timeline.h"

#include <inttypes.h>

enum {
	EVENTS_PER_CPU = 10,
	MOST_EVENTS = 600, // of all CPUs together
	FIELDS_LENGTH = 200,
	FIRST_REACH = 10000, // how far back to look for a CPU's events; it grows until there are enough
	TIMELINE_DIVISOR = 50,
	LONGEST_TIMELINE = 50000000,
	CPUS_IN_SUMMARY = 4,
};

enum event_column {
	TS,
	PID,
	COMM,
	NAME
};

/** One CPU's events in one buffer. */
struct stream {
	int64_t buffer_id, cpu;
	int64_t first_ts, last_ts, end_ts; // within the window; end_ts is that of the whole buffer
	const char *buffer; // its name, or empty
	struct td_table *events; // the last ones, oldest first
	const char *sql;
};

typedef TD_VEC(struct stream) stream_list;

static void td_drop_streams(stream_list *streams)
{
	td_vec_each(stream, streams)
		td_table_free(stream->events);
	td_vec_free(streams);
}

static struct td_error *list_streams(struct td_reporter *reporter, stream_list *streams)
{
	const struct td_scope *scope = &reporter->scope;
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(scope, &(struct td_scope_columns){ .cpu = "cpu", .buffer_id = "buffer_id" }, &where);
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		reporter->db->sqlite, &rows,
		"SELECT buffer_id, cpu, first_ts, last_ts, (SELECT max(last_ts) FROM cpu_stat WHERE"
		" buffer_id = own.buffer_id), name FROM cpu_stat AS own JOIN buffer USING (buffer_id)"
		" WHERE events%s ORDER BY 1, 2",
		td_buf_text(&where)));
	int64_t end = td_min(scope->to, reporter->db->last_ts);
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct stream stream = {
			sqlite3_column_int64(rows, 0),
			sqlite3_column_int64(rows, 1),
			td_max(sqlite3_column_int64(rows, 2), scope->from),
			td_min(sqlite3_column_int64(rows, 3), end),
			td_min(sqlite3_column_int64(rows, 4), end),
			td_document_string(reporter->document, "%s", td_sql_column_text(rows, 5)),
		};
		TD_TRY(td_vec_push(streams, stream));
	}
	return error ?: td_buf_check(&where);
}

/** Every event table is searched from @from on, so start near the end, and go back only if need be. */
static struct td_error *find_start(sqlite3_stmt *counter, const struct stream *stream, int64_t wanted,
				   int64_t *from)
{
	for (int64_t reach = FIRST_REACH;; reach = td_min(reach, INT64_MAX / 8) * 8) {
		*from = td_max(td_time_sub(stream->last_ts, reach), stream->first_ts);
		if (*from == stream->first_ts || reach > INT64_MAX / 8)
			return NULL;
		TD_TRY(td_sql_bind(counter, TD_ROW(td_integer(stream->buffer_id), td_integer(stream->cpu),
						   td_integer(*from), td_integer(stream->last_ts))));
		struct td_error *error = NULL;
		if (!td_sql_next(counter, &error) || sqlite3_column_int64(counter, 0) >= wanted)
			return error;
	}
}

static struct td_error *read_events(struct td_reporter *reporter, stream_list *streams)
{
	static const enum td_column_kind kinds[] = { [TS] = TD_COLUMN_TIME };
	int64_t wanted = td_max(td_min(MOST_EVENTS / td_max(streams->count, 1), EVENTS_PER_CPU), 1);
	td_scoped(stmt) sqlite3_stmt *counter = NULL;
	TD_TRY(td_sql_prepare(
		reporter->db->sqlite, &counter,
		"SELECT count(*) FROM events WHERE buffer_id = ? AND cpu = ? AND ts BETWEEN ? AND ?"));
	td_vec_each(stream, streams) {
		int64_t from;
		TD_TRY(find_start(counter, stream, wanted, &from));
		stream->sql = td_document_string(
			reporter->document,
			"SELECT ts, pid, comm, name, substr(fields, 1, %d) AS fields FROM (SELECT * FROM event_text"
			" WHERE buffer_id = %" PRId64 " AND cpu = %" PRId64 " AND ts BETWEEN %" PRId64
			" AND %" PRId64 " ORDER BY ts DESC, eid DESC LIMIT %" PRId64 ") ORDER BY ts, eid",
			FIELDS_LENGTH, stream->buffer_id, stream->cpu, from, stream->last_ts, wanted);
		TD_TRY(td_report_query(reporter, stream->sql, kinds, td_countof(kinds), &stream->events));
	}
	return NULL;
}

static const char *name_of(struct td_document *document, const struct stream *stream)
{
	return td_document_string(document, "CPU %" PRId64 "%s%s", stream->cpu, *stream->buffer ? " in " : "",
				  stream->buffer);
}

static bool is_named(const struct td_value *event, const char *name)
{
	return event[NAME].type == TD_TEXT && strcmp(event[NAME].text, name) == 0;
}

/** A stack belongs to the event before it. NULL if there are no events. */
static const struct td_value *last_event(const struct td_table *events)
{
	for (size_t row = td_table_row_count(events); row--;) {
		const struct td_value *event = td_table_row(events, row);
		if (!row || !(is_named(event, "kernel_stack") || is_named(event, "user_stack")))
			return event;
	}
	return NULL;
}

/** Who has the CPU after its @last event: a sched_switch is recorded by the thread that leaves. */
static struct td_error *find_running(struct td_reporter *reporter, const struct stream *stream,
				     const struct td_value *last, struct td_value *pid, struct td_value *comm)
{
	*pid = last[PID];
	*comm = last[COMM];
	if (!is_named(last, "sched_switch"))
		return NULL;
	int64_t utid;
	TD_TRY(td_sql_integer(reporter->db->sqlite, &utid,
			      "SELECT utid FROM sched_slice WHERE cpu = %lld AND ts = %lld ORDER BY id DESC",
			      stream->cpu, last[TS].integer));
	struct td_who who = { .pid = TD_UNKNOWN };
	if (utid != TD_UNKNOWN)
		TD_TRY(td_history_who(reporter->history, utid, last[TS].integer, &who));
	*pid = td_integer_if_known(who.pid);
	*comm = td_text(who.comm);
	return NULL;
}

static struct td_error *add_overview(struct td_reporter *reporter, const stream_list *streams)
{
	static const struct td_column columns[] = {
		{ "cpu" },
		{ "pid" },
		{ "comm" },
		{ "last_event" },
		{ "ts", TD_COLUMN_TIME },
		{ "silent_for", TD_COLUMN_DURATION },
		{ "buffer" },
	};
	size_t count = td_countof(columns) - !*streams->at[streams->count - 1].buffer;
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, count, reporter->db->ticks, &table));
	td_vec_each(stream, streams) {
		const struct td_value *last = last_event(stream->events);
		if (!last)
			continue;
		struct td_value pid, comm;
		TD_TRY(find_running(reporter, stream, last, &pid, &comm));
		const struct td_value row[] = { td_integer(stream->cpu),
						pid,
						comm,
						last[NAME],
						last[TS],
						td_integer(td_time_sub(stream->end_ts, last[TS].integer)),
						td_text(stream->buffer) };
		TD_TRY(td_table_add_row(table, row, count));
	}
	if (streams->count > CPUS_IN_SUMMARY)
		td_document_add(reporter->document,
				(struct td_block){ TD_BLOCK_TEXT, .audience = TD_FOR_SUMMARY, .summary = 1,
						   .text = "The first CPUs; --format text has all." });
	const char *command = td_report_sql_command(
		reporter,
		td_document_string(
			reporter->document,
			"SELECT buffer_id, cpu, name, max(ts) AS ts FROM events WHERE ts <= %" PRId64
			" AND name NOT IN ('kernel_stack', 'user_stack') GROUP BY 1, 2",
			td_min(reporter->scope.to, reporter->db->last_ts)));
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_TABLE, .key = "cpus", .table = td_take(table),
					   .title = "Who had each CPU after its last event",
					   .command = command, .summary = CPUS_IN_SUMMARY });
	return NULL;
}

static struct td_error *add_timeline(struct td_reporter *reporter)
{
	td_scoped(vec) TD_VEC(int64_t) cpus = { 0 };
	td_vec_each(cpu, &reporter->history->cpus)
		if (td_ranges_hold(&reporter->scope.cpus, cpu->number))
			TD_TRY(td_vec_push(&cpus, cpu->number));
	td_scoped(chart) struct td_chart *chart = NULL;
	TD_TRY(td_report_time_chart(reporter, TD_CHART_LANES, &chart));
	int64_t length = td_min(td_time_sub(chart->to, chart->from) / TIMELINE_DIVISOR, LONGEST_TIMELINE);
	chart->origin = chart->to;
	chart->from = chart->to - length;
	TD_TRY(td_timeline_draw(reporter, cpus.at, cpus.count, NULL, chart));
	const char *title = td_document_string(reporter->document, "The last %s, up to %s",
					       td_duration_text(length, chart->ticks).text,
					       td_time_text(chart->to, chart->ticks).text);
	if (chart->marks.count)
		td_document_add(reporter->document,
				(struct td_block){ TD_BLOCK_CHART, .title = title, .chart = td_take(chart) });
	return NULL;
}

struct td_error *td_report_last_moments(struct td_reporter *reporter)
{
	struct td_document *document = reporter->document;
	td_document_section(document, "last_moments", "Last moments");
	if (reporter->to == TD_UNKNOWN) {
		td_report_lack(reporter, "events", "-e sched -e irq");
		return NULL;
	}
	td_scoped(streams) stream_list streams = { 0 };
	TD_TRY(list_streams(reporter, &streams));
	TD_TRY(read_events(reporter, &streams));
	size_t events = 0;
	td_vec_each(stream, &streams)
		events += td_table_row_count(stream->events);
	if (!events) {
		td_report_say(reporter, "No event is selected.");
		return NULL;
	}
	TD_TRY(add_timeline(reporter));
	TD_TRY(add_overview(reporter, &streams));
	td_vec_each(stream, &streams) {
		if (!td_table_row_count(stream->events))
			continue;
		const char *key = td_document_string(document, "buffer%" PRId64 "_cpu%" PRId64,
						     stream->buffer_id, stream->cpu);
		const char *title =
			td_document_string(document, "The last events of %s", name_of(document, stream));
		td_document_add(document,
				(struct td_block){ TD_BLOCK_TABLE, key, title,
						   .table = td_take(stream->events),
						   .command = td_report_sql_command(reporter, stream->sql),
						   .collapsed = true });
	}
	return NULL;
}
