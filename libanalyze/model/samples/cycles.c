/* The cycles of periodic threads: each runs from the due time of a timer until the thread sets the next. */
#include "base/times.h"
#include "model/samples/last_cycles.h"
#include "model/samples/sources.h"
#include "model/scheduling.h"

struct timer_sleep {
	int64_t utid, due_ts, run_ts, next_ts, cpu, priority, buffer_id;
	enum td_quality quality;
	int64_t period; // since the sleep before was due
};

TD_SHAPE(sleep_shape, struct timer_sleep, TD_MEMBER(utid), TD_MEMBER(due_ts), TD_MEMBER(run_ts),
	 TD_MEMBER(next_ts), TD_MEMBER(cpu), TD_MEMBER(priority), TD_MEMBER(buffer_id), TD_MEMBER(quality));

struct cycles {
	struct td_feed *feed;
	td_loss_list losses;
	// The last cycles that would be their thread's longest if they ran until its exit:
	TD_VEC(struct td_last_cycle) doubtful;
	TD_VEC(struct timer_sleep) doubtful_sleeps;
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
	td_vec_free(&cycles->doubtful_sleeps);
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
	TD_TRY(td_vec_push(&cycles->doubtful_sleeps, *sleep));
	return td_vec_push(&cycles->doubtful, (struct td_last_cycle){ sleep->utid, cycles->first_run_ts,
								      sleep->run_ts, exit_ts });
}

static struct td_error *emit_doubtful(struct cycles *cycles)
{
	TD_TRY(td_last_cycles_end(cycles->feed->model, cycles->doubtful.at, cycles->doubtful.count));
	for (size_t i = 0; i < cycles->doubtful.count; i++) {
		TD_TRY(begin_thread(cycles, &cycles->doubtful_sleeps.at[i]));
		TD_TRY(emit(cycles, &cycles->doubtful_sleeps.at[i], cycles->doubtful.at[i].end));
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
