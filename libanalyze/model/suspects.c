#include "model/suspects.h"

#include "model/scheduling.h"

TD_SHAPE(suspect_shape, struct td_suspect, TD_MEMBER(utid), TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(cpu),
	 TD_MEMBER(state));
TD_SHAPE(wait_shape, struct td_wait_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(end), TD_MEMBER(utid),
	 TD_MEMBER(pid), TD_MEMBER(cpu), TD_MEMBER(priority), TD_MEMBER(expiry_ts), TD_MEMBER(wakeup_ts),
	 TD_MEMBER(waker_utid), TD_MEMBER(waker_cpu), TD_MEMBER(comm), TD_MEMBER(kind),
	 TD_MEMBER(waker_context));
TD_SHAPE(loss_shape, struct td_loss_summary, TD_MEMBER(kind), TD_MEMBER(cpus), TD_MEMBER(gaps),
	 TD_MEMBER(counted), TD_MEMBER(events), TD_MEMBER(ts), TD_MEMBER(end));

#define WAITS                                                                                               \
	"SELECT ts, dur, coalesce(ts + dur, max(ts, ?1)) AS \"end\", utid, pid, cpu, priority, expiry_ts, " \
	"wakeup_ts, waker_utid, waker_cpu, comm, kind, waker_context FROM sched_wait WHERE "
#define NAMED_THREADS \
	"SELECT DISTINCT utid FROM thread t LEFT JOIN thread_name n USING (utid) WHERE NOT is_idle"

static const struct td_scope_columns thread_columns = { .pid = "pid", .comm = "coalesce(n.comm, t.comm)" };

/* Append the selection's conditions to @sql, and then @rest. */
static struct td_error *select_in(struct td_buf *sql, const struct td_scope *scope,
				  const struct td_scope_columns *columns, const char *rest)
{
	td_scope_where(scope, columns, sql);
	td_buf_puts(sql, rest);
	return td_buf_check(sql);
}

struct td_error *td_history_threads(struct td_history *history, const struct td_scope *scope, int64_t from,
				    int64_t to, td_utids *utids)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(&sql, NAMED_THREADS " AND coalesce(start_ts <= ?2, 1) AND coalesce(end_ts >= ?1, 1)");
	TD_TRY(select_in(&sql, scope, &thread_columns, ""));
	td_scoped(vec) td_suspects threads = { 0 };
	TD_TRY(td_model_all(history->model, &suspect_shape, &threads, sql.data,
			    TD_ROW(td_integer(from), td_integer(to))));
	td_vec_each(thread, &threads)
		TD_TRY(td_vec_push(utids, thread->utid));
	return NULL;
}

/* SQLite drops rows far faster than it hands them over, so the scan restarts each time that the bar rises. */
struct td_error *td_history_long_waits(struct td_history *history, const struct td_scope *scope,
				       bool realtime, const int64_t *shortest, td_wait_visitor *visit,
				       void *context)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(&sql, WAITS "ts >= ?3 AND (dur >= ?2 OR dur IS NULL OR "
				"expiry_ts NOT NULL AND ts + dur - expiry_ts >= ?2) AND quality != 'cut'");
	if (realtime)
		td_sql_append(&sql, " AND priority < %d", TD_FIRST_NORMAL_PRIORITY);
	TD_TRY(select_in(&sql, scope,
			 &(struct td_scope_columns){ NULL, NULL, "pid", "comm", "cpu", "buffer_id" },
			 " ORDER BY ts"));
	td_scoped(reading) struct td_reading rows = { 0 };
	struct td_wait_row row = { .ts = INT64_MIN };
	struct td_error *error = NULL;
	for (int64_t bound = TD_UNKNOWN;;) {
		if (bound != *shortest) {
			bound = *shortest;
			TD_TRY(td_reading_start(
				&rows, history->model, &wait_shape, sql.data,
				TD_ROW(td_integer(history->last_ts), td_integer(bound), td_integer(row.ts))));
		}
		if (!td_reading_next(&rows, &row, &error))
			return error;
		struct td_wait wait = td_wait_of_row(&row);
		TD_TRY(visit(context, &wait));
	}
}

struct td_error *td_history_notable_waits(struct td_history *history, const struct td_scope *scope,
					  int64_t shortest, int64_t late, td_waits *waits)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_sql_append(&sql,
		      WAITS "(dur IS NULL OR dur >= ?2 OR priority < %d AND "
			    "(waker_utid NOT NULL OR expiry_ts <= ts - ?3)) AND quality != 'cut'",
		      TD_FIRST_NORMAL_PRIORITY);
	TD_TRY(select_in(&sql, scope,
			 &(struct td_scope_columns){ "ts", "dur", "pid", "comm", "cpu", "buffer_id" }, ""));
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_reading_start(
		&rows, history->model, &wait_shape, sql.data,
		TD_ROW(td_integer(history->last_ts), td_integer(shortest), td_integer(late))));
	struct td_error *error = NULL;
	for (struct td_wait_row row = { 0 }; td_reading_next(&rows, &row, &error);)
		TD_TRY(td_vec_push(waits, td_wait_of_row(&row)));
	return error;
}

static struct td_error *select_threads(struct td_buf *sql, const struct td_scope *scope)
{
	if (!scope->comm && !scope->pids.count)
		return NULL;
	td_buf_puts(sql, " AND utid IN (" NAMED_THREADS);
	return select_in(sql, scope, &thread_columns, ")");
}

