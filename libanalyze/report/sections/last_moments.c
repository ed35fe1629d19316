/* What each CPU was doing when the trace ended, which is what a flight recorder is stopped for. */
#include "model/last_events.h"
#include "model/scheduling.h"
#include "print/fields_text.h"
#include "report/timeline.h"

#include <inttypes.h>

enum {
	EVENTS_PER_CPU = 10,
	MOST_EVENTS = 600, // of all CPUs together
	FIELDS_LENGTH = 200,
	TIMELINE_DIVISOR = 50,
	LONGEST_TIMELINE = 50000000,
	CPUS_IN_SUMMARY = 4,
};

static int64_t window_end(const struct td_reporter *reporter)
{
	return td_min(reporter->scope.to, reporter->db->last_ts);
}

static struct td_error *list_streams(struct td_reporter *reporter, td_stream_ends *streams)
{
	const struct td_scope *scope = &reporter->scope;
	struct td_model *model = reporter->history->model;
	td_vec_each(row, &model->cpus) {
		struct td_stream_end stream = { *row };
		stream.row.first_ts = td_max(row->first_ts, scope->from);
		stream.row.last_ts = td_min(row->last_ts, window_end(reporter));
		if (row->events > 0 && td_model_buffer(model, row->buffer_id) &&
		    td_ranges_hold(&scope->cpus, row->cpu) &&
		    (scope->buffer_id == TD_UNKNOWN || scope->buffer_id == row->buffer_id))
			TD_TRY(td_vec_push(streams, stream));
	}
	return NULL;
}

static const struct td_buffer_row *buffer_of(const struct td_reporter *reporter,
					     const struct td_stream_end *stream)
{
	return td_model_buffer(reporter->history->model, stream->row.buffer_id);
}

static const char *buffer_name(const struct td_reporter *reporter, const struct td_stream_end *stream)
{
	return buffer_of(reporter, stream)->name ?: "";
}

static bool is_named(const struct td_stored_event *event, const char *name)
{
	return strcmp(event->type->kernel.name, name) == 0;
}

/** A stack belongs to the event before it. */
static struct td_stored_event last_event(const struct td_stream_end *stream)
{
	const struct td_stored_event *event = &stream->events.at[stream->events.count - 1];
	while (event > stream->events.at &&
	       (is_named(event, "kernel_stack") || is_named(event, "user_stack")))
		event--;
	return *event;
}

/** Put in @last who has the CPU after it: a sched_switch is recorded by the thread that leaves. */
static struct td_error *find_running(struct td_reporter *reporter, int64_t cpu, struct td_stored_event *last)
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

static struct td_error *add_overview(struct td_reporter *reporter, const td_stream_ends *streams)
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
	size_t count = td_countof(columns) - !*buffer_name(reporter, &streams->at[streams->count - 1]);
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, count, reporter->db->ticks, &table));
	td_vec_each(stream, streams) {
		if (!stream->events.count)
			continue;
		struct td_stored_event last = last_event(stream);
		TD_TRY(find_running(reporter, stream->row.cpu, &last));
		int64_t end = td_min(buffer_of(reporter, stream)->last_ts, window_end(reporter));
		const struct td_value row[] = { td_integer(stream->row.cpu),
						td_integer_if_known(last.pid),
						td_text(last.comm),
						td_text(last.type->kernel.name),
						td_integer(last.ts),
						td_integer(td_time_sub(end, last.ts)),
						td_text(buffer_name(reporter, stream)) };
		TD_TRY(td_table_add_row(table, row, count));
	}
	if (streams->count > CPUS_IN_SUMMARY)
		td_report_say_in_summary(reporter, "These are the first CPUs; --format text has all.");
	td_scoped(buf) struct td_buf sql = { 0 };
	td_last_event_sql(window_end(reporter), &sql);
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_TABLE, .key = "cpus", .table = td_take(table),
					   .title = "Who had each CPU after its last event",
					   .command = td_report_sql_command(reporter, td_buf_text(&sql)),
					   .summary = CPUS_IN_SUMMARY });
	return NULL;
}

static struct td_error *add_events(struct td_reporter *reporter, const struct td_stream_end *stream)
{
	static const struct td_column columns[] = {
		{ "ts", TD_COLUMN_TIME }, { "pid" }, { "comm" }, { "name" }, { "fields" }
	};
	struct td_document *document = reporter->document;
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->db->ticks, &table));
	td_vec_each(event, &stream->events) {
		td_scoped(buf) struct td_buf fields = { 0 };
		td_put_fields(&fields, event);
		size_t size = td_min(fields.size, FIELDS_LENGTH);
		while (size && (td_buf_text(&fields)[size] & 0xc0) == 0x80) // not within a character
			size--;
		TD_TRY(td_table_add_row(table, TD_ROW(td_integer(event->ts), td_integer_if_known(event->pid),
						      td_text(event->comm), td_text(event->type->kernel.name),
						      td_sized_text(td_buf_text(&fields), size))));
	}
	bool ticks = buffer_of(reporter, stream)->ticks;
	struct td_short_text from = td_time_text(stream->events.at[0].ts, ticks);
	struct td_short_text to = td_time_text(stream->events.at[stream->events.count - 1].ts, ticks);
	const struct td_selection these = { from.text, to.text,
					    .cpus = td_document_string(document, "%" PRId64, stream->row.cpu),
					    .buffer = reporter->history->model->buffers.count == 1 ? NULL
						      : stream->row.buffer_id ? buffer_name(reporter, stream)
									      : "top" };
	const char *key = td_document_string(document, "buffer%" PRId64 "_cpu%" PRId64, stream->row.buffer_id,
					     stream->row.cpu);
	const char *title = td_document_string(document, "The last events of CPU %" PRId64 "%s%s",
					       stream->row.cpu, *buffer_name(reporter, stream) ? " in " : "",
					       buffer_name(reporter, stream));
	td_document_add(document,
			(struct td_block){ TD_BLOCK_TABLE, key, title, .table = td_take(table),
					   .command = td_report_command(document, "tdshow",
									reporter->db->name, NULL, &these),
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
	td_scoped(stored_types) struct td_stored_types types = { 0 };
	td_scoped(stream_ends) td_stream_ends streams = { 0 };
	td_scoped(arena) struct td_arena values = { 0 };
	TD_TRY(td_stored_types_read(reporter->db, &types) ?: list_streams(reporter, &streams));
	size_t wanted = td_max(td_min(MOST_EVENTS / td_max(streams.count, 1), EVENTS_PER_CPU), 1), events = 0;
	TD_TRY(td_read_last_events(&types, &streams, wanted, &values));
	td_vec_each(stream, &streams)
		events += stream->events.count;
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
