#include "analysis/latency/sample_source.h"

/* A call that ends its thread never returns, so it is no delay. Unlike a WHERE, this costs the others
 * nothing. */
#define DUR_UNLESS(is_last_call) "ifnull(dur, iif(" is_last_call ", 'no sample', NULL))"
#define SYSCALL_DUR DUR_UNLESS("name IN ('exit', 'exit_group')")
#define FUNCTION_DUR \
	DUR_UNLESS("quality != 'cut' AND utid IN (SELECT utid FROM thread WHERE end_ts NOT NULL)")

#define DERIVED                                                                                             \
	[TD_SAMPLE_TS] = "ts", [TD_SAMPLE_DUR] = "dur", [TD_SAMPLE_UTID] = "utid", [TD_SAMPLE_CPU] = "cpu", \
	[TD_SAMPLE_BUFFER] = "buffer_id", [TD_SAMPLE_QUALITY] = "quality"

static void describe_waits(const struct td_latency_query *query, struct td_sample_source *source)
{
	*source = (struct td_sample_source){
		"sched_wait", { DERIVED, [TD_SAMPLE_PRIORITY] = "priority", [TD_SAMPLE_NAME] = "kind" }
	};
	if (query->kind->source == TD_FROM_TIMER_WAITS) {
		source->fields[TD_SAMPLE_TS] = "expiry_ts";
		source->fields[TD_SAMPLE_DUR] = "ts - expiry_ts + dur";
	} else if (query->start == TD_START_WAKING) {
		source->fields[TD_SAMPLE_QUALITY] =
			"iif(kind = 'wakeup' AND waking_ts IS NULL, 'cut', quality)";
	} else if (query->start == TD_START_WAKEUP) {
		source->fields[TD_SAMPLE_TS] = "iif(kind = 'wakeup' AND wakeup_ts > ts, wakeup_ts, ts)";
		source->fields[TD_SAMPLE_DUR] =
			"iif(kind = 'wakeup' AND wakeup_ts > ts, ts - wakeup_ts + dur, dur)";
		source->fields[TD_SAMPLE_QUALITY] =
			"iif(kind = 'wakeup' AND wakeup_ts IS NULL, 'cut', quality)";
	}
}

/* A tracer's own measurement, which ends at its event. @source gets no table if the trace has no such event.
 */
static struct td_error *describe_measurement(struct td_feed *feed, const char *event, const char *start,
					     const char *dur, struct td_sample_source *source)
{
	TD_TRY(td_db_event_table(feed->db, event, &source->event_table));
	if (!source->event_table.size)
		return NULL;
	source->table = source->event_table.data;
	source->fields[TD_SAMPLE_TS] = feed->db->ticks ? "ts" : start;
	source->fields[TD_SAMPLE_DUR] = dur;
	source->fields[TD_SAMPLE_UTID] = "common_utid";
	source->fields[TD_SAMPLE_CPU] = "common_cpu";
	source->fields[TD_SAMPLE_BUFFER] = "buffer_id";
	int64_t buffer_id;
	TD_TRY(td_feed_pick_buffer(feed, source->table, TD_UNKNOWN, &buffer_id));
	td_sql_append(&source->where, " AND buffer_id = %lld", buffer_id);
	return NULL;
}

static struct td_error *describe_noise(struct td_feed *feed, struct td_sample_source *source)
{
	source->fields[TD_SAMPLE_NAME] = "'noise'";
	TD_TRY(describe_measurement(feed, "sample_threshold", "ts - duration", "duration", source));
	if (source->table)
		return NULL;
	source->fields[TD_SAMPLE_NAME] = "'longest in period'";
	// The tracer sums up a period in microseconds.
	return describe_measurement(feed, "osnoise", "ts - 1000 * max_sample", "1000 * max_sample", source);
}

