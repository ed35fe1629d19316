#include "analysis/delay/conversation.h"

enum {
	MOST_SLEEPS = 256, // of a thread, that are searched for a wakeup
};

/* When @waker first woke @utid between @from and @to; INT64_MAX if it did not. */
static struct td_error *find_wake(struct td_history *history, int64_t waker, int64_t utid, int64_t from,
				  int64_t to, int64_t *ts)
{
	*ts = INT64_MAX;
	for (size_t steps = 0; steps < (size_t)3 * MOST_SLEEPS && from <= to; steps++) {
		struct td_state state;
		TD_TRY(td_history_state(history, utid, from, &state));
		if (state.end <= from || state.end > to || state.open)
			break;
		from = state.end;
		struct td_sleep sleep = { .waker = state.waker };
		if (state.activity == TD_ASLEEP && state.waker == TD_UNKNOWN)
			TD_TRY(td_sleep_read(history, utid, &state, &sleep));
		// A lock in the kernel is no part of their conversation.
		if (state.activity == TD_ASLEEP && sleep.waker == waker && !td_is_d_state(&state)) {
			*ts = state.end;
			break;
		}
	}
	return NULL;
}

static struct td_error *find_first_wake(struct td_history *history, struct td_map *known,
					struct td_arena *arena, int64_t waker, int64_t utid, int64_t *ts)
{
	uint64_t pair = (uint64_t)waker << 32 ^ (uint64_t)utid;
	int64_t *first = td_map_get(known, pair);
	if (!first) {
		first = td_arena_alloc(arena, sizeof(*first));
		TD_TRY(first ? td_map_put(known, pair, first) : td_error_nomem());
		TD_TRY(find_wake(history, waker, utid, history->first_ts, history->last_ts, first));
	}
	*ts = *first;
	return NULL;
}

struct td_error *td_sleep_role(struct td_history *history, struct td_map *first_wakes, struct td_arena *arena,
			       struct td_sleep *sleep, enum td_role *role)
{
	*role = TD_ROLE_NONE;
	TD_TRY(td_sleep_look(history, sleep));
	int64_t asked, ours, theirs;
	TD_TRY(find_wake(history, sleep->utid, sleep->waker, sleep->run_ts, sleep->state.ts, &asked));

	TD_TRY(find_first_wake(history, first_wakes, arena, sleep->utid, sleep->waker, &ours));
	TD_TRY(find_first_wake(history, first_wakes, arena, sleep->waker, sleep->utid, &theirs));
	if (ours != INT64_MAX && theirs < ours)
		*role = TD_ROLE_SERVER;
	else if (theirs != INT64_MAX && asked != INT64_MAX && ours < theirs)
		*role = TD_ROLE_CLIENT;
	return NULL;
}
