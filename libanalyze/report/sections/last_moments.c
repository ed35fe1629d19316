/* What each CPU was doing when the trace ended, which is what a flight recorder is stopped for. */
#include "model/last_events.h"
#include "model/scheduling.h"
#include "report/timeline.h"

#include <inttypes.h>

enum {
	EVENTS_PER_CPU = 10,
	MOST_EVENTS = 600, // of all CPUs together
	TIMELINE_DIVISOR = 50,
	LONGEST_TIMELINE = 50000000,
	CPUS_IN_SUMMARY = 4,
};

/** One CPU's events in one buffer. */
struct stream {
	struct td_cpu_row row; // its times are within the window
	const struct td_buffer_row *buffer;
	td_last_events events;
	struct td_buf sql;
};

typedef TD_VEC(struct stream) stream_list;

static void td_drop_streams(stream_list *streams)
{
	td_vec_each(stream, streams) {
		td_vec_free(&stream->events);
		td_buf_free(&stream->sql);
	}
	td_vec_free(streams);
}

static int64_t window_end(const struct td_reporter *reporter)
{
	return td_min(reporter->scope.to, reporter->db->last_ts);
}

static struct td_error *read_streams(struct td_reporter *reporter, stream_list *streams, size_t *events)
{
	const struct td_scope *scope = &reporter->scope;
	struct td_model *model = reporter->history->model;
	td_vec_each(row, &model->cpus) {
		struct stream stream = { *row, td_model_buffer(model, row->buffer_id) };
		stream.row.first_ts = td_max(row->first_ts, scope->from);
		stream.row.last_ts = td_min(row->last_ts, window_end(reporter));
		if (row->events > 0 && stream.buffer && td_ranges_hold(&scope->cpus, row->cpu) &&
		    (scope->buffer_id == TD_UNKNOWN || scope->buffer_id == row->buffer_id))
			TD_TRY(td_vec_push(streams, stream));
	}
	int64_t wanted = td_max(td_min(MOST_EVENTS / td_max(streams->count, 1), EVENTS_PER_CPU), 1);
	td_vec_each(stream, streams) {
		TD_TRY(td_model_last_events(model, &stream->row, wanted, &stream->events, &stream->sql));
		*events += stream->events.count;
	}
	return NULL;
}

static const char *buffer_name(const struct stream *stream)
{
	return stream->buffer->name ?: "";
}

static bool is_named(const struct td_last_event *event, const char *name)
{
	return event->name && strcmp(event->name, name) == 0;
}

/** A stack belongs to the event before it. */
static struct td_last_event last_event(const td_last_events *events)
{
	size_t at = events->count - 1;
	while (at && (is_named(&events->at[at], "kernel_stack") || is_named(&events->at[at], "user_stack")))
		at--;
	return events->at[at];
}

/** Put in @last who has the CPU after it: a sched_switch is recorded by the thread that leaves. */
static struct td_error *find_running(struct td_reporter *reporter, int64_t cpu, struct td_last_event *last)
{
	if (!is_named(last, "sched_switch"))
		return NULL;
	td_scoped(vec) td_slice_list slices = { 0 };
	TD_TRY(td_model_slices(reporter->history->model, cpu, last->ts, td_time_add(last->ts, 1), &slices));
	struct td_who who = { .pid = TD_UNKNOWN };
	if (slices.count && slices.at[slices.count - 1].ts == last->ts)
		TD_TRY(td_history_who(reporter->history, slices.at[slices.count - 1].utid, last->ts, &who));
	last->pid = who.pid;
	last->comm = who.comm;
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
	size_t count = td_countof(columns) - !*buffer_name(&streams->at[streams->count - 1]);
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, count, reporter->db->ticks, &table));
	td_vec_each(stream, streams) {
		if (!stream->events.count)
			continue;
		struct td_last_event last = last_event(&stream->events);
		TD_TRY(find_running(reporter, stream->row.cpu, &last));
		int64_t end = td_min(stream->buffer->last_ts, window_end(reporter));
		const struct td_value row[] = {
			td_integer(stream->row.cpu), td_integer_if_known(last.pid),
			td_text(last.comm),	     td_text(last.name),
			td_integer(last.ts),	     td_integer(td_time_sub(end, last.ts)),
			td_text(buffer_name(stream))
		};
		TD_TRY(td_table_add_row(table, row, count));
	}
	if (streams->count > CPUS_IN_SUMMARY)
		td_document_add(
			reporter->document,
			(struct td_block){ TD_BLOCK_TEXT, .audience = TD_FOR_SUMMARY, .summary = 1,
					   .text = "These are the first CPUs; --format text has all." });
	td_scoped(buf) struct td_buf sql = { 0 };
	td_last_event_sql(window_end(reporter), &sql);
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_TABLE, .key = "cpus", .table = td_take(table),
					   .title = "Who had each CPU after its last event",
					   .command = td_report_sql_command(reporter, td_buf_text(&sql)),
					   .summary = CPUS_IN_SUMMARY });
	return NULL;
}

static struct td_error *add_events(struct td_reporter *reporter, const struct stream *stream)
{
	static const struct td_column columns[] = {
		{ "ts", TD_COLUMN_TIME }, { "pid" }, { "comm" }, { "name" }, { "fields" }
	};
	struct td_document *document = reporter->document;
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->db->ticks, &table));
	td_vec_each(event, &stream->events)
		TD_TRY(td_table_add_row(table, TD_ROW(td_integer(event->ts), td_integer_if_known(event->pid),
						      td_text(event->comm), td_text(event->name),
						      td_text(event->fields))));
	const char *key = td_document_string(document, "buffer%" PRId64 "_cpu%" PRId64, stream->row.buffer_id,
					     stream->row.cpu);
	const char *title =
		td_document_string(document, "The last events of CPU %" PRId64 "%s%s", stream->row.cpu,
				   *buffer_name(stream) ? " in " : "", buffer_name(stream));
	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, key, title, .table = td_take(table),
						     .command = td_report_sql_command(
							     reporter, td_buf_text(&stream->sql)),
						     .collapsed = true });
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
	size_t events = 0;
	TD_TRY(read_streams(reporter, &streams, &events));
	if (!events) {
		td_report_say(reporter, "No event of a known CPU is selected.");
		return NULL;
	}
	TD_TRY(add_timeline(reporter));
	TD_TRY(add_overview(reporter, &streams));
	td_vec_each(stream, &streams)
		TD_TRY(stream->events.count ? add_events(reporter, stream) : NULL);
	return NULL;
}
