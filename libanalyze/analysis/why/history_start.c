/*
 * The start of a trace. No slice covers a CPU before its first switch, yet the thread that ran then may have
 * had it for the whole recording.
 */
#include "analysis/why/history.h"

static struct td_error *read_first_switch(const struct td_history *history, struct td_cpu *cpu)
{
	td_scoped(stmt) sqlite3_stmt *row = NULL;
	TD_TRY(td_sql_prepare(history->db->sqlite, &row,
			      "SELECT ts, common_utid, prev_prio FROM \"%w\" WHERE common_cpu = %lld AND "
			      "buffer_id = %lld AND ts = (SELECT min(ts) FROM sched_slice WHERE cpu = %lld)",
			      history->tables[TD_EVENT_SWITCH], cpu->number, history->buffer_id,
			      cpu->number));
	struct td_error *error = NULL;
	if (td_sql_next(row, &error)) {
		cpu->opening.end = sqlite3_column_int64(row, 0);
		cpu->opening.utid = td_sql_column_integer(row, 1);
		cpu->opening.priority = td_sql_column_integer(row, 2);
	}
	return error;
}

struct td_error *td_history_opening(struct td_history *history, struct td_cpu *cpu, struct td_slice *opening)
{
	if (!cpu->opening_read && history->has_slices && history->tables[TD_EVENT_SWITCH] &&
	    !history->misses_switches) {
		cpu->opening.ts = history->first_ts;
		cpu->opening.end = history->last_ts;
		TD_TRY(read_first_switch(history, cpu));
		if (cpu->opening.utid == TD_UNKNOWN)
			TD_TRY(td_sql_integer(
				history->db->sqlite, &cpu->opening.utid,
				"SELECT utid FROM events WHERE ts = %lld AND cpu = %lld AND NOT EXISTS "
				"(SELECT 1 FROM sched_slice WHERE cpu = %lld)",
				cpu->first_ts, cpu->number, cpu->number));
		td_vec_each(loss, &history->losses)
			cpu->opening.cut |= loss->cpu == cpu->number && loss->ts < cpu->opening.end;
	}
	cpu->opening_read = true;
	*opening = cpu->opening;
	return NULL;
}

static struct td_error *find_first_run(struct td_history *history, int64_t utid, struct td_state *state)
{
	td_vec_each(cpu, &history->cpus) {
		struct td_slice opening;
		TD_TRY(td_history_opening(history, cpu, &opening));
		if (opening.utid == utid && opening.end >= state->end) {
			state->activity = TD_RUNNING;
			state->cpu = cpu->number;
			state->cut = opening.cut;
		}
	}
	return NULL;
}

struct td_error *td_history_prelude(struct td_history *history, int64_t utid, const struct td_state *first,
				    struct td_state *prelude)
{
	sqlite3 *sqlite = history->db->sqlite;
	int64_t born;
	TD_TRY(td_sql_integer(sqlite, &born, "SELECT start_ts FROM thread WHERE utid = %lld", utid));
	if (born != TD_UNKNOWN) {
		prelude->activity = first ? TD_UNBORN : TD_UNSEEN;
		return td_sql_integer(sqlite, &prelude->waker,
				      "SELECT parent_utid FROM thread WHERE utid = %lld", utid);
	}
	if (prelude->ts < history->first_ts)
		return NULL;
	struct td_wait wait = { .utid = TD_UNKNOWN };
	if (first && first->activity == TD_RUNNABLE)
		TD_TRY(td_history_wait(history, utid, first->ts, &wait));
	if (wait.utid == TD_UNKNOWN || wait.preempted)
		return find_first_run(history, utid, prelude);
	prelude->activity = TD_ASLEEP;
	prelude->waker = wait.waker;
	prelude->cut = td_history_has_loss(history, prelude->ts, prelude->end);
	return NULL;
}