static struct td_error *describe(struct td_feed *feed, struct td_sample_source *source)
{
	const struct td_latency_query *query = feed->query;
	switch (query->kind->source) {
	case TD_FROM_STATES:
		*source = (struct td_sample_source){ "thread_state",
						     { DERIVED, [TD_SAMPLE_NAME] = "blocked_function",
						       [TD_SAMPLE_KERNEL_STACK] = "kernel_stack_id",
						       [TD_SAMPLE_USER_STACK] = "user_stack_id" } };
		return NULL;
	case TD_FROM_SLICES:
		*source = (struct td_sample_source){
			"sched_slice",
			{ DERIVED, [TD_SAMPLE_PRIORITY] = "priority", [TD_SAMPLE_NAME] = "end_state" }
		};
		return NULL;
	case TD_FROM_SPANS:
		*source = (struct td_sample_source){ "span",
						     { DERIVED, [TD_SAMPLE_NAME] = "name",
						       [TD_SAMPLE_SELF_DUR] =
							       query->self ? "self_dur" : NULL } };
		if (!strcmp(query->kind->name, "syscall"))
			source->fields[TD_SAMPLE_DUR] = SYSCALL_DUR;
		else if (!strcmp(query->kind->name, "function"))
			source->fields[TD_SAMPLE_DUR] = FUNCTION_DUR;
		td_sql_append(&source->where, " AND kind = %Q", query->kind->name);
		return NULL;
	case TD_FROM_TIMERLAT:
		source->fields[TD_SAMPLE_NAME] =
			"CASE context WHEN 0 THEN 'irq' WHEN 1 THEN 'thread' WHEN 2 THEN 'user' ELSE context END";
		return describe_measurement(feed, "timerlat", "ts - timer_latency", "timer_latency", source);
	case TD_FROM_OSNOISE:
		return describe_noise(feed, source);
	default:
		describe_waits(query, source);
		return NULL;
	}
}

/* The feed selects exactly. SQL gets the parts that spare it rows, and the fields that nobody wants are
 * dropped. */
static void narrow(const struct td_feed *feed, struct td_sample_source *source)
{
	const struct td_latency_query *query = feed->query;
	if (query->kind->condition)
		td_sql_append(&source->where, " AND %s", query->kind->condition);
	struct td_scope_columns columns = { source->fields[TD_SAMPLE_TS], "dur",
					    .cpu = source->fields[TD_SAMPLE_CPU], .buffer_id = "buffer_id" };
	if (!source->fields[TD_SAMPLE_QUALITY] ||
	    strcmp(columns.ts, "ts") != 0) // only a derived table's key can be sought
		columns.ts = columns.dur = NULL;
	td_scope_where(feed->scope, &columns, &source->where);
	if (feed->scope->pids.count) {
		td_sql_append(&source->where, " AND %s IN (SELECT utid FROM thread WHERE 1",
			      source->fields[TD_SAMPLE_UTID]);
		td_scope_where(feed->scope, &(struct td_scope_columns){ .pid = "pid" }, &source->where);
		td_buf_putc(&source->where, ')');
	}

	if (query->unwanted & TD_BY_CPU && !feed->scope->cpus.count)
		source->fields[TD_SAMPLE_CPU] = NULL;
	if (query->unwanted & TD_BY_NAME && !query->name)
		source->fields[TD_SAMPLE_NAME] = NULL;
	if (query->unwanted & TD_BY_PRIORITY)
		source->fields[TD_SAMPLE_PRIORITY] = NULL;
	if (query->unwanted & TD_BY_STACK)
		source->fields[TD_SAMPLE_KERNEL_STACK] = source->fields[TD_SAMPLE_USER_STACK] = NULL;
	if (feed->only_buffer_id != TD_UNKNOWN)
		source->fields[TD_SAMPLE_BUFFER] = NULL;
}

struct td_error *td_sample_source_find(struct td_feed *feed, struct td_sample_source *source)
{
	TD_TRY(describe(feed, source));
	if (source->table)
		narrow(feed, source);
	return NULL;
}

void td_sample_source_free(struct td_sample_source *source)
{
	td_buf_free(&source->where);
	td_buf_free(&source->event_table);
}
