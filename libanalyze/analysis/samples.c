/* A kind's samples from its table, in one scan. SQLite hands rows to an aggregate faster than it steps them.
 */
#include "analysis/sample_feed.h"

#define SCAN_FUNCTION "td_scan_samples"
/* A call that ends its thread never returns, so it is no delay. Unlike a WHERE, this costs the others
 * nothing. */
#define DUR_UNLESS(is_last_call) "ifnull(dur, iif(" is_last_call ", 'no sample', NULL))"
#define SYSCALL_DUR DUR_UNLESS("name IN ('exit', 'exit_group')")
#define FUNCTION_DUR \
	DUR_UNLESS("quality != 'cut' AND utid IN (SELECT utid FROM thread WHERE end_ts NOT NULL)")

enum field {
	TS,
	DUR,
	SELF_DUR,
	UTID,
	CPU,
	PRIORITY,
	KERNEL_STACK,
	USER_STACK,
	BUFFER,
	NAME,
	QUALITY,
	FIELD_COUNT,
};

struct source {
	const char *table;
	const char *fields[FIELD_COUNT]; // SQL; NULL for what the source lacks, or nobody wants
	struct td_buf where; // " AND ..."
	struct td_buf event_table;
};

struct scan {
	struct td_feed *feed;
	int argument[FIELD_COUNT]; // 0 for a field that is not read
	struct td_error *error;
};

static void free_source(struct source *source)
{
	td_buf_free(&source->where);
	td_buf_free(&source->event_table);
}
#define td_drop_source free_source

#define DERIVED                                                                             \
	[TS] = "ts", [DUR] = "dur", [UTID] = "utid", [CPU] = "cpu", [BUFFER] = "buffer_id", \
	[QUALITY] = "quality"

static void describe_waits(const struct td_latency_query *query, struct source *source)
{
	*source = (struct source){ "sched_wait", { DERIVED, [PRIORITY] = "priority", [NAME] = "kind" } };
	if (query->kind->source == TD_FROM_TIMER_WAITS) {
		source->fields[TS] = "expiry_ts";
		source->fields[DUR] = "ts - expiry_ts + dur";
	} else if (query->start == TD_START_WAKING) {
		source->fields[QUALITY] = "iif(kind = 'wakeup' AND waking_ts IS NULL, 'cut', quality)";
	} else if (query->start == TD_START_WAKEUP) {
		source->fields[TS] = "iif(kind = 'wakeup' AND wakeup_ts > ts, wakeup_ts, ts)";
		source->fields[DUR] = "iif(kind = 'wakeup' AND wakeup_ts > ts, ts - wakeup_ts + dur, dur)";
		source->fields[QUALITY] = "iif(kind = 'wakeup' AND wakeup_ts IS NULL, 'cut', quality)";
	}
}

/* A tracer's own measurement, which ends at its event. @source gets no table if the trace has no such event.
 */
static struct td_error *describe_measurement(struct td_feed *feed, const char *event, const char *start,
					     const char *dur, struct source *source)
{
	TD_TRY(td_db_event_table(feed->db, event, &source->event_table));
	if (!source->event_table.size)
		return NULL;
	source->table = source->event_table.data;
	source->fields[TS] = feed->db->ticks ? "ts" : start;
	source->fields[DUR] = dur;
	source->fields[UTID] = "common_utid";
	source->fields[CPU] = "common_cpu";
	source->fields[BUFFER] = "buffer_id";
	int64_t buffer_id;
	TD_TRY(td_feed_pick_buffer(feed, source->table, TD_UNKNOWN, &buffer_id));
	td_sql_append(&source->where, " AND buffer_id = %lld", buffer_id);
	return NULL;
}

static struct td_error *describe_noise(struct td_feed *feed, struct source *source)
{
	source->fields[NAME] = "'noise'";
	TD_TRY(describe_measurement(feed, "sample_threshold", "ts - duration", "duration", source));
	if (source->table)
		return NULL;
	source->fields[NAME] = "'longest in period'";
	// The tracer sums up a period in microseconds.
	return describe_measurement(feed, "osnoise", "ts - 1000 * max_sample", "1000 * max_sample", source);
}

