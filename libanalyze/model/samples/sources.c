/* The kinds whose samples are rows of one table: which table, and the SQL for each field. */
#include "model/samples/sources.h"

#include "base/times.h"
#include "model/samples/slices.h"
#include "model/spans.h"

#define DERIVED                                                                                             \
	[TD_SAMPLE_TS] = "ts", [TD_SAMPLE_DUR] = "dur", [TD_SAMPLE_UTID] = "utid", [TD_SAMPLE_CPU] = "cpu", \
	[TD_SAMPLE_BUFFER] = "buffer_id", [TD_SAMPLE_QUALITY] = "quality"
#define WAITS DERIVED, [TD_SAMPLE_PRIORITY] = "priority", [TD_SAMPLE_NAME] = "kind"

/* The feed selects exactly. SQL gets the parts that spare it rows. */
static void narrow(const struct td_feed *feed, struct td_sample_table *table)
{
	const char **fields = table->fields;
	struct td_scope_columns columns = { .buffer_id = "buffer_id" };
	if (!feed->query->callers) // one may have begun on another CPU
		columns.cpu = fields[TD_SAMPLE_CPU];
	if (fields[TD_SAMPLE_QUALITY] && !strcmp(fields[TD_SAMPLE_TS], "ts")) { // a derived table's key
		columns.ts = "ts";
		columns.dur = "dur";
	}
	td_scope_where(feed->scope, &columns, &table->where);
	if (!feed->scope->pids.count)
		return;
	td_sql_append(&table->where, " AND %s IN (SELECT utid FROM thread WHERE 1", fields[TD_SAMPLE_UTID]);
	td_scope_where(feed->scope, &(struct td_scope_columns){ .pid = "pid" }, &table->where);
	td_buf_putc(&table->where, ')');
}

static void drop_unwanted(const struct td_feed *feed, const char **fields)
{
	const struct td_latency_query *query = feed->query;
	if (query->unwanted & TD_BY_CPU && !feed->scope->cpus.count)
		fields[TD_SAMPLE_CPU] = NULL;
	if (query->unwanted & TD_BY_NAME && !query->name && !query->callers)
		fields[TD_SAMPLE_NAME] = NULL;
	if (query->unwanted & TD_BY_PRIORITY && !query->priorities)
		fields[TD_SAMPLE_PRIORITY] = NULL;
	if (query->unwanted & TD_BY_STACK)
		fields[TD_SAMPLE_KERNEL_STACK] = fields[TD_SAMPLE_USER_STACK] = NULL;
	if (feed->only_buffer_id != TD_UNKNOWN)
		fields[TD_SAMPLE_BUFFER] = NULL;
}

static struct td_error *read_table(struct td_feed *feed, struct td_sample_table *table)
{
	if (feed->query->kind->condition)
		td_sql_append(&table->where, " AND %s", feed->query->kind->condition);
	narrow(feed, table);
	drop_unwanted(feed, table->fields);
	return td_feed_table(feed, table);
}

/* A database of an earlier release lacks some. The kind's advice says so. */
static struct td_error *read_table_if_there(struct td_feed *feed, struct td_sample_table *table)
{
	bool found;
	TD_TRY(td_model_has_table(feed->model, table->name, &found));
	return found ? read_table(feed, table) : NULL;
}

static struct td_error *read_waits(struct td_feed *feed, struct td_sample_table *table)
{
	td_error_free(td_sql_integer(feed->db->sqlite, &table->rows, // without statistics, it is read whole
				     "SELECT stat FROM sqlite_stat1 WHERE tbl = 'sched_wait'"));
	return read_table(feed, table);
}

struct td_error *td_feed_waits(struct td_feed *feed)
{
	td_scoped(sample_table) struct td_sample_table table = { "sched_wait", { WAITS } };
	const char **fields = table.fields;
	if (feed->query->start == TD_START_WAKING) {
		fields[TD_SAMPLE_QUALITY] = "iif(kind = 'wakeup' AND waking_ts IS NULL, 'cut', quality)";
	} else if (feed->query->start == TD_START_WAKEUP) {
		fields[TD_SAMPLE_TS] = "iif(kind = 'wakeup' AND wakeup_ts > ts, wakeup_ts, ts)";
		fields[TD_SAMPLE_DUR] = "iif(kind = 'wakeup' AND wakeup_ts > ts, ts - wakeup_ts + dur, dur)";
		fields[TD_SAMPLE_QUALITY] = "iif(kind = 'wakeup' AND wakeup_ts IS NULL, 'cut', quality)";
	}
	return read_waits(feed, &table);
}

