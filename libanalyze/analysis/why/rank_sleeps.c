/*
 * Ranking sleeps that another thread ended. A chain cannot stall for longer than the sleep lasts, so the
 * longest sleeps are followed first, and the search ends at the first that is shorter than the bar.
 */
#include "analysis/why/ranking.h"
#include "base/times.h"

/* A few seconds of work. Only a large trace whose chains all stall very little comes near it. */
static const int64_t MOST_EFFORT = 5000000;

struct chain {
	const struct chain *woke;
	int64_t utid;
	size_t length;
};

static struct td_error *add_stall(struct td_history *history, const struct chain *woke, int64_t waker,
				  int64_t from, int64_t to, int64_t *stalled)
{
	for (const struct chain *link = woke; link; link = link->woke)
		if (link->utid == waker)
			return NULL;
	if (waker == TD_UNKNOWN || woke->length == TD_LONGEST_CHAIN)
		return NULL;
	const struct chain chain = { woke, waker, woke->length + 1 };
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(history, waker, from, to, &states));
	td_vec_each(state, &states) {
		int64_t ts = td_max(state->ts, from), end = td_min(state->end, to);
		if (state->cut)
			continue;
		if (state->activity == TD_RUNNABLE)
			*stalled = td_time_add(*stalled, td_time_sub(end, ts));
		else if (state->activity == TD_ASLEEP || state->activity == TD_UNBORN)
			TD_TRY(add_stall(history, &chain, state->waker, ts, end, stalled));
	}
	return NULL;
}

struct td_error *td_chain_stall(struct td_history *history, int64_t utid, const struct td_state *sleep,
				int64_t *stalled)
{
	return add_stall(history, &(struct chain){ .utid = utid }, sleep->waker, sleep->ts, sleep->end,
			 stalled);
}

static struct td_error *list_sleeps(const struct td_ranking *ranking, td_delays *sleeps)
{
	const struct td_scope *scope = ranking->query->scope;
	td_scoped(buf) struct td_buf sql = { 0 };
	td_sql_append(&sql,
		      "SELECT utid, ts, dur FROM thread_state WHERE dur >= %lld AND "
		      "substr(state, 1, 1) IN ('S', 'D') AND quality != 'cut'",
		      ranking->bar);
	td_scope_where(scope,
		       &(struct td_scope_columns){ .ts = "ts", .dur = "dur", .buffer_id = "buffer_id" },
		       &sql);
	if (scope->comm || scope->pids.count) {
		td_buf_puts(&sql,
			    " AND utid IN (SELECT utid FROM thread t LEFT JOIN thread_name n USING (utid) "
			    "WHERE 1");
		td_scope_where(scope,
			       &(struct td_scope_columns){ .pid = "pid", .comm = "coalesce(n.comm, t.comm)" },
			       &sql);
		td_buf_putc(&sql, ')');
	}
	if (ranking->query->realtime)
		td_sql_append(&sql, " AND utid IN (SELECT utid FROM sched_wait WHERE priority < %d)",
			      TD_FIRST_NORMAL_PRIORITY);
	TD_TRY(td_buf_check(&sql));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(ranking->history->db->sqlite, &rows, "%s", sql.data));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_delay sleep = {
			.utid = sqlite3_column_int64(rows, 0),
			.ts = sqlite3_column_int64(rows, 1),
			.dur = sqlite3_column_int64(rows, 2),
		};
		TD_TRY(td_vec_push(sleeps, sleep));
	}
	td_vec_sort(sleeps, td_longest_delay_first);
	return error;
}

static bool is_selected(const struct td_delay_query *query, const struct td_wait *wait)
{
	return wait->utid != TD_UNKNOWN && !wait->cut &&
	       (!query->realtime || td_is_urgent(wait->priority, wait->comm)) &&
	       td_ranges_hold(&query->scope->cpus, wait->cpu) &&
	       td_scope_has_comm(query->scope, wait->comm ? wait->comm : "");
}

static struct td_error *rank_sleep(struct td_ranking *ranking, const struct td_delay *sleep)
{
	struct td_wait wait;
	TD_TRY(td_history_wait(ranking->history, sleep->utid, td_time_add(sleep->ts, sleep->dur), &wait));
	if (!is_selected(ranking->query, &wait) || wait.by_timer || wait.waker == TD_UNKNOWN)
		return NULL;
	struct td_state state;
	TD_TRY(td_history_state(ranking->history, sleep->utid, sleep->ts, &state));
	if (!state.name || td_sleep_is_idle(state.name, wait.comm))
		return NULL;
	struct td_delay delay = td_delay_from_wait(&wait);
	delay.kind = TD_DELAY_SLEEP;
	delay.ts = sleep->ts;
	delay.dur = td_time_sub(wait.end, sleep->ts);
	delay.stalled = 0;
	TD_TRY(td_chain_stall(ranking->history, sleep->utid, &state, &delay.stalled));
	return td_ranking_offer(ranking, &(struct td_candidate){ delay, wait.ts, wait.priority });
}

struct td_error *td_rank_sleeps(struct td_ranking *ranking)
{
	const struct td_delay_query *query = ranking->query;
	td_scoped(vec) td_delays sleeps = { 0 };
	TD_TRY(list_sleeps(ranking, &sleeps));
	int64_t limit = ranking->history->effort + MOST_EFFORT;
	td_vec_each(sleep, &sleeps) {
		if (sleep->dur < ranking->bar)
			break;
		if (ranking->history->effort > limit) {
			if (query->unranked)
				*query->unranked = sleep->dur;
			break;
		}
		TD_TRY(rank_sleep(ranking, sleep));
	}
	return NULL;
}
