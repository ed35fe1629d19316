#include "model/evidence.h"

#include "model/rows.h"

TD_SHAPE(clue_shape, struct td_clue, TD_MEMBER(ts), TD_MEMBER(utid), TD_MEMBER(cpu), TD_MEMBER(first),
	 TD_MEMBER(second), TD_MEMBER(in_hard_interrupt), TD_MEMBER(in_soft_interrupt));
TD_SHAPE(chore_shape, struct td_chore, TD_MEMBER(utid), TD_MEMBER(ts), TD_MEMBER(end), TD_MEMBER(name));
TD_SHAPE(refill_shape, struct td_refill, TD_MEMBER(ts), TD_MEMBER(cpu), TD_MEMBER(timer), TD_MEMBER(name));
TD_SHAPE(boost_shape, struct td_boost, TD_MEMBER(pid), TD_MEMBER(ts), TD_MEMBER(before), TD_MEMBER(after));
TD_SHAPE(stop_shape, struct td_stop_row, TD_MEMBER(reason), TD_MEMBER(by_utid), TD_MEMBER(quality));
TD_SHAPE(timer_sleep_shape, struct td_timer_sleep_row, TD_MEMBER(ts), TD_MEMBER(due_ts), TD_MEMBER(fired_ts),
	 TD_MEMBER(run_ts), TD_MEMBER(next_ts));

/* The first and second field of each kind of clue, and which events count. */
static const struct {
	const char *first, *second, *condition;
} fields[TD_HISTORY_EVENTS] = {
	[TD_EVENT_SWITCH] = { "prev_pid", "prev_prio" },
	[TD_EVENT_WAKING] = { "pid", "prio" },
	[TD_EVENT_WAKEUP] = { "pid", "prio" },
	[TD_EVENT_BLOCK_QUEUE] = { "sector", "dev" },
	[TD_EVENT_BLOCK_INSERT] = { "sector", "dev" },
	[TD_EVENT_BLOCK_ISSUE] = { "sector", "dev" },
	[TD_EVENT_BOOST] = { "pid", "oldprio - newprio" },
	[TD_EVENT_TIMER_START] = { "hrtimer", "expires" },
	[TD_EVENT_TIMER_EXPIRE] = { "hrtimer", "now" },
	[TD_EVENT_SLACK_START] = { "hrtimer", "expires - softexpires", "expires > softexpires" },
	[TD_EVENT_IDLE] = { "state", NULL, "state BETWEEN 0 AND 0xffff" },
	[TD_EVENT_SOFTIRQ_RAISE] = { "vec" },
	[TD_EVENT_SYS_ENTER] = { "args_1", "args_2" },
	[TD_EVENT_FUTEX] = { "op", "val" },
	[TD_EVENT_PAGE_FAULT] = { "address" },
	[TD_EVENT_DIRTY_PAUSE] = { "pause" },
	[TD_EVENT_DIRTY_FOLIO] = { "ino" },
	[TD_EVENT_DIRTY_PAGE] = { "ino" },
	[TD_EVENT_WRITE_BACK] = { "ino" },
};

/* Fields differ between kernels and between formats of a trace, so one that is missing reads as NULL. */
static const char *if_present(const struct td_history *history, const char *table, const char *expression,
			      const char *otherwise)
{
	if (!expression)
		return otherwise;
	td_scoped(stmt) sqlite3_stmt *trial = NULL;
	td_scoped(error) struct td_error *error =
		td_sql_prepare(history->db->sqlite, &trial, "SELECT %s FROM \"%w\"", expression, table);
	return error ? otherwise : expression;
}

static const char *select_of(struct td_history *history, enum td_history_event event)
{
	if (history->selects[event])
		return history->selects[event];
	const char *table = history->tables[event];
	const char *first = if_present(history, table, fields[event].first, "NULL");
	const char *flags = if_present(history, table, "common_flags", "0");
	return history->selects[event] = td_model_sql(
		       history->model,
		       "SELECT ts, common_utid AS utid, common_cpu AS cpu, %s AS first, %s AS second, "
		       "%s & 0x48 AS in_hard_interrupt, %s & 0x10 AS in_soft_interrupt FROM \"%w\" WHERE "
		       "ts BETWEEN ?1 AND ?2 AND (?3 IS NULL OR common_utid = ?3) AND (?4 IS NULL OR common_cpu = ?4) "
		       "AND (?5 IS NULL OR %s = ?5) AND %s AND %s ORDER BY ts DESC, eid DESC",
		       first, if_present(history, table, fields[event].second, "NULL"), flags, flags, table,
		       first, if_present(history, table, fields[event].condition, "1"), history->on_clock);
}

