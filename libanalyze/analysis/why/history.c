/* Opening a history: which clock scheduling is on, what was recorded, and what was lost. */
#include "analysis/why/history.h"

enum {
	SEARCH_EFFORT = 8, // a search costs about as much as reading this many rows
};

const char *const td_span_kind_names[TD_SPAN_KINDS] = {
	[TD_SPAN_NMI] = "nmi",	       [TD_SPAN_IRQ] = "irq",	      [TD_SPAN_SOFTIRQ] = "softirq",
	[TD_SPAN_TIMER] = "timer",     [TD_SPAN_SYSCALL] = "syscall", [TD_SPAN_LOCK] = "lock",
	[TD_SPAN_IRQSOFF] = "irqsoff",
};

static const char *const event_names[TD_HISTORY_EVENTS] = {
	[TD_EVENT_SWITCH] = "sched:sched_switch",
	[TD_EVENT_WAKEUP] = "sched:sched_wakeup",
	[TD_EVENT_MIGRATE] = "sched:sched_migrate_task",
	[TD_EVENT_BLOCK_COMPLETE] = "block:block_rq_complete",
	[TD_EVENT_TIMERLAT] = "timerlat",
	[TD_EVENT_THREAD_NOISE] = "thread_noise",
};

static struct td_error *keep(struct td_history *history, const char *text, const char **kept)
{
	const struct td_string *string = td_strings_add(&history->texts, text, strlen(text));
	if (!string)
		return td_error_nomem();
	*kept = string->text;
	return NULL;
}

struct td_error *td_history_text(struct td_history *history, sqlite3_stmt *row, int column, const char **text)
{
	*text = NULL;
	if (sqlite3_column_type(row, column) == SQLITE_NULL)
		return NULL;
	return keep(history, td_sql_column_text(row, column), text);
}

static struct td_error *find_tables(struct td_history *history)
{
	for (size_t event = 0; event < TD_HISTORY_EVENTS; event++) {
		td_scoped(buf) struct td_buf table = { 0 };
		TD_TRY(td_db_event_table(history->db, event_names[event], &table));
		if (table.size)
			TD_TRY(keep(history, table.data, &history->tables[event]));
	}
	for (size_t kind = 0; kind < TD_SPAN_KINDS; kind++)
		TD_TRY(td_sql_integer(history->db->sqlite, &history->longest_span[kind],
				      "SELECT max_dur FROM td_span_kind WHERE kind = %Q",
				      td_span_kind_names[kind]));
	int64_t wakings, wakeups;
	TD_TRY(td_db_event_count(history->db, "sched:sched_waking", &wakings));
	TD_TRY(td_db_event_count(history->db, event_names[TD_EVENT_WAKEUP], &wakeups));
	history->has_wakings = wakings > 0;
	history->has_wakeups = wakings > 0 || wakeups > 0;
	int64_t missing;
	TD_TRY(td_sql_integer(history->db->sqlite, &missing,
			      "SELECT value FROM stats WHERE name = 'missing_switch'"));
	history->misses_switches = missing > 0;
	return NULL;
}

static struct td_error *choose_buffer(struct td_history *history)
{
	sqlite3 *sqlite = history->db->sqlite;
	TD_TRY(td_sql_integer(sqlite, &history->buffer_id, "SELECT buffer_id FROM sched_slice LIMIT 1"));
	history->has_slices = history->buffer_id != TD_UNKNOWN;
	if (history->has_slices)
		return NULL;
	if (history->tables[TD_EVENT_TIMERLAT])
		return td_sql_integer(sqlite, &history->buffer_id, "SELECT buffer_id FROM \"%w\" LIMIT 1",
				      history->tables[TD_EVENT_TIMERLAT]);
	return td_sql_integer(
		sqlite, &history->buffer_id,
		"SELECT coalesce((SELECT buffer_id FROM span WHERE kind IN ('irq', 'softirq')), "
		"(SELECT buffer_id FROM cpu_stat WHERE events > 0), 0)");
}

