#include "analysis/delay/stall.h"

#include "analysis/causes/cause.h"
#include "analysis/causes/conversation.h"
#include "model/threads.h"

/* Where system calls were not recorded, a waker that ends this soon is taken to have been waited for to end.
 */
static const int64_t WAKE_TO_EXIT = 1000000;

/* Among all the threads of a trace, a shorter uninterruptible sleep is the ordinary cost of I/O. */
static const int64_t SHORTEST_BLOCK = 10000000;

struct tally {
	int64_t runnable, busy; // busy: running, runnable, in state D or stopped
};

struct moment {
	struct td_state state;
	struct tally before; // in the life's earlier moments
};

/* A stretch of one thread's life, with running totals, since many sleepers may wait for one busy thread. */
struct life {
	int64_t from, to;
	TD_VEC(struct moment) moments;
	TD_VEC(size_t) sleeps; // indexes into moments
};

struct chain {
	const struct chain *woke;
	int64_t utid;
	size_t length;
};

void td_stalls_free(struct td_stalls *stalls)
{
	td_map_each(slot, &stalls->lives) {
		struct life *life = slot->value;
		td_vec_free(&life->moments);
		td_vec_free(&life->sleeps);
	}
	td_map_free(&stalls->lives);
	td_map_free(&stalls->first_wakes);
	td_arena_free(&stalls->arena);
}

static bool is_stop(const struct td_state *state)
{
	return state->name && (state->name[0] == 'T' || state->name[0] == 't');
}

static bool is_busy(const struct td_state *state)
{
	return state->activity == TD_RUNNING || state->activity == TD_RUNNABLE || td_is_d_state(state) ||
	       is_stop(state);
}

static struct tally tally_until(const struct moment *moment, int64_t ts)
{
	const struct td_state *state = &moment->state;
	int64_t time = state->cut ? 0 : td_max(td_time_sub(td_min(ts, state->end), state->ts), 0);
	return (struct tally){ td_time_add(moment->before.runnable,
					   state->activity == TD_RUNNABLE ? time : 0),
			       td_time_add(moment->before.busy, is_busy(state) ? time : 0) };
}

static struct td_error *read_life(struct td_stalls *stalls, int64_t utid, struct life *life)
{
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(stalls->history, utid, life->from, life->to, &states));
	life->moments.count = life->sleeps.count = 0;
	struct tally total = { 0 };
	td_vec_each(state, &states) {
		if (!state->cut && (state->activity == TD_ASLEEP || state->activity == TD_UNBORN))
			TD_TRY(td_vec_push(&life->sleeps, life->moments.count));
		TD_TRY(td_vec_push(&life->moments, (struct moment){ *state, total }));
		total = tally_until(&life->moments.at[life->moments.count - 1], state->end);
	}
	return NULL;
}

/* A window that mostly overlaps the last one is read with a margin, for the next that will. */
static struct td_error *find_life(struct td_stalls *stalls, int64_t utid, int64_t from, int64_t to,
				  const struct life **found)
{
	struct life *life =
		TD_NEED(td_arena_item(&stalls->arena, &stalls->lives, (uint64_t)utid, sizeof(*life)));
	*found = life;
	if (life->moments.count && from >= life->from && to <= life->to)
		return NULL;
	int64_t length = td_time_sub(to, from);
	bool overlaps = life->moments.count &&
			td_time_sub(td_min(to, life->to), td_max(from, life->from)) > length / 2;
	int64_t margin = overlaps ? length / 4 : 0;
	life->from = td_min(from, td_max(td_time_sub(from, margin), stalls->history->first_ts));
	life->to = td_time_add(to, margin);
	return read_life(stalls, utid, life);
}

static struct tally tally_at(const struct life *life, int64_t ts)
{
	size_t after = td_vec_bisect(moment, &life->moments, moment->state.ts <= ts);
	return after ? tally_until(&life->moments.at[after - 1], ts) : (struct tally){ 0 };
}