const struct td_latency_kind td_unfinished_preemptions = { "preempt", .read = td_feed_waits,
							   .condition = "dur IS NULL AND kind = 'preempt'",
							   .traits = TD_KIND_WAIT | TD_KIND_OF_SCHEDULER };

/* Some timers come due with no wait to show for it: the thread had not left its CPU yet, or was frozen. */
struct td_error *td_feed_timer_wakeups(struct td_feed *feed)
{
	td_scoped(sample_table) struct td_sample_table waits = { "sched_wait", { WAITS } };
	waits.fields[TD_SAMPLE_TS] = "expiry_ts";
	waits.fields[TD_SAMPLE_DUR] = "ts - expiry_ts + dur";
	td_buf_puts(&waits.where, " AND expiry_ts IS NOT NULL");
	TD_TRY(read_waits(feed, &waits));

	td_scoped(sample_table) struct td_sample_table others = { "td_timer_sleep", { WAITS } };
	others.fields[TD_SAMPLE_TS] = "due_ts";
	others.fields[TD_SAMPLE_DUR] = "run_ts - due_ts";
	others.fields[TD_SAMPLE_NAME] = "'wakeup'";
	td_buf_puts(&others.where, " AND NOT waited AND ifnull(run_ts, fired_ts) >= due_ts");
	return read_table_if_there(feed, &others);
}

struct td_error *td_feed_states(struct td_feed *feed)
{
	td_scoped(sample_table) struct td_sample_table table = {
		"thread_state",
		{ DERIVED, [TD_SAMPLE_NAME] = "blocked_function",
		  [TD_SAMPLE_KERNEL_STACK] = "kernel_stack_id", [TD_SAMPLE_USER_STACK] = "user_stack_id" }
	};
	return read_table(feed, &table);
}

struct td_error *td_feed_stops(struct td_feed *feed)
{
	td_scoped(sample_table) struct td_sample_table table = { "td_stop",
								 { DERIVED, [TD_SAMPLE_NAME] = "reason" } };
	table.fields[TD_SAMPLE_CPU] =
		"(SELECT cpu FROM thread_state AS state"
		" WHERE (state.utid, state.ts, state.id) = (td_stop.utid, td_stop.ts, td_stop.id))";
	return read_table_if_there(feed, &table);
}

struct td_error *td_feed_slices(struct td_feed *feed)
{
	td_scoped(sample_table) struct td_sample_table table = {
		"sched_slice", { DERIVED, [TD_SAMPLE_PRIORITY] = "priority", [TD_SAMPLE_NAME] = "end_state" }
	};
	return read_table(feed, &table);
}

struct call {
	const char *name;
	int64_t end;
};

struct calls {
	struct td_feed *feed;
	struct td_strings places; // of a thread and a depth
	TD_VEC(struct call) latest; // by the id of its place
};

static void td_drop_calls(struct calls *calls)
{
	td_strings_free(&calls->places);
	td_vec_free(&calls->latest);
}

/* Spans come by start, outer first. So a span's caller is its thread's latest one that is a level further
 * out.
 */
static struct td_error *find_caller(struct calls *calls, struct td_sample_row *row)
{
	struct td_sample *sample = &row->sample;
	int64_t place[] = { sample->utid, td_time_sub(row->depth, 1) };
	const struct td_string *outer = td_strings_find(&calls->places, place, sizeof(place));
	if (outer && calls->latest.at[outer->id].end >= sample->ts)
		sample->caller = calls->latest.at[outer->id].name;

	place[1] = row->depth;
	const struct td_string *own = td_strings_add(&calls->places, place, sizeof(place));
	TD_TRY(own ? td_vec_extend(&calls->latest, (size_t)own->id + 1) : td_error_nomem());
	int64_t end = sample->dur == TD_UNKNOWN ? INT64_MAX : td_time_add(sample->ts, sample->dur);
	calls->latest.at[own->id] = (struct call){ sample->name, end };
	return NULL;
}

