#include "model/samples/last_cycles.h"

#include "model/rows.h"

struct act {
	int64_t utid, ts;
	const char *name;
};

TD_SHAPE(act_shape, struct act, TD_MEMBER(utid), TD_MEMBER(ts), TD_MEMBER(name));

/* A sleep is something new if the thread has so far slept only on its timers. */
static struct td_error *end_at_new_sleep(struct td_model *model, struct td_last_cycle *cycle)
{
	struct act sleep;
	TD_TRY(td_model_first(
		model, &act_shape, &sleep,
		"SELECT ts FROM thread_state WHERE utid = ?1 AND ts >= ?3 AND state = 'S' AND"
		" (SELECT count(*) FROM thread_state WHERE utid = ?1 AND ts >= ?2 AND ts < ?3 AND state = 'S') <="
		" (SELECT count(*) FROM td_timer_sleep WHERE utid = ?1 AND ts >= ?2) ORDER BY ts",
		TD_ROW(td_integer(cycle->utid), td_integer(cycle->first_run_ts), td_integer(cycle->run_ts))));
	if (sleep.ts != TD_UNKNOWN)
		cycle->end = td_min(cycle->end, sleep.ts);
	return NULL;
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
		if (call.ts < cycles[at].run_ts && !td_strings_add(&usual, key, sizeof(key)))
			return td_error_nomem();
		if (!td_strings_find(&usual, key, sizeof(key)))
			cycles[at].end = td_min(cycles[at].end, call.ts);
	}
	return error;
}

struct td_error *td_last_cycles_end(struct td_model *model, struct td_last_cycle *cycles, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TD_TRY(end_at_new_sleep(model, &cycles[i]));
	return count ? end_at_new_calls(model, cycles, count) : NULL;
}
