/* The cycles of periodic threads: each runs from the due time of a timer until the thread sets the next. */
#include "base/times.h"
#include "model/samples/feed.h"
#include "model/scheduling.h"

struct timer_sleep {
	int64_t utid, due_ts, run_ts, next_ts, cpu, priority, buffer_id;
	enum td_quality quality;
	int64_t period; // since the sleep before was due
};

TD_SHAPE(sleep_shape, struct timer_sleep, TD_MEMBER(utid), TD_MEMBER(due_ts), TD_MEMBER(run_ts),
	 TD_MEMBER(next_ts), TD_MEMBER(cpu), TD_MEMBER(priority), TD_MEMBER(buffer_id), TD_MEMBER(quality));

/* The last cycle of a thread that exits, if it would be the thread's longest by lasting until that exit. */
struct last_cycle {
	struct timer_sleep sleep;
	int64_t first_run_ts; // when the thread's first cycle began to run
	int64_t end; // the thread's exit, until an earlier end is found
	bool has_calls; // the thread's system calls were recorded
};

typedef TD_VEC(struct last_cycle) last_cycles;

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
static int64_t end_within(const struct last_cycle *cycle, const struct td_state_row *state,
			  const struct habits *habits, int64_t timer_sleeps)
{
	if (!strcmp(state->state, "S") && habits->sleeps <= timer_sleeps)
		return state->ts;
	if (!strcmp(state->state, "Running") && !cycle->has_calls && habits->used > habits->most_used)
		return td_time_sub(state->end, habits->used - habits->most_used);
	return INT64_MAX;
}

static struct td_error *end_at_new_state(struct td_model *model, struct last_cycle *cycle)
{
	td_scoped(vec) TD_VEC(struct act) starts = { 0 }; // of the cycles after the first
	TD_TRY(td_model_all(
		model, &act_shape, &starts,
		"SELECT run_ts AS ts FROM td_timer_sleep WHERE utid = ?1 AND run_ts > ?2 ORDER BY 1",
		TD_ROW(td_integer(cycle->sleep.utid), td_integer(cycle->first_run_ts))));
	td_scoped(reading) struct td_reading states = { 0 };
	TD_TRY(td_model_read_states(model, cycle->sleep.utid, cycle->first_run_ts, cycle->end, &states));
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
		if (state.end > cycle->sleep.run_ts)
			cycle->end =
				td_min(cycle->end, end_within(cycle, &state, &habits, (int64_t)starts.count));
		else
			habits.sleeps += !strcmp(state.state, "S");
	}
	cycle->end = td_max(cycle->end, cycle->sleep.run_ts);
	return error;
}

/* One pass over the system calls serves all the threads. */
static struct td_error *end_at_new_calls(struct td_model *model, last_cycles *all)
{
	int64_t from = INT64_MAX, to = INT64_MIN;
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(&sql, "SELECT utid, ts, name FROM span WHERE kind = 'syscall' AND ts BETWEEN ?1 AND ?2"
			  " AND utid IN (");
	td_vec_each(cycle, all) {
		from = td_min(from, cycle->first_run_ts);
		to = td_max(to, cycle->end);
		td_sql_append(&sql, "%s%lld", cycle == all->at ? "" : ", ", cycle->sleep.utid);
	}
	td_buf_puts(&sql, ") ORDER BY ts");
	TD_TRY(td_buf_check(&sql));
	td_scoped(reading) struct td_reading calls = { 0 };
	TD_TRY(td_reading_start(&calls, model, &act_shape, sql.data,
				TD_ROW(td_integer(from), td_integer(to))));
	td_scoped(strings) struct td_strings usual = { 0 };
	struct td_error *error = NULL;
	for (struct act call; td_reading_next(&calls, &call, &error);) {
		struct last_cycle *cycle = all->at + td_vec_bisect(each, all, each->sleep.utid < call.utid);
		const int64_t key[] = { call.utid, (intptr_t)call.name };
		if (cycle == all->at + all->count || call.ts < cycle->first_run_ts)
			continue;
		cycle->has_calls = true;
		if (call.ts < cycle->sleep.run_ts)
			TD_NEED(td_strings_add(&usual, key, sizeof(key)));
		else if (!td_strings_find(&usual, key, sizeof(key)))
			cycle->end = td_min(cycle->end, call.ts);
	}
	return error;
}

struct cycles {
	struct td_feed *feed;
	td_loss_list losses;
	last_cycles doubtful; // in the order of their utids
	// Of the thread that is being read:
	int64_t utid, first_run_ts, last_due, longest;
	struct td_reading states;
	struct td_state_row state; // the first that may overlap the next cycle
	bool has_state;
};

static void td_drop_cycles(struct cycles *cycles)
{
	td_vec_free(&cycles->losses);
	td_vec_free(&cycles->doubtful);
	td_reading_end(&cycles->states);
}

static struct td_error *next_state(struct cycles *cycles)
{
	struct td_error *error = NULL;
	cycles->has_state = td_reading_next(&cycles->states, &cycles->state, &error);
	return error;
}

static struct td_error *begin_thread(struct cycles *cycles, const struct timer_sleep *first)
{
	cycles->utid = first->utid;
	cycles->first_run_ts = first->run_ts;
	cycles->last_due = TD_UNKNOWN;
	cycles->longest = 0;
	if (!cycles->feed->query->run_times)
		return NULL;
	TD_TRY(td_model_read_states(cycles->feed->model, first->utid, first->due_ts, INT64_MAX,
				    &cycles->states));
	return next_state(cycles);
}

