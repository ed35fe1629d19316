/* The history of a thread: its names, its states and its waits. */
#include "model/history.h"

#include "model/scheduling.h"
#include "model/threads.h"

static bool is_named_at(const struct td_thread_row *thread, int64_t ts)
{
	return thread->named_from <= ts && (thread->named_until == TD_UNKNOWN || ts < thread->named_until);
}

struct td_error *td_history_who(struct td_history *history, int64_t utid, int64_t ts, struct td_who *who)
{
	struct td_thread_row *thread = td_map_get(&history->names, (uint64_t)utid);
	if (!thread || !is_named_at(thread, ts)) {
		thread = TD_NEED(
			td_arena_item(&history->arena, &history->names, (uint64_t)utid, sizeof(*thread)));
		TD_TRY(td_model_thread_at(history->model, utid, ts, thread));
	}
	*who = (struct td_who){ utid, thread->pid, thread->comm ?: "<...>", thread->is_idle };
	return NULL;
}

static enum td_activity activity_of(const char *state)
{
	if (!state || state[0] == 'X' || state[0] == 'Z' || state[0] == 'x')
		return TD_UNSEEN;
	if (state[0] != 'R')
		return TD_ASLEEP;
	return strcmp(state, "Running") == 0 ? TD_RUNNING : TD_RUNNABLE;
}

static struct td_state state_of(const struct td_state_row *row)
{
	return (struct td_state){
		.activity = activity_of(row->state),
		.ts = row->ts,
		.end = row->end,
		.cpu = row->cpu,
		.waker = TD_UNKNOWN,
		.kernel_stack_id = row->kernel_stack_id,
		.user_stack_id = row->user_stack_id,
		.name = row->state,
		.blocked_function = row->blocked_function,
		.cut = row->quality == TD_CUT,
		.inferred = row->quality == TD_INFERRED,
		.open = row->dur == TD_UNKNOWN,
	};
}

static struct td_state unseen(int64_t ts, int64_t end)
{
	return (struct td_state){ TD_UNSEEN, ts, end, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN };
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

/*
 * Work out the @prelude, whose times are set, that leads up to a thread's @first state (NULL if it has none):
 * it did not exist, it slept until its first wakeup, or it ran until its first switch.
 */
static struct td_error *find_prelude(struct td_history *history, int64_t utid, const struct td_state *first,
				     struct td_state *prelude)
{
	struct td_thread_row thread;
	TD_TRY(td_model_thread(history->model, utid, &thread));
	if (thread.start_ts != TD_UNKNOWN) {
		prelude->activity = first ? TD_UNBORN : TD_UNSEEN;
		prelude->waker = thread.parent_utid;
		return NULL;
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

/* A state's waker is on the row after it, so the reading goes one row past the window. */
struct td_error *td_history_states(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				   td_states *states)
{
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_model_read_states(history->model, utid, from, INT64_MAX, &rows));
	states->count = 0;
	struct td_state last = unseen(td_min(history->first_ts, from), from);
	bool first = true;
	struct td_error *error = NULL;
	for (struct td_state_row row; td_reading_next(&rows, &row, &error); first = false) {
		struct td_state next = state_of(&row);
		last.end = next.ts;
		if (!first)
			last.waker = row.waker_utid;
		else if (next.ts > from)
			TD_TRY(find_prelude(history, utid, &next, &last));
		if (last.end > td_max(from, last.ts))
			TD_TRY(td_vec_push(states, last));
		if (next.ts >= to)
			return NULL;
		last = next;
	}
	TD_TRY(error);
	if (first) {
		last.end = td_max(history->last_ts, from);
		TD_TRY(find_prelude(history, utid, NULL, &last));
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

struct td_wait td_wait_of_row(const struct td_wait_row *row)
{
	return (struct td_wait){
		.utid = row->utid,
		.ts = row->ts,
		.end = row->end,
		.due = row->expiry_ts != TD_UNKNOWN && row->expiry_ts < row->ts ? row->expiry_ts : row->ts,
		.lacks_wakeup = row->wakeup_ts == TD_UNKNOWN,
		.queued = row->wakeup_ts > row->ts ? td_min(row->wakeup_ts, row->end) : row->ts,
		.pid = row->pid,
		.cpu = row->cpu,
		.priority = row->priority,
		.waker = row->waker_utid,
		.waker_cpu = row->waker_cpu,
		.comm = row->comm,
		.waker_context = row->waker_context,
		.preempted = row->kind && strcmp(row->kind, "preempt") == 0,
		.by_timer = row->expiry_ts != TD_UNKNOWN,
		.open = row->ts != TD_UNKNOWN && row->dur == TD_UNKNOWN,
		.cut = row->quality == TD_CUT,
	};
}

struct td_error *td_history_wait(struct td_history *history, int64_t utid, int64_t ts, struct td_wait *wait)
{
	struct td_wait_row row;
	TD_TRY(td_model_wait(history->model, utid, ts, &row));
	*wait = td_wait_of_row(&row);
	if (row.ts == TD_UNKNOWN)
		wait->ts = wait->end = wait->due = wait->queued = ts;
	return NULL;
}
