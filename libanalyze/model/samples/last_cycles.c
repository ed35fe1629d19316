#include "model/samples/last_cycles.h"

#include "base/times.h"
#include "model/scheduling.h"

struct act {
	int64_t utid, ts;
	const char *name;
};

TD_SHAPE(act_shape, struct act, TD_MEMBER(utid), TD_MEMBER(ts), TD_MEMBER(name));

struct habits {
	int64_t used, most_used; // CPU time, in this cycle and in any before
	int64_t sleeps; // interruptible ones, on its timers or not
};

/* When the cycle ends within @state, if that is so. */
static int64_t end_within(const struct td_last_cycle *cycle, const struct td_state_row *state,
			  const struct habits *habits, int64_t timer_sleeps)
{
	if (!strcmp(state->state, "S") && habits->sleeps <= timer_sleeps)
		return state->ts;
	if (!strcmp(state->state, "Running") && !cycle->has_calls && habits->used > habits->most_used)
		return td_time_sub(state->end, habits->used - habits->most_used);
	return INT64_MAX;
}

static struct td_error *end_at_new_state(struct td_model *model, struct td_last_cycle *cycle)
{
	td_scoped(vec) TD_VEC(struct act) starts = { 0 }; // of the cycles after the first
	TD_TRY(td_model_all(
		model, &act_shape, &starts,
		"SELECT run_ts AS ts FROM td_timer_sleep WHERE utid = ?1 AND run_ts > ?2 ORDER BY 1",
		TD_ROW(td_integer(cycle->utid), td_integer(cycle->first_run_ts))));
	td_scoped(reading) struct td_reading states = { 0 };
	TD_TRY(td_model_read_states(model, cycle->utid, cycle->first_run_ts, cycle->end, &states));
	struct habits habits = { 0 };
	size_t begun = 0;
	struct td_error *error = NULL;
	for (struct td_state_row state; td_reading_next(&states, &state, &error);) {
		for (; begun < starts.count && starts.at[begun].ts < state.end; begun++) {
			habits.most_used = td_max(habits.most_used, habits.used);
			habits.used = 0;
		}
		state.state = state.state ?: "";
		if (!strcmp(state.state, "Running"))
			habits.used = td_time_add(habits.used, td_time_sub(state.end, state.ts));
		if (state.end > cycle->run_ts)
			cycle->end =
				td_min(cycle->end, end_within(cycle, &state, &habits, (int64_t)starts.count));
		else
			habits.sleeps += !strcmp(state.state, "S");
	}
	cycle->end = td_max(cycle->end, cycle->run_ts);
	return error;
}

/* One pass over the system calls serves all the threads. */
static struct td_error *end_at_new_calls(struct td_model *model, struct td_last_cycle *cycles, size_t count)
{
	const struct {
		struct td_last_cycle *at;
		size_t count;
	} all = { cycles, count };
	int64_t from = INT64_MAX, to = INT64_MIN;
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(&sql, "SELECT utid, ts, name FROM span WHERE kind = 'syscall' AND ts BETWEEN ?1 AND ?2"
			  " AND utid IN (");
	td_vec_each(cycle, &all) {
		from = td_min(from, cycle->first_run_ts);
		to = td_max(to, cycle->end);
		td_sql_append(&sql, "%s%lld", cycle == cycles ? "" : ", ", cycle->utid);
	}
	td_buf_puts(&sql, ") ORDER BY ts");
	TD_TRY(td_buf_check(&sql));
	td_scoped(reading) struct td_reading calls = { 0 };
	TD_TRY(td_reading_start(&calls, model, &act_shape, sql.data,
				TD_ROW(td_integer(from), td_integer(to))));
	td_scoped(strings) struct td_strings usual = { 0 };
	struct td_error *error = NULL;
	for (struct act call; td_reading_next(&calls, &call, &error);) {
		size_t at = td_vec_bisect(each, &all, each->utid < call.utid);
		const int64_t key[] = { call.utid, (intptr_t)call.name };
		if (at == count || call.ts < cycles[at].first_run_ts)
			continue;
		cycles[at].has_calls = true;
		if (call.ts < cycles[at].run_ts && !td_strings_add(&usual, key, sizeof(key)))
			return td_error_nomem();
		if (!td_strings_find(&usual, key, sizeof(key)))
			cycles[at].end = td_min(cycles[at].end, call.ts);
	}
	return error;
}

struct td_error *td_last_cycles_end(struct td_model *model, struct td_last_cycle *cycles, size_t count)
{
	if (count)
		TD_TRY(end_at_new_calls(model, cycles, count));
	for (size_t i = 0; i < count; i++)
		TD_TRY(end_at_new_state(model, &cycles[i]));
	return NULL;
}