static struct td_error *describe(struct td_feed *feed, struct source *source)
{
	const struct td_latency_query *query = feed->query;
	switch (query->kind->source) {
	case TD_FROM_STATES:
		*source = (struct source){
			"thread_state",
			{ DERIVED, [NAME] = "blocked_function", [KERNEL_STACK] = "kernel_stack_id",
			  [USER_STACK] = "user_stack_id" }
		};
		return NULL;
	case TD_FROM_SLICES:
		*source = (struct source){ "sched_slice",
					   { DERIVED, [PRIORITY] = "priority", [NAME] = "end_state" } };
		return NULL;
	case TD_FROM_SPANS:
		*source = (struct source){
			"span", { DERIVED, [NAME] = "name", [SELF_DUR] = query->self ? "self_dur" : NULL }
		};
		if (!strcmp(query->kind->name, "syscall"))
			source->fields[DUR] = SYSCALL_DUR;
		else if (!strcmp(query->kind->name, "function"))
			source->fields[DUR] = FUNCTION_DUR;
		td_sql_append(&source->where, " AND kind = %Q", query->kind->name);
		return NULL;
	case TD_FROM_TIMERLAT:
		source->fields[NAME] =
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
static void narrow(const struct td_feed *feed, struct source *source)
{
	const struct td_latency_query *query = feed->query;
	if (query->kind->condition)
		td_sql_append(&source->where, " AND %s", query->kind->condition);
	struct td_scope_columns columns = { source->fields[TS], "dur", .cpu = source->fields[CPU],
					    .buffer_id = "buffer_id" };
	if (!source->fields[QUALITY] ||
	    strcmp(columns.ts, "ts") != 0) // only a derived table's key can be sought
		columns.ts = columns.dur = NULL;
	td_scope_where(feed->scope, &columns, &source->where);
	if (feed->scope->pids.count) {
		td_sql_append(&source->where, " AND %s IN (SELECT utid FROM thread WHERE 1",
			      source->fields[UTID]);
		td_scope_where(feed->scope, &(struct td_scope_columns){ .pid = "pid" }, &source->where);
		td_buf_putc(&source->where, ')');
	}

	if (query->unwanted & TD_BY_CPU && !feed->scope->cpus.count)
		source->fields[CPU] = NULL;
	if (query->unwanted & TD_BY_NAME && !query->name)
		source->fields[NAME] = NULL;
	if (query->unwanted & TD_BY_PRIORITY)
		source->fields[PRIORITY] = NULL;
	if (query->unwanted & TD_BY_STACK)
		source->fields[KERNEL_STACK] = source->fields[USER_STACK] = NULL;
	if (feed->only_buffer_id != TD_UNKNOWN)
		source->fields[BUFFER] = NULL;
}

static inline int64_t read_integer(const struct scan *scan, sqlite3_value **arguments, enum field field)
{
	if (!scan->argument[field])
		return TD_UNKNOWN;
	sqlite3_value *value = arguments[scan->argument[field]];
	int64_t integer = sqlite3_value_int64(value);
	return integer || sqlite3_value_type(value) != SQLITE_NULL ? integer : TD_UNKNOWN;
}

static inline struct td_error *read_name(const struct scan *scan, sqlite3_value **arguments,
					 const char **name)
{
	sqlite3_value *value = arguments[scan->argument[NAME]];
	const unsigned char *bytes = scan->argument[NAME] ? sqlite3_value_text(value) : NULL;
	if (!bytes)
		return NULL;
	const struct td_string *string =
		td_strings_add(&scan->feed->texts, bytes, sqlite3_value_bytes(value));
	if (!string)
		return td_error_nomem();
	*name = string->text;
	return NULL;
}

static enum td_sample_quality read_quality(const struct scan *scan, sqlite3_value **arguments)
{
	const unsigned char *word =
		scan->argument[QUALITY] ? sqlite3_value_text(arguments[scan->argument[QUALITY]]) : NULL;
	if (!word || *word == 'e')
		return TD_SAMPLE_EXACT;
	return *word == 'i' ? TD_SAMPLE_INFERRED : TD_SAMPLE_CUT;
}

static struct td_error *take_row(const struct scan *scan, sqlite3_value **arguments)
{
	struct td_sample sample = {
		.ts = read_integer(scan, arguments, TS),
		.dur = read_integer(scan, arguments, DUR),
		.utid = read_integer(scan, arguments, UTID),
		.cpu = read_integer(scan, arguments, CPU),
		.priority = read_integer(scan, arguments, PRIORITY),
		.kernel_stack_id = read_integer(scan, arguments, KERNEL_STACK),
		.user_stack_id = read_integer(scan, arguments, USER_STACK),
		.buffer_id = scan->argument[BUFFER] ? read_integer(scan, arguments, BUFFER)
						    : scan->feed->only_buffer_id,
		.quality = read_quality(scan, arguments),
	};
	if (!sample.dur && sqlite3_value_type(arguments[scan->argument[DUR]]) == SQLITE_TEXT)
		return NULL;
	TD_TRY(read_name(scan, arguments, &sample.name));
	int64_t self_dur = read_integer(scan, arguments, SELF_DUR);
	if (scan->argument[SELF_DUR] && self_dur == TD_UNKNOWN && sample.dur != TD_UNKNOWN)
		sample.quality = TD_SAMPLE_CUT;
	return td_feed_sample(scan->feed, &sample, self_dur);
}

static void scan_step(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	struct scan **kept = sqlite3_aggregate_context(call, sizeof(struct scan *));
	if (kept && !*kept && count)
		*kept = sqlite3_value_pointer(arguments[0], SCAN_FUNCTION);
	struct scan *scan = kept ? *kept : NULL;
	if (scan)
		scan->error = take_row(scan, arguments);
	if (!scan || scan->error)
		sqlite3_result_error(call, SCAN_FUNCTION "() is for the library's own use", -1);
}

static void scan_final(sqlite3_context *call)
{
	sqlite3_result_null(call);
}

/* SQLite refuses to define a function again while a statement runs, as one does in a nested visit. */
static struct td_error *define_function(sqlite3 *sqlite)
{
	td_scoped(stmt) sqlite3_stmt *probe = NULL;
	if (sqlite3_prepare_v2(sqlite, "SELECT " SCAN_FUNCTION "()", -1, &probe, NULL) == SQLITE_OK)
		return NULL;
	if (sqlite3_create_function(sqlite, SCAN_FUNCTION, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, NULL,
				    scan_step, scan_final))
		return td_error_sqlite(sqlite);
	return NULL;
}

static struct td_error *scan_source(struct td_feed *feed, const struct source *source)
{
	struct scan scan = { .feed = feed };
	td_scoped(buf) struct td_buf arguments = { 0 };
	int count = 0;
	for (enum field field = 0; field < FIELD_COUNT; field++) {
		if (source->fields[field]) {
			scan.argument[field] = ++count;
			td_buf_printf(&arguments, ", %s", source->fields[field]);
		}
	}
	TD_TRY(td_buf_check(&arguments));
	TD_TRY(td_buf_check(&source->where));

	sqlite3 *sqlite = feed->db->sqlite;
	td_scoped(stmt) sqlite3_stmt *stmt = NULL;
	TD_TRY(define_function(sqlite));
	TD_TRY(td_sql_prepare(sqlite, &stmt, "SELECT " SCAN_FUNCTION "(?%s) FROM \"%w\" WHERE 1%s",
			      td_buf_text(&arguments), source->table, td_buf_text(&source->where)));
	if (sqlite3_bind_pointer(stmt, 1, &scan, SCAN_FUNCTION, NULL) || sqlite3_step(stmt) != SQLITE_ROW)
		return scan.error ? scan.error : td_error_sqlite(sqlite);
	return NULL;
}

struct td_error *td_samples_visit(struct td_db *db, const struct td_latency_query *query,
				  td_sample_visitor *visit, void *context)
{
	static const struct td_scope everything = { .from = INT64_MIN,
						    .to = INT64_MAX,
						    .buffer_id = TD_UNKNOWN };
	td_scoped(feed) struct td_feed feed = { db, query, query->scope ? query->scope : &everything, visit,
						context };
	TD_TRY(td_feed_load(&feed));
	if (query->kind->source == TD_FROM_PAIR)
		return td_feed_pairs(&feed);

	td_scoped(source) struct source source = { 0 };
	TD_TRY(describe(&feed, &source));
	if (!source.table)
		return NULL;
	narrow(&feed, &source);
	return scan_source(&feed, &source);
}