/* A thread goes on from one sleep before it begins the next, so its states are read once. */
static struct td_error *measure_run(struct cycles *cycles, int64_t from, int64_t to, int64_t *run)
{
	*run = 0;
	const struct td_state_row *state = &cycles->state;
	while (cycles->has_state && state->ts < to) {
		if (state->end > from && state->state && !strcmp(state->state, "Running"))
			*run = td_time_add(*run,
					   td_time_sub(td_min(state->end, to), td_max(state->ts, from)));
		if (state->end > to)
			break;
		TD_TRY(next_state(cycles));
	}
	return NULL;
}

/* An @end of TD_UNKNOWN leaves it open. */
static struct td_error *emit(struct cycles *cycles, const struct timer_sleep *sleep, int64_t end)
{
	struct td_feed *feed = cycles->feed;
	struct td_cycle cycle = { sleep->period, TD_UNKNOWN, TD_UNKNOWN };
	struct td_sample sample = td_blank_sample;
	sample.ts = sleep->due_ts;
	sample.utid = sleep->utid;
	sample.cpu = sleep->cpu;
	sample.priority = sleep->priority;
	sample.buffer_id = sleep->buffer_id;
	sample.quality = sleep->quality;
	sample.cycle = &cycle;
	if (end != TD_UNKNOWN)
		sample.dur = td_time_sub(end, sample.ts);
	if (td_losses_overlap(&cycles->losses, sample.ts, sample.dur))
		sample.quality = TD_CUT;
	if (sleep->run_ts != TD_UNKNOWN)
		cycle.delay = td_time_sub(sleep->run_ts, sleep->due_ts);
	if (feed->query->run_times && end != TD_UNKNOWN && sleep->run_ts != TD_UNKNOWN)
		TD_TRY(measure_run(cycles, sleep->run_ts, end, &cycle.run));
	return td_feed_sample(feed, &sample, TD_UNKNOWN);
}

static struct td_error *take_sleep(struct cycles *cycles, struct timer_sleep *sleep)
{
	if (sleep->utid != cycles->utid)
		TD_TRY(begin_thread(cycles, sleep));
	bool is_first = cycles->last_due == TD_UNKNOWN;
	sleep->period = is_first ? TD_UNKNOWN : td_time_sub(sleep->due_ts, cycles->last_due);
	cycles->last_due = sleep->due_ts;
	if (sleep->next_ts != TD_UNKNOWN) {
		cycles->longest = td_max(cycles->longest, td_time_sub(sleep->next_ts, sleep->due_ts));
		return emit(cycles, sleep, sleep->next_ts);
	}
	if (is_first) // to sleep once is not to be periodic
		return NULL;
	int64_t exit_ts = td_feed_thread_end(cycles->feed, sleep->utid);
	if (sleep->run_ts == TD_UNKNOWN || exit_ts < sleep->run_ts)
		return emit(cycles, sleep, TD_UNKNOWN);
	sleep->quality = td_max(sleep->quality, TD_INFERRED);
	if (td_time_sub(exit_ts, sleep->due_ts) <= cycles->longest)
		return emit(cycles, sleep, exit_ts);
	return td_vec_push(&cycles->doubtful, (struct last_cycle){ *sleep, cycles->first_run_ts, exit_ts });
}

/*
 * No timer marks the end of a last cycle, and winding up can take longer than any cycle. So it ends where the
 * thread first does what it did in no cycle before: it sleeps, or makes a new system call, or, where those
 * are not recorded, uses more CPU time.
 */
static struct td_error *emit_doubtful(struct cycles *cycles)
{
	if (cycles->doubtful.count)
		TD_TRY(end_at_new_calls(cycles->feed->model, &cycles->doubtful));
	td_vec_each(last, &cycles->doubtful) {
		TD_TRY(end_at_new_state(cycles->feed->model, last));
		TD_TRY(begin_thread(cycles, &last->sleep));
		TD_TRY(emit(cycles, &last->sleep, last->end));
	}
	return NULL;
}

struct td_error *td_feed_cycles(struct td_feed *feed)
{
	bool found;
	TD_TRY(td_model_has_table(feed->model, "td_timer_sleep", &found));
	int64_t buffer_id = feed->model->main->buffer_id;
	if (!found || (feed->scope->buffer_id != TD_UNKNOWN && feed->scope->buffer_id != buffer_id))
		return NULL;
	td_scoped(cycles) struct cycles cycles = { feed, .utid = TD_UNKNOWN };
	TD_TRY(td_feed_losses(feed, buffer_id, buffer_id, &cycles.losses));
	// A sleep that ended before it was due was a wait for something else, with a timeout.
	td_scoped(reading) struct td_reading sleeps = { 0 };
	TD_TRY(td_reading_start(&sleeps, feed->model, &sleep_shape,
				"SELECT utid, due_ts, run_ts, next_ts, cpu, priority, buffer_id, quality"
				" FROM td_timer_sleep WHERE coalesce(run_ts, next_ts, ?1) >= due_ts"
				" ORDER BY utid, ts, id",
				TD_ROW(td_integer(feed->model->main->last_ts))));
	struct td_error *error = NULL;
	for (struct timer_sleep sleep; td_reading_next(&sleeps, &sleep, &error);)
		TD_TRY(take_sleep(&cycles, &sleep));
	return error ?: emit_doubtful(&cycles);
}