struct td_error *td_history_long_sleeps(struct td_history *history, const struct td_scope *scope,
					bool realtime, int64_t shortest, int64_t shortest_s,
					td_suspects *sleeps)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(&sql,
		    "SELECT utid, ts, coalesce(dur, ?2 - ts) AS dur, cpu, state FROM thread_state s WHERE "
		    "(s.dur >= ?1 OR s.dur IS NULL) AND (substr(state, 1, 1) IN ('D', 'T', 't') OR "
		    "substr(state, 1, 1) = 'S' AND coalesce(s.dur, ?2 - ts) >= ?3) AND quality != 'cut'");
	TD_TRY(select_threads(&sql, scope));
	if (realtime)
		td_sql_append(&sql, " AND utid IN (SELECT utid FROM sched_wait WHERE priority < %d)",
			      TD_FIRST_NORMAL_PRIORITY);
	TD_TRY(select_in(&sql, scope,
			 &(struct td_scope_columns){ .ts = "ts", .dur = "s.dur", .buffer_id = "buffer_id" },
			 ""));
	return td_model_all(
		history->model, &suspect_shape, sleeps, sql.data,
		TD_ROW(td_integer(shortest), td_integer(history->last_ts), td_integer(shortest_s)));
}

struct td_error *td_history_long_runs(struct td_history *history, const struct td_scope *scope,
				      int64_t shortest, td_suspects *runs)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(
		&sql,
		"SELECT utid, ts, dur, cpu, state FROM thread_state WHERE dur >= ?1 AND state = 'Running' AND quality != 'cut'");
	TD_TRY(select_threads(&sql, scope));
	TD_TRY(select_in(&sql, scope,
			 &(struct td_scope_columns){
				 .ts = "ts", .dur = "dur", .cpu = "cpu", .buffer_id = "buffer_id" },
			 ""));
	return td_model_all(history->model, &suspect_shape, runs, sql.data, TD_ROW(td_integer(shortest)));
}

struct notable_slice {
	int64_t ts, end, utid, priority;
	bool is_idle;
};

TD_SHAPE(slice_shape, struct notable_slice, TD_MEMBER(ts), TD_MEMBER(end), TD_MEMBER(utid),
	 TD_MEMBER(priority), TD_MEMBER(is_idle));

/*
 * A thread may make itself real-time as it runs, so a long slice that was not cut short by another thread is
 * judged by the switch that ends it too.
 */
struct td_error *td_history_notable_slices(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					   int64_t idle, int64_t hog, td_slices *realtime, td_slices *idles)
{
	const char *priority = "priority", *sql;
	if (history->tables[TD_EVENT_SWITCH])
		TD_TRY(td_history_sql(
			history, &priority,
			"CASE WHEN priority < ?4 OR dur < ?6 THEN priority ELSE coalesce((SELECT prev_prio "
			"FROM \"%w\" WHERE ts = s.ts + s.dur AND common_cpu = s.cpu), priority) END",
			history->tables[TD_EVENT_SWITCH]));
	TD_TRY(td_history_sql(
		history, &sql,
		"WITH idle AS (SELECT utid FROM thread WHERE is_idle) "
		"SELECT ts, coalesce(ts + dur, ?7) AS \"end\", utid, %s AS priority, utid IN idle AS is_idle "
		"FROM sched_slice s WHERE cpu = ?1 AND ts < ?3 AND ts >= coalesce("
		"(SELECT ts FROM sched_slice WHERE cpu = ?1 AND ts <= ?2 ORDER BY ts DESC), ?2) AND "
		"(s.priority < ?4 OR dur IS NULL OR dur >= ?5 AND (utid IN idle OR dur >= ?6 AND "
		"end_state NOT IN ('R', 'R+'))) AND quality != 'cut' ORDER BY ts, id",
		priority));
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_reading_start(&rows, history->model, &slice_shape, sql,
				TD_ROW(td_integer(cpu), td_integer(from), td_integer(to),
				       td_integer(TD_FIRST_NORMAL_PRIORITY), td_integer(idle),
				       td_integer(hog), td_integer(history->last_ts))));
	struct td_error *error = NULL;
	for (struct notable_slice row; td_reading_next(&rows, &row, &error);)
		if (row.is_idle || td_is_realtime(row.priority))
			TD_TRY(td_vec_push(row.is_idle ? idles : realtime,
					   (struct td_slice){ row.ts, row.end, row.utid, row.priority }));
	return error;
}

struct td_error *td_history_sum_losses(struct td_history *history, const struct td_scope *scope,
				       td_loss_summaries *summaries)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(
		&sql,
		"SELECT kind, count(*) AS gaps, count(count) AS counted, total(count) AS events, "
		"min(since) AS ts, max(until) AS \"end\", group_concat(DISTINCT cpu) AS cpus FROM (SELECT *, "
		"coalesce(start_ts, min(?1, end_ts), 0) AS since, coalesce(end_ts, ?2) AS until "
		"FROM lost ORDER BY cpu) WHERE 1");
	TD_TRY(select_in(
		&sql, scope,
		&(struct td_scope_columns){
			.ts = "since", .dur = "(until - since)", .cpu = "cpu", .buffer_id = "buffer_id" },
		" GROUP BY kind"));
	return td_model_all(history->model, &loss_shape, summaries, sql.data,
			    TD_ROW(td_integer(history->first_ts), td_integer(history->last_ts)));
}