#define SEARCH(search)                                                                                 \
	TD_ROW(td_integer((search).from), td_integer((search).to), td_integer_if_known((search).utid), \
	       td_integer_if_known((search).cpu), td_integer_if_known((search).first))

struct td_error *td_history_clue(struct td_history *history, struct td_clue_search search,
				 struct td_clue *clue)
{
	*clue = (struct td_clue){ TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN };
	if (!history->tables[search.event])
		return NULL;
	return td_model_first(history->model, &clue_shape, clue, select_of(history, search.event),
			      SEARCH(search));
}

struct td_error *td_history_clues(struct td_history *history, struct td_clue_search search, td_clues *clues)
{
	if (!history->tables[search.event])
		return NULL;
	return td_model_all(history->model, &clue_shape, clues, select_of(history, search.event),
			    SEARCH(search));
}

struct td_error *td_history_leaving_priority(struct td_history *history, int64_t cpu, int64_t ts,
					     int64_t *priority)
{
	struct td_clue left;
	TD_TRY(td_cpu_clue(history, TD_EVENT_SWITCH, cpu, ts, ts, &left));
	*priority = left.second;
	return NULL;
}

/* A noise is recorded when it is over, so its event is one of the next few. */
struct td_error *td_history_noise(struct td_history *history, int64_t cpu, int64_t ts, struct td_clue *noise)
{
	noise->ts = TD_UNKNOWN;
	if (!history->tables[TD_EVENT_NOISE] || history->ticks)
		return NULL;
	const char *sql = td_model_sql(
		history->model,
		"SELECT * FROM (SELECT ts, common_utid AS utid, duration AS first FROM \"%w\" WHERE ts >= ?2 AND "
		"common_cpu = ?1 AND %s ORDER BY ts LIMIT 8) WHERE ts - first <= ?2 ORDER BY first DESC",
		history->tables[TD_EVENT_NOISE], history->on_clock);
	return td_model_first(history->model, &clue_shape, noise, sql,
			      TD_ROW(td_integer(cpu), td_integer(ts)));
}

static const struct reclaim_kind {
	const char *begin, *end, *name;
} reclaim_kinds[] = {
	{ "mm_vmscan_direct_reclaim_begin", "mm_vmscan_direct_reclaim_end", "direct reclaim" },
	{ "mm_vmscan_memcg_reclaim_begin", "mm_vmscan_memcg_reclaim_end", "reclaim for its cgroup's limit" },
	{ "mm_vmscan_node_reclaim_begin", "mm_vmscan_node_reclaim_end", "node reclaim" },
	{ "mm_compaction_begin", "mm_compaction_end", "compaction" },
};

/* A start whose end is missing lasts to the end of the trace, unless the thread starts again. */
static struct td_error *read_reclaims(struct td_history *history, const struct reclaim_kind *kind)
{
	td_scoped(buf) struct td_buf begins = { 0 };
	td_scoped(buf) struct td_buf ends = { 0 };
	TD_TRY(td_db_event_table(history->db, kind->begin, &begins));
	TD_TRY(td_db_event_table(history->db, kind->end, &ends));
	if (!begins.size || !ends.size)
		return NULL;
	const char *sql = td_model_sql(
		history->model,
		"SELECT utid, ts, coalesce(until, ?2) AS \"end\", ?1 AS name FROM (SELECT *, lead(ts) OVER w AS until, "
		"lead(begins) OVER w AS again FROM (SELECT common_utid AS utid, ts, eid, 1 AS begins FROM \"%w\" "
		"WHERE %s UNION ALL SELECT common_utid, ts, eid, 0 FROM \"%w\" WHERE %s) "
		"WINDOW w AS (PARTITION BY utid ORDER BY ts, eid)) WHERE begins AND again IS NOT 1",
		begins.data, history->on_clock, ends.data, history->on_clock);
	return td_model_all(history->model, &chore_shape, &history->reclaims, sql,
			    TD_ROW(td_text(kind->name), td_integer(history->last_ts)));
}

TD_DEFINE_ORDER(by_thread, struct td_chore, td_compare(a->utid, b->utid) ?: td_compare(a->ts, b->ts));

