/* The history of a thread: its names, its states and its waits. */
#include "analysis/why/history.h"
#include "base/times.h"

struct td_error *td_history_who(struct td_history *history, int64_t utid, int64_t ts, struct td_who *who)
{
	sqlite3_stmt **row = &history->queries[TD_QUERY_THREAD];
	if (!*row)
		TD_TRY(td_sql_prepare(
			history->db->sqlite, row,
			"SELECT pid, is_idle, coalesce("
			"(SELECT comm FROM thread_name WHERE utid = ?1 AND ts <= ?2 ORDER BY ts DESC), "
			"(SELECT comm FROM thread_name WHERE utid = ?1 ORDER BY ts), comm, '<...>') "
			"FROM thread WHERE utid = ?1"));
	TD_TRY(td_history_run(history, TD_QUERY_THREAD, TD_ROW(td_integer(utid), td_integer(ts))));
	*who = (struct td_who){ .utid = utid, .pid = TD_UNKNOWN, .comm = "<...>" };
	struct td_error *error = NULL;
	if (!td_sql_next(*row, &error))
		return error;
	who->pid = td_sql_column_integer(*row, 0);
	who->is_idle = sqlite3_column_int(*row, 1);
	return td_history_text(history, *row, 2, &who->comm);
}

static enum td_activity activity_of(const char *state)
{
	if (!state || state[0] == 'X' || state[0] == 'Z' || state[0] == 'x')
		return TD_UNSEEN;
	if (state[0] != 'R')
		return TD_ASLEEP;
	return strcmp(state, "Running") == 0 ? TD_RUNNING : TD_RUNNABLE;
}

/* Its waker is still that of the row: the thread that ended the state before. */
static struct td_error *read_state(struct td_history *history, sqlite3_stmt *row, struct td_state *state)
{
	int64_t ts = sqlite3_column_int64(row, 0), dur = td_sql_column_integer(row, 1);
	char quality = td_sql_column_text(row, 5)[0];
	*state = (struct td_state){
		.ts = ts,
		.end = dur == TD_UNKNOWN ? td_max(history->last_ts, ts) : td_time_add(ts, dur),
		.cpu = td_sql_column_integer(row, 3),
		.waker = td_sql_column_integer(row, 4),
		.cut = quality == 'c',
		.inferred = quality == 'i',
		.open = dur == TD_UNKNOWN,
	};
	TD_TRY(td_history_text(history, row, 2, &state->name));
	state->activity = activity_of(state->name);
	history->effort++;
	return td_history_text(history, row, 6, &state->blocked_function);
}

static struct td_state unseen(int64_t ts, int64_t end)
{
	return (struct td_state){
		.activity = TD_UNSEEN, .ts = ts, .end = end, .cpu = TD_UNKNOWN, .waker = TD_UNKNOWN
	};
}

struct td_error *td_history_states(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				   td_states *states)
{
	sqlite3_stmt **rows = &history->queries[TD_QUERY_STATES];
	if (!*rows)
		TD_TRY(td_sql_prepare(
			history->db->sqlite, rows,
			"SELECT ts, dur, state, cpu, waker_utid, quality, blocked_function FROM thread_state "
			"WHERE utid = ?1 AND ts >= coalesce("
			"(SELECT ts FROM thread_state WHERE utid = ?1 AND ts <= ?2 ORDER BY ts DESC), ?2) "
			"ORDER BY ts, id"));
	TD_TRY(td_history_run(history, TD_QUERY_STATES, TD_ROW(td_integer(utid), td_integer(from))));
	states->count = 0;
	struct td_state last = unseen(td_min(history->first_ts, from), from);
	bool first = true;
	struct td_error *error = NULL;
	for (; td_sql_next(*rows, &error); first = false) {
		struct td_state next;
		TD_TRY(read_state(history, *rows, &next));
		last.end = next.ts;
		if (!first)
			last.waker = next.waker;
		else if (next.ts > from)
			TD_TRY(td_history_prelude(history, utid, &next, &last));
		if (last.end > td_max(from, last.ts))
			TD_TRY(td_vec_push(states, last));
		if (next.ts >= to)
			return NULL;
		last = next;
	}
	TD_TRY(error);
	if (first) {
		last.end = td_max(history->last_ts, from);
		TD_TRY(td_history_prelude(history, utid, NULL, &last));
	}
	last.waker = TD_UNKNOWN;
	if (last.end > from)
		TD_TRY(td_vec_push(states, last));
	return last.end < to ? td_vec_push(states, unseen(last.end, to)) : NULL;
}

struct td_error *td_history_state(struct td_history *history, int64_t utid, int64_t ts,
				  struct td_state *state)
{
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(history, utid, ts, td_time_add(ts, 1), &states));
	*state = states.count ? states.at[0] : unseen(ts, ts);
	return NULL;
}

struct td_error *td_wait_read(struct td_history *history, sqlite3_stmt *row, struct td_wait *wait)
{
	int64_t ts = sqlite3_column_int64(row, 1), dur = td_sql_column_integer(row, 2);
	int64_t end = dur == TD_UNKNOWN ? td_max(history->last_ts, ts) : td_time_add(ts, dur);
	int64_t expiry = td_sql_column_integer(row, 3), wakeup = td_sql_column_integer(row, 4);
	*wait = (struct td_wait){
		.utid = td_sql_column_integer(row, 0),
		.ts = ts,
		.end = end,
		.due = expiry != TD_UNKNOWN && expiry < ts ? expiry : ts,
		.queued = wakeup > ts ? td_min(wakeup, end) : ts,
		.pid = td_sql_column_integer(row, 5),
		.cpu = td_sql_column_integer(row, 6),
		.priority = td_sql_column_integer(row, 7),
		.waker = td_sql_column_integer(row, 13),
		.waker_cpu = td_sql_column_integer(row, 8),
		.preempted = sqlite3_column_int(row, 11),
		.by_timer = expiry != TD_UNKNOWN,
		.open = dur == TD_UNKNOWN,
		.cut = sqlite3_column_int(row, 12),
	};
	TD_TRY(td_history_text(history, row, 9, &wait->comm));
	return td_history_text(history, row, 10, &wait->waker_context);
}

struct td_error *td_history_wait(struct td_history *history, int64_t utid, int64_t ts, struct td_wait *wait)
{
	sqlite3_stmt **row = &history->queries[TD_QUERY_WAIT];
	if (!*row)
		TD_TRY(td_sql_prepare(history->db->sqlite, row,
				      "SELECT " TD_WAIT_COLUMNS
				      " FROM sched_wait WHERE ts = ?2 AND utid = ?1 ORDER BY id DESC"));
	TD_TRY(td_history_run(history, TD_QUERY_WAIT, TD_ROW(td_integer(utid), td_integer(ts))));
	struct td_error *error = NULL;
	if (td_sql_next(*row, &error))
		return td_wait_read(history, *row, wait);
	*wait = (struct td_wait){ .utid = TD_UNKNOWN, .ts = ts, .end = ts, .due = ts, .queued = ts };
	wait->pid = wait->cpu = wait->priority = wait->waker = wait->waker_cpu = TD_UNKNOWN;
	return error;
}