/* Add to *@time how long the thread @waker and its own wakers were @busy, or else runnable. */
static struct td_error *add_chain(struct td_stalls *stalls, const struct chain *woke, int64_t waker,
				  int64_t from, int64_t to, bool busy, int64_t *time)
{
	for (const struct chain *link = woke; link; link = link->woke)
		if (link->utid == waker)
			return NULL;
	if (waker == TD_UNKNOWN || woke->length == TD_LONGEST_CHAIN || to <= from)
		return NULL;
	const struct chain chain = { woke, waker, woke->length + 1 };
	const struct life *life;
	TD_TRY(find_life(stalls, waker, from, to, &life));
	struct tally first = tally_at(life, from), last = tally_at(life, to);
	*time = td_time_add(*time, busy ? last.busy - first.busy : last.runnable - first.runnable);
	for (size_t i = td_vec_bisect(index, &life->sleeps, life->moments.at[*index].state.end <= from);
	     i < life->sleeps.count; i++, stalls->steps++) {
		const struct td_state *state = &life->moments.at[life->sleeps.at[i]].state;
		if (state->ts >= to)
			break;
		if (busy && is_busy(state))
			continue;
		struct td_sleep sleep = { .waker = state->waker };
		if (busy && state->waker == TD_UNKNOWN && state->activity == TD_ASLEEP)
			TD_TRY(td_sleep_read(stalls->history, waker, state, &sleep));
		TD_TRY(add_chain(stalls, &chain, sleep.waker, td_max(state->ts, from), td_min(state->end, to),
				 busy, time));
	}
	return NULL;
}

struct td_error *td_chain_stall(struct td_stalls *stalls, int64_t utid, const struct td_state *sleep,
				int64_t *stalled)
{
	*stalled = 0;
	return add_chain(stalls, &(struct chain){ .utid = utid }, sleep->waker, sleep->ts, sleep->end, false,
			 stalled);
}

static struct td_error *counts_whole(struct td_stalls *stalls, struct td_sleep *sleep, bool *whole)
{
	struct td_history *history = stalls->history;
	const struct td_state *state = &sleep->state;
	struct td_stop_row stop;
	TD_TRY(td_history_stop(history, sleep->utid, state->ts, &stop));
	*whole = is_stop(state) || stop.reason;
	if (*whole)
		return NULL;
	if (td_is_d_state(state)) {
		// Many of the kernel's threads poll in this state.
		struct td_who who;
		TD_TRY(td_history_who(history, sleep->utid, state->ts, &who));
		*whole = stalls->rule != TD_STALL_STARVED ||
			 (!td_is_kernel_thread(who.comm) &&
			  td_time_sub(state->end, state->ts) >= SHORTEST_BLOCK);
		return NULL;
	}
	if (stalls->rule == TD_STALL_STARVED || sleep->wait.by_timer)
		return NULL;
	enum td_lock_sign lock;
	enum td_cause cause;
	struct td_claim claim;
	TD_TRY(td_sleep_lock_sign(history, sleep, &lock));
	TD_TRY(td_cause_of_sleep(history, sleep, &cause, &claim));
	*whole = lock == TD_LOCK_HELD || cause != TD_CAUSE_UNKNOWN;
	return NULL;
}

/*
 * Without system calls, a waker that soon ends may have been joined, or may have released a lock first. A
 * real-time thread is held up either way if that waker was kept from running for most of the sleep.
 */
static struct td_error *seems_to_join(struct td_stalls *stalls, const struct td_sleep *sleep, bool *joins)
{
	struct td_thread_row waker;
	int64_t length = td_time_sub(sleep->state.end, sleep->state.ts), starved = 0;
	TD_TRY(td_model_thread(stalls->history->model, sleep->waker, &waker));
	*joins = waker.end_ts != TD_UNKNOWN &&
		 td_time_sub(waker.end_ts, sleep->state.end) < td_max(WAKE_TO_EXIT, length / 20);
	if (*joins && td_is_urgent(sleep->wait.priority, sleep->wait.comm))
		TD_TRY(td_chain_stall(stalls, sleep->utid, &sleep->state, &starved));
	*joins &= starved <= length / 2;
	return NULL;
}

