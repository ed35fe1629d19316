#include "analysis/causes/conversation.h"

#include "model/scheduling.h"

enum {
	NEIGHBOURS = 8, // sleeps on either side that show a thread's habit
	HABIT = 3, // of those, that make one
	MOST_SLEEPS = 256, // of a thread, that are searched for a wakeup
};

/* When @waker first woke @utid between @from and @to; INT64_MAX if it did not. */
static struct td_error *find_wake(struct td_history *history, int64_t waker, int64_t utid, int64_t from,
				  int64_t to, int64_t *ts)
{
	*ts = INT64_MAX;
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_model_read_states(history->model, utid, from, td_time_add(to, 1), &rows));
	struct td_error *error = NULL;
	bool may_sleep = true;
	struct td_state_row row;
	for (size_t steps = 0; steps <= (size_t)3 * MOST_SLEEPS && td_reading_next(&rows, &row, &error);
	     steps++) {
		bool may_be_woken = may_sleep && row.ts > from &&
				    (row.waker_utid == waker || row.waker_utid == TD_UNKNOWN);
		may_sleep = !row.state || row.state[0] != 'R';
		if (!may_be_woken)
			continue;
		struct td_state state;
		TD_TRY(td_history_state(history, utid, row.ts - 1, &state));
		struct td_sleep sleep = { .waker = state.waker };
		if (state.activity == TD_ASLEEP && state.waker == TD_UNKNOWN)
			TD_TRY(td_sleep_read(history, utid, &state, &sleep));
		// A lock in the kernel is no part of their conversation.
		if (state.activity == TD_ASLEEP && sleep.waker == waker && !td_is_d_state(&state)) {
			*ts = state.end;
			break;
		}
	}
	return error;
}

static struct td_error *find_first_wake(struct td_history *history, struct td_map *known,
					struct td_arena *arena, int64_t waker, int64_t utid, int64_t *ts)
{
	uint64_t pair = (uint64_t)waker << 32 ^ (uint64_t)utid;
	int64_t *first = td_map_get(known, pair);
	if (!first) {
		first = TD_NEED(td_arena_alloc(arena, sizeof(*first)));
		TD_TRY(td_map_put(known, pair, first));
		TD_TRY(find_wake(history, waker, utid, history->first_ts, history->last_ts, first));
	}
	*ts = *first;
	return NULL;
}

/* Move @sleep to the thread's next interruptible one, or its previous. Its utid is TD_UNKNOWN if there is
 * none. */
static struct td_error *step(struct td_history *history, bool forward, struct td_sleep *sleep)
{
	struct td_state state = sleep->state;
	int64_t utid = sleep->utid;
	sleep->utid = TD_UNKNOWN;
	for (int steps = 0; steps < MOST_SLEEPS && (forward ? !state.open : state.ts > history->first_ts);
	     steps++) {
		TD_TRY(td_history_state(history, utid, forward ? state.end : state.ts - 1, &state));
		if (state.activity == TD_UNSEEN || state.activity == TD_UNBORN)
			break;
		if (state.activity == TD_ASLEEP && !td_is_d_state(&state))
			return td_sleep_read(history, utid, &state, sleep);
	}
	return NULL;
}

/* Where timers were not recorded, any hard interrupt may be one. */
static bool is_rest(const struct td_history *history, const struct td_sleep *sleep)
{
	return sleep->utid != TD_UNKNOWN &&
	       (sleep->wait.by_timer ||
		(!history->tables[TD_EVENT_TIMER_START] && td_sleep_ended_by_interrupt(sleep)));
}

struct td_error *td_sleep_is_mid_cycle(struct td_history *history, struct td_sleep *sleep, bool *mid_cycle)
{
	struct td_timer_sleep_row timer;
	TD_TRY(td_sleep_look(history, sleep));
	TD_TRY(td_history_timer_sleep(history, sleep->utid, sleep->state.ts, &timer));
	// A wait for work may have a timeout, which ends those around it.
	*mid_cycle = timer.ts < sleep->run_ts;
	for (int forward = 0; forward < 2 && *mid_cycle; forward++) {
		// A lock may be lost to another waiter, and waited for again.
		struct td_sleep next = *sleep;
		for (int i = 0; i < 2 && next.utid != TD_UNKNOWN && !is_rest(history, &next); i++)
			TD_TRY(step(history, forward, &next));
		*mid_cycle = is_rest(history, &next);
	}
	return NULL;
}

