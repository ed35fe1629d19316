/*
 * Samples of the timerlat tracer. Each period has one from the timer's interrupt and one from the thread,
 * and both give the time since the timer was due.
 */
#include "analysis/why/ledger.h"
#include "analysis/why/ranking.h"
#include "base/times.h"

struct td_error *td_rank_timerlat(struct td_ranking *ranking)
{
	struct td_history *history = ranking->history;
	const char *table = history->tables[TD_EVENT_TIMERLAT];
	if (!table || history->ticks)
		return NULL;
	// A trace that was stopped by a late interrupt ends with that sample: the thread's never came.
	td_scoped(buf) struct td_buf sql = { 0 };
	td_sql_append(
		&sql,
		"SELECT ts - timer_latency, timer_latency, common_cpu, context, CASE context WHEN 1 THEN "
		"common_utid ELSE (SELECT common_utid FROM \"%w\" WHERE context = 1 AND "
		"common_cpu = s.common_cpu) END FROM \"%w\" s WHERE timer_latency > 0 AND "
		"buffer_id IN %s AND (context = 1 OR context = 0 AND NOT EXISTS (SELECT 1 FROM \"%w\" "
		"WHERE ts >= s.ts AND context = 1 AND common_cpu = s.common_cpu))",
		table, table, history->same_clock, table);
	td_scope_where(ranking->query->scope,
		       &(struct td_scope_columns){ "(ts - timer_latency)", "timer_latency", "common_pid",
						   "common_comm", "common_cpu", "buffer_id" },
		       &sql);
	if (ranking->query->scope->comm || ranking->query->scope->pids.count)
		td_buf_puts(&sql, " AND context = 1");
	TD_TRY(td_buf_check(&sql));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(history->db->sqlite, &rows, "%s", sql.data));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_delay delay = {
			.kind = TD_DELAY_TIMERLAT,
			.ts = sqlite3_column_int64(rows, 0),
			.dur = sqlite3_column_int64(rows, 1),
			.cpu = sqlite3_column_int64(rows, 2),
			.unfinished = sqlite3_column_int(rows, 3) == 0,
			.utid = td_sql_column_integer(rows, 4),
		};
		delay.stalled = delay.dur;
		TD_TRY(td_ranking_offer(
			ranking, &(struct td_candidate){ .delay = delay, .woken = td_delay_end(&delay) }));
	}
	return error;
}

struct td_error *td_timerlat_date(struct td_history *history, struct td_wait *wait)
{
	const char *table = history->tables[TD_EVENT_TIMERLAT];
	if (!table || history->ticks || wait->by_timer || wait->utid == TD_UNKNOWN || wait->open)
		return NULL;
	struct td_state run;
	TD_TRY(td_history_state(history, wait->utid, wait->end, &run));
	sqlite3_stmt **row = &history->queries[TD_QUERY_TIMERLAT];
	if (!*row)
		TD_TRY(td_sql_prepare(history->db->sqlite, row,
				      "SELECT ts - timer_latency FROM \"%w\" WHERE ts BETWEEN ?2 AND ?3 AND "
				      "context = 1 AND common_utid = ?1 AND buffer_id IN %s ORDER BY ts",
				      table, history->same_clock));
	TD_TRY(td_history_run(history, TD_QUERY_TIMERLAT,
			      TD_ROW(td_integer(wait->utid), td_integer(wait->end), td_integer(run.end))));
	struct td_error *error = NULL;
	if (td_sql_next(*row, &error) && sqlite3_column_int64(*row, 0) <= wait->ts) {
		wait->due = sqlite3_column_int64(*row, 0);
		wait->by_timer = true;
	}
	return error;
}

/* When the timer's interrupt took its sample, and whom it interrupted; TD_UNKNOWN if that is missing. */
static struct td_error *find_interrupt_sample(struct td_ledger *ledger, int64_t *ts, int64_t *utid)
{
	const struct td_history *history = ledger->history;
	const struct td_delay *delay = &ledger->explanation->delay;
	td_scoped(stmt) sqlite3_stmt *row = NULL;
	TD_TRY(td_sql_prepare(history->db->sqlite, &row,
			      "SELECT ts, common_utid FROM \"%w\" WHERE ts BETWEEN %lld AND %lld AND "
			      "context = 0 AND common_cpu = %lld AND buffer_id IN %s ORDER BY ts DESC",
			      history->tables[TD_EVENT_TIMERLAT], delay->ts, td_delay_end(delay), delay->cpu,
			      history->same_clock));
	struct td_error *error = NULL;
	bool found = td_sql_next(row, &error);
	*ts = found ? td_sql_column_integer(row, 0) : TD_UNKNOWN;
	*utid = found ? td_sql_column_integer(row, 1) : TD_UNKNOWN;
	return error;
}

struct td_error *td_charge_timerlat(struct td_ledger *ledger)
{
	const struct td_delay *delay = &ledger->explanation->delay;
	int64_t end = td_delay_end(delay), sampled;
	struct td_part late = td_part_of(TD_CAUSE_TIMER_LATE, delay->cpu, NULL);
	TD_TRY(find_interrupt_sample(ledger, &sampled, &late.utid));
	if (ledger->history->has_slices)
		TD_TRY(td_charge_holders(ledger, sampled, delay->utid, &late));
	TD_TRY(td_charge_unless_interrupted(ledger, sampled, &late));

	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(ledger->history, delay->utid, ledger->at, end, &states));
	td_vec_each(state, &states) {
		if (state->activity != TD_RUNNABLE)
			continue;
		struct td_part wake_path = td_part_of(TD_CAUSE_WAKE_PATH, delay->cpu, NULL);
		if (sampled != TD_UNKNOWN)
			TD_TRY(td_charge_unless_interrupted(ledger, state->ts, &wake_path));
		return td_charge_life(ledger, end, delay->utid, NULL);
	}
	// No wakeup was recorded, but the tracer's thread never leaves its CPU's run queue.
	const struct td_state *last = states.count ? &states.at[states.count - 1] : NULL;
	struct td_part holder = td_part_of(TD_CAUSE_THREAD, delay->cpu, NULL);
	TD_TRY(td_charge_holders(ledger, last && last->activity == TD_RUNNING ? last->ts : end, delay->utid,
				 &holder));
	return td_charge_life(ledger, end, delay->utid, NULL);
}