/* A sleeper means to wait for a connection, for a child or a thread to finish, or for a signal that is no
 * reply. */
static struct td_error *waits_on_purpose(struct td_stalls *stalls, const struct td_sleep *sleep,
					 enum td_role role, bool *awaits)
{
	struct td_span_row call;
	TD_TRY(td_model_span_at(stalls->history->model, TD_SPAN_SYSCALL, sleep->waker, sleep->state.end,
				&call));
	*awaits = td_name_is_among(sleep->call.name, "wait4 waitid waitpid accept*") ||
		  (role != TD_ROLE_CLIENT &&
		   td_name_is_among(sleep->call.name, "pause rt_sigsuspend rt_sigtimedwait*")) ||
		  td_name_is_among(call.name, "exit exit_group");
	return *awaits || call.name ? NULL : seems_to_join(stalls, sleep, awaits);
}

static struct td_error *measure_peer(struct td_stalls *stalls, struct td_sleep *sleep, int64_t *stalled)
{
	const struct td_state *state = &sleep->state;
	int64_t length = td_time_sub(state->end, state->ts), busy = 0;
	bool awaits;
	enum td_role role;
	enum td_lock_sign lock;
	TD_TRY(td_sleep_lock_sign(stalls->history, sleep, &lock));
	TD_TRY(td_sleep_role(stalls->history, &stalls->first_wakes, &stalls->arena, sleep, &role));
	TD_TRY(waits_on_purpose(stalls, sleep, role, &awaits));
	if (awaits && (sleep->call.name || stalls->rule != TD_STALL_ALL))
		return NULL;

	// A periodic thread that seldom blocks is not waiting for work when it does, and nor is one that
	// writes.
	bool held_up = false;
	if (stalls->rule == TD_STALL_ALL && (!sleep->call.name || lock))
		TD_TRY(td_sleep_is_mid_cycle(stalls->history, sleep, &held_up));
	if (held_up)
		TD_TRY(td_sleeper_runs_through(stalls->history, sleep, &held_up));
	held_up |= stalls->rule == TD_STALL_ALL &&
		   td_name_is_among(sleep->call.name, "write* send* connect mq_timedsend* msgsnd");
	if ((role == TD_ROLE_CLIENT && !awaits) || held_up) {
		*stalled = length;
		return NULL;
	}
	// Two threads that hand a lock back and forth look like a client and its server.
	bool serves = role == TD_ROLE_SERVER && sleep->call.name && !lock;
	if (serves || awaits || stalls->rule != TD_STALL_ALL)
		return NULL;
	TD_TRY(add_chain(stalls, &(struct chain){ .utid = sleep->utid }, sleep->waker, state->ts, state->end,
			 true, &busy));
	*stalled = busy >= length / 2 ? busy : 0;
	if (!*stalled && role != TD_ROLE_SERVER && (!sleep->call.name || lock) &&
	    length > stalls->doubtful.dur)
		stalls->doubtful = (struct td_delay){ TD_DELAY_SLEEP, sleep->utid, state->ts, length };
	return NULL;
}

struct td_error *td_sleep_stall(struct td_stalls *stalls, struct td_sleep *sleep, int64_t *stalled)
{
	const struct td_state *state = &sleep->state;
	*stalled = 0;
	if (state->cut || !state->name)
		return NULL;
	bool whole;
	TD_TRY(counts_whole(stalls, sleep, &whole));
	if (whole)
		*stalled = td_time_sub(state->end, state->ts);
	if (whole || sleep->wait.by_timer || sleep->waker == TD_UNKNOWN ||
	    td_sleep_is_idle(state->name, sleep->wait.comm))
		return NULL;
	if (stalls->rule != TD_STALL_STARVED)
		return measure_peer(stalls, sleep, stalled);
	bool awaits;
	TD_TRY(td_sleep_look(stalls->history, sleep));
	TD_TRY(waits_on_purpose(stalls, sleep, TD_ROLE_NONE, &awaits));
	return awaits ? NULL : td_chain_stall(stalls, sleep->utid, state, stalled);
}
