/* The worst delays seen so far, and the three sources that compete for a place among them. */
#pragma once

#include "analysis/why/history.h"
#include "analysis/why/thread_roles.h"

struct td_candidate {
	struct td_delay delay;
	int64_t woken; // tells a sleep and the wait after it to be one incident
	int64_t priority; // breaks a tie, as between a waker's wait and the sleep that it prolonged
};

struct td_ranking {
	struct td_history *history;
	const struct td_delay_query *query;
	TD_VEC(struct td_candidate) best;
	int64_t bar; // a delay that stalled for less than this has no place
};

/** May raise the bar. */
struct td_error *td_ranking_offer(struct td_ranking *ranking, const struct td_candidate *candidate);

struct td_error *td_rank_sleeps(struct td_ranking *ranking);
struct td_error *td_rank_timerlat(struct td_ranking *ranking);

/** The delay that @wait is. */
struct td_delay td_delay_from_wait(const struct td_wait *wait);
/** Add to *@stalled how long the waker of @sleep, or its own wakers, waited for a CPU meanwhile. */
struct td_error *td_chain_stall(struct td_history *history, int64_t utid, const struct td_state *sleep,
				int64_t *stalled);