/* Count, up to HABIT, the sleeps around @sleep that are rests, or else those that are about as long as it. */
static struct td_error *count_nearby(struct td_history *history, const struct td_sleep *sleep, bool rests,
				     int *count)
{
	int64_t least = td_time_sub(sleep->state.end, sleep->state.ts) / 4;
	*count = 0;
	for (int forward = 0; forward < 2; forward++) {
		struct td_sleep next = *sleep;
		for (int i = 0; i < NEIGHBOURS && next.utid != TD_UNKNOWN && *count < HABIT; i++) {
			TD_TRY(step(history, forward, &next));
			*count += rests ? is_rest(history, &next)
					: next.utid != TD_UNKNOWN && next.waker == sleep->waker &&
						  td_time_sub(next.state.end, next.state.ts) >= least;
		}
	}
	return NULL;
}

/*
 * A server may greet first, and a trace may start with a reply. So a sleep that stands out is a wait for work
 * only if its waker keeps its own pace, as a client does.
 */
static struct td_error *doubt_server(struct td_history *history, struct td_sleep *sleep, bool asked,
				     enum td_role *role)
{
	int alike, rests;
	TD_TRY(count_nearby(history, sleep, false, &alike));
	if (alike == HABIT)
		return NULL;
	struct td_sleep waker = { sleep->waker };
	TD_TRY(td_history_state(history, sleep->waker, sleep->state.end, &waker.state));
	TD_TRY(count_nearby(history, &waker, true, &rests));
	if (rests == HABIT)
		return NULL;
	bool mid_cycle;
	TD_TRY(td_sleep_is_mid_cycle(history, sleep, &mid_cycle));
	*role = asked && mid_cycle ? TD_ROLE_CLIENT : TD_ROLE_NONE;
	return NULL;
}

struct td_error *td_sleep_role(struct td_history *history, struct td_map *first_wakes, struct td_arena *arena,
			       struct td_sleep *sleep, enum td_role *role)
{
	*role = TD_ROLE_NONE;
	int64_t asked, ours = INT64_MAX, theirs = INT64_MAX;
	TD_TRY(td_sleep_find_request(history, sleep, &asked));
	TD_TRY(find_first_wake(history, first_wakes, arena, sleep->utid, sleep->waker, &ours));
	TD_TRY(find_first_wake(history, first_wakes, arena, sleep->waker, sleep->utid, &theirs));
	if (ours != INT64_MAX && theirs < ours)
		*role = TD_ROLE_SERVER;
	else if (theirs != INT64_MAX && asked != INT64_MAX && ours < theirs)
		*role = TD_ROLE_CLIENT;
	return *role == TD_ROLE_SERVER ? doubt_server(history, sleep, asked != INT64_MAX, role) : NULL;
}

struct td_error *td_sleep_find_request(struct td_history *history, struct td_sleep *sleep, int64_t *ts)
{
	TD_TRY(td_sleep_look(history, sleep));
	return find_wake(history, sleep->utid, sleep->waker, sleep->run_ts, sleep->state.ts, ts);
}

struct td_error *td_sleeper_makes_requests(struct td_history *history, const struct td_sleep *sleep,
					   bool *asks)
{
	int votes = 0;
	for (int forward = 0; forward < 2; forward++) {
		struct td_sleep next = *sleep;
		for (int i = 0; i < NEIGHBOURS && next.utid != TD_UNKNOWN; i++) {
			int64_t asked;
			if (next.waker == sleep->waker && (i || forward)) {
				TD_TRY(td_sleep_find_request(history, &next, &asked));
				// A socket also wakes its reader when the request has been taken.
				votes += asked == INT64_MAX ? -1 : 2;
			}
			TD_TRY(step(history, forward, &next));
		}
	}
	*asks = votes > 0;
	return NULL;
}

struct td_error *td_sleeper_runs_through(struct td_history *history, const struct td_sleep *sleep,
					 bool *runs_through)
{
	*runs_through = false;
	for (int forward = 0; forward < 2; forward++) {
		struct td_sleep next = *sleep;
		for (int i = 0; i < NEIGHBOURS && next.utid != TD_UNKNOWN && !*runs_through; i++) {
			bool rested = is_rest(history, &next);
			TD_TRY(step(history, forward, &next));
			*runs_through = rested && is_rest(history, &next);
		}
	}
	return NULL;
}