static struct td_error *take_marker(void *context, struct td_sample_row *row)
{
	struct calls *calls = context;
	if (calls->feed->query->callers)
		TD_TRY(find_caller(calls, row));
	return td_feed_sample(calls->feed, &row->sample, row->self_dur);
}

/* The functions that end a thread never return, so they are no delay. They are callers all the same. */
static struct td_error *take_function(void *context, struct td_sample_row *row)
{
	struct calls *calls = context;
	const struct td_sample *sample = &row->sample;
	if (sample->dur != TD_UNKNOWN || sample->quality == TD_CUT ||
	    td_feed_thread_end(calls->feed, sample->utid) == TD_UNKNOWN)
		return take_marker(calls, row);
	return calls->feed->query->callers ? find_caller(calls, row) : NULL;
}

struct td_error *td_feed_spans(struct td_feed *feed)
{
	const struct td_latency_query *query = feed->query;
	enum td_span_kind kind = td_span_kind_named(query->kind->name);
	struct td_span_summary summary;
	TD_TRY(td_model_span_summary(feed->model, kind, &summary));
	td_scoped(calls) struct calls calls = { feed };
	td_scoped(sample_table) struct td_sample_table table = {
		"span",
		{ DERIVED, [TD_SAMPLE_NAME] = "name", [TD_SAMPLE_SELF_DUR] = query->self ? "self_dur" : NULL,
		  [TD_SAMPLE_DEPTH] = query->callers ? "depth" : NULL },
		.rows = summary.count,
		.take = kind == TD_SPAN_FUNCTION ? take_function
			: query->callers	 ? take_marker
						 : NULL,
		.context = &calls,
	};
	td_sql_append(&table.where, " AND kind = %Q", query->kind->name);
	if (kind == TD_SPAN_SYSCALL) // these never return
		td_buf_puts(&table.where,
			    " AND (dur NOT NULL OR ifnull(name, '') NOT IN ('exit', 'exit_group'))");
	return read_table(feed, &table);
}

/* A tracer's own measurement, which ends at its event. */
struct measurement {
	const char *event, *start, *dur, *name;
};

static struct td_error *read_measurement(struct td_feed *feed, struct measurement measurement, bool *found)
{
	td_scoped(buf) struct td_buf name = { 0 };
	TD_TRY(td_db_event_table(feed->db, measurement.event, &name));
	*found = name.size;
	if (!*found)
		return NULL;
	td_scoped(sample_table) struct td_sample_table table = {
		name.data,
		{ [TD_SAMPLE_TS] = feed->db->ticks ? "ts" : measurement.start,
		  [TD_SAMPLE_DUR] = measurement.dur,
		  [TD_SAMPLE_NAME] = measurement.name,
		  [TD_SAMPLE_UTID] = "common_utid",
		  [TD_SAMPLE_CPU] = "common_cpu",
		  [TD_SAMPLE_BUFFER] = "buffer_id" }
	};
	int64_t buffer_id;
	TD_TRY(td_feed_pick_buffer(feed, table.name, TD_UNKNOWN, &buffer_id));
	td_sql_append(&table.where, " AND buffer_id = %lld", buffer_id);
	return read_table(feed, &table);
}

struct td_error *td_feed_timerlat(struct td_feed *feed)
{
	static const struct measurement latency = {
		"timerlat", "ts - timer_latency", "timer_latency",
		"CASE context WHEN 0 THEN 'irq' WHEN 1 THEN 'thread' WHEN 2 THEN 'user' ELSE context END"
	};
	bool found;
	return read_measurement(feed, latency, &found);
}

struct td_error *td_feed_osnoise(struct td_feed *feed)
{
	static const struct measurement each = { "sample_threshold", "ts - duration", "duration", "'noise'" };
	// The tracer sums up a period in microseconds.
	static const struct measurement longest = { "osnoise", "ts - 1000 * max_sample", "1000 * max_sample",
						    "'longest in period'" };
	bool found;
	TD_TRY(read_measurement(feed, each, &found));
	return found ? NULL : read_measurement(feed, longest, &found);
}