static struct td_error *read_clock(struct td_history *history)
{
	td_scoped(stmt) sqlite3_stmt *row = NULL;
	TD_TRY(td_sql_prepare(
		history->db->sqlite, &row,
		"SELECT ts_unit = 'ticks', "
		"(SELECT '(' || group_concat(buffer_id) || ')' FROM buffer WHERE clock_id IS b.clock_id), "
		"(SELECT b.name FROM buffer WHERE clock_id IS NOT b.clock_id), "
		"(SELECT min(first_ts) FROM cpu_stat WHERE buffer_id = b.buffer_id), "
		"(SELECT max(last_ts) FROM cpu_stat WHERE buffer_id = b.buffer_id) "
		"FROM buffer b WHERE buffer_id = %lld",
		history->buffer_id));
	history->same_clock = "()";
	struct td_error *error = NULL;
	if (!td_sql_next(row, &error))
		return error;
	history->ticks = sqlite3_column_int(row, 0);
	TD_TRY(td_history_text(history, row, 1, &history->same_clock));
	TD_TRY(td_history_text(history, row, 2, &history->buffer));
	if (sqlite3_column_type(row, 3) != SQLITE_NULL && history->db->first_ts != TD_UNKNOWN) {
		history->first_ts = td_max(sqlite3_column_int64(row, 3), history->db->first_ts);
		history->last_ts = td_min(sqlite3_column_int64(row, 4), history->db->last_ts);
	}
	return NULL;
}

static struct td_error *read_cpus(struct td_history *history)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(history->db->sqlite, &rows,
			      "SELECT cpu, first_ts FROM cpu_stat WHERE buffer_id = %lld",
			      history->buffer_id));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_cpu cpu = {
			.number = sqlite3_column_int64(rows, 0),
			.first_ts = td_sql_column_integer(rows, 1),
			.opening = { .utid = TD_UNKNOWN, .priority = TD_UNKNOWN },
		};
		TD_TRY(td_vec_push(&history->cpus, cpu));
	}
	return error;
}

static struct td_error *read_losses(struct td_history *history)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(history->db->sqlite, &rows,
			      "SELECT cpu, coalesce(start_ts, %lld), coalesce(end_ts, %lld) FROM lost "
			      "WHERE buffer_id = %lld ORDER BY 2",
			      history->first_ts, history->last_ts, history->buffer_id));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_loss loss = { sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
					sqlite3_column_int64(rows, 2) };
		TD_TRY(td_vec_push(&history->losses, loss));
	}
	return error;
}

struct td_error *td_history_open(struct td_db *db, struct td_history **history)
{
	td_scoped(history) struct td_history *new = calloc(1, sizeof(*new));
	if (!new)
		return td_error_nomem();
	new->db = db;
	TD_TRY(find_tables(new));
	TD_TRY(choose_buffer(new));
	TD_TRY(read_clock(new));
	TD_TRY(read_cpus(new));
	TD_TRY(read_losses(new));
	*history = td_take(new);
	return NULL;
}

void td_history_close(struct td_history *history)
{
	if (!history)
		return;
	for (size_t query = 0; query < TD_HISTORY_QUERIES; query++)
		sqlite3_finalize(history->queries[query]);
	td_vec_free(&history->cpus);
	td_vec_free(&history->losses);
	td_strings_free(&history->texts);
	free(history);
}

struct td_error *td_history_run(struct td_history *history, enum td_history_query query,
				const struct td_value *values, size_t count)
{
	history->effort += SEARCH_EFFORT;
	return td_sql_bind(history->queries[query], values, count);
}

bool td_history_shares_clock(const struct td_history *history, int64_t buffer_id)
{
	for (const char *at = history->same_clock; at && at[1] != ')'; at = strchr(at + 1, ','))
		if (strtoll(at + 1, NULL, 10) == buffer_id)
			return true;
	return false;
}

bool td_history_has_loss(const struct td_history *history, int64_t from, int64_t to)
{
	td_vec_each(loss, &history->losses)
		if (loss->ts < to && loss->end > from)
			return true;
	return false;
}
