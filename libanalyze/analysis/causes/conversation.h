/*
 * Requests and replies. A client and its server each wake the other and then sleep, so their sleeps look
 * alike. The client is the one that woke the other first, unless their habits speak against that.
 */
#pragma once

#include "analysis/causes/sleep.h"

enum td_role {
	TD_ROLE_NONE,
	TD_ROLE_CLIENT, // it waited for a reply
	TD_ROLE_SERVER, // it waited for the next request
};

/** @first_wakes and @arena remember what was found for each pair of threads. */
struct td_error *td_sleep_role(struct td_history *history, struct td_map *first_wakes, struct td_arena *arena,
			       struct td_sleep *sleep, enum td_role *role);

/** Whether a thread that rests on a timer, before this sleep and after it, blocked here in the middle of its
 * work. */
struct td_error *td_sleep_is_mid_cycle(struct td_history *history, struct td_sleep *sleep, bool *mid_cycle);
/** When the sleeper woke its waker, in the run before @sleep; INT64_MAX if it did not. */
struct td_error *td_sleep_find_request(struct td_history *history, struct td_sleep *sleep, int64_t *ts);
/** Whether it did so before over a third of the sleeps nearby that this waker ended. */
struct td_error *td_sleeper_makes_requests(struct td_history *history, const struct td_sleep *sleep,
					   bool *asks);
/** Whether the thread, in some cycle nearby, went from one sleep on a timer to the next without blocking. */
struct td_error *td_sleeper_runs_through(struct td_history *history, const struct td_sleep *sleep,
					 bool *runs_through);