struct td_error *td_history_reclaims(struct td_history *history, const td_chores **reclaims)
{
	td_chores *all = &history->reclaims;
	*reclaims = all;
	if (history->reclaims_read)
		return NULL;
	history->reclaims_read = true;
	for (size_t i = 0; i < td_countof(reclaim_kinds); i++)
		TD_TRY(read_reclaims(history, &reclaim_kinds[i]));
	td_vec_sort(all, by_thread);
	size_t kept = 0;
	td_vec_each(next, all) {
		const struct td_chore *last = kept ? &all->at[kept - 1] : NULL;
		if ((!last || last->utid != next->utid || last->end <= next->ts) &&
		    !td_history_has_loss(history, next->ts, next->end))
			all->at[kept++] = *next;
	}
	all->count = kept;
	return NULL;
}

size_t td_chores_after(const td_chores *chores, int64_t utid, int64_t ts)
{
	return td_vec_bisect(chore, chores, chore->utid < utid || (chore->utid == utid && chore->end <= ts));
}

struct td_error *td_history_refills(struct td_history *history, const td_refills **refills)
{
	*refills = &history->refills;
	const char *table = history->tables[TD_EVENT_TIMER_EXPIRE];
	if (history->refills_read || !table)
		return NULL;
	history->refills_read = true;
	const char *sql = td_model_sql(
		history->model,
		"SELECT ts, cpu, name, (SELECT %s FROM \"%w\" e WHERE e.ts = s.ts AND common_cpu = s.cpu) AS timer "
		"FROM span s WHERE kind = 'timer' AND (name GLOB 'sched_*_timer*' OR name GLOB 'dl_task_timer*') "
		"AND %s ORDER BY ts",
		if_present(history, table, "hrtimer", "NULL"), table, history->on_clock);
	return td_model_all(history->model, &refill_shape, &history->refills, sql, TD_NO_PARAMETERS);
}

struct td_error *td_history_boosts(struct td_history *history, const td_boosts **boosts)
{
	*boosts = &history->boosts;
	const char *table = history->tables[TD_EVENT_BOOST];
	if (history->boosts_read || !table || !if_present(history, table, "pid, oldprio, newprio", NULL))
		return NULL;
	history->boosts_read = true;
	const char *sql = td_model_sql(
		history->model,
		"SELECT pid, ts, oldprio AS \"before\", newprio AS \"after\" FROM \"%w\" WHERE %s ORDER BY pid, ts, eid",
		table, history->on_clock);
	return td_model_all(history->model, &boost_shape, &history->boosts, sql, TD_NO_PARAMETERS);
}

struct td_error *td_history_policy_calls(struct td_history *history, const td_chores **calls)
{
	*calls = &history->policy_calls;
	if (history->policy_calls_read)
		return NULL;
	history->policy_calls_read = true;
	const char *sql = td_model_sql(
		history->model,
		"SELECT utid, ts, ts AS \"end\", name FROM span WHERE kind = 'syscall' AND %s AND "
		"name IN ('sched_setscheduler', 'sched_setattr', 'sched_setparam') ORDER BY utid, ts",
		history->on_clock);
	return td_model_all(history->model, &chore_shape, &history->policy_calls, sql, TD_NO_PARAMETERS);
}

struct td_error *td_history_stop(struct td_history *history, int64_t utid, int64_t ts,
				 struct td_stop_row *stop)
{
	*stop = (struct td_stop_row){ .by_utid = TD_UNKNOWN };
	if (!history->has_stops)
		return NULL;
	return td_model_first(history->model, &stop_shape, stop,
			      "SELECT reason, by_utid, quality FROM td_stop WHERE utid = ?1 AND ts = ?2",
			      TD_ROW(td_integer(utid), td_integer(ts)));
}

struct td_error *td_history_timer_sleep(struct td_history *history, int64_t utid, int64_t ts,
					struct td_timer_sleep_row *sleep)
{
	*sleep = (struct td_timer_sleep_row){ TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN };
	if (!history->has_timer_sleeps)
		return NULL;
	return td_model_first(
		history->model, &timer_sleep_shape, sleep,
		"SELECT ts, due_ts, fired_ts, run_ts, next_ts FROM td_timer_sleep WHERE utid = ?1 AND ts <= ?2 ORDER BY ts DESC",
		TD_ROW(td_integer(utid), td_integer(ts)));
}
