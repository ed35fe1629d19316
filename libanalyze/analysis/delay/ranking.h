/* Finding the delays that are worth explaining: td_delays_worst() offers them all to a ranking. */
#pragma once

#include "analysis/delay/delay.h"
#include "analysis/delay/stall.h"

struct td_delay_query {
	const struct td_scope *scope;
	size_t count;
	bool realtime; // only real-time threads, without the kernel's housekeepers
	bool waits_only; // no sleeps, and no samples of timerlat
	bool one_per_thread; // only the worst of each thread
	int64_t *unranked; // optional: if the search of sleeps gave up, set to the longest that it left
	enum td_stall_rule rule; // which sleeps count
	bool sleeps_only; // no waits for a CPU, and no samples of timerlat
	bool widened; // see td_delay_widen()
	int64_t effort; // at which the search of sleeps gives up; 0 for a few seconds
	int64_t at_least; // leave out what stalled for less
	struct td_delay *doubtful; // optional: see struct td_stalls
};

/** Whether a delay with this name, CPU and priority is selected. The pid and the time are not looked at. */
bool td_query_selects(const struct td_delay_query *query, const char *comm, int64_t cpu, int64_t priority);
int64_t td_query_effort(const struct td_delay_query *query);

struct td_contender {
	struct td_delay delay;
	int64_t woken; // tells a sleep and the wait after it to be one incident
	int64_t priority; // breaks a tie, as between a waker's wait and the sleep that it prolonged
};

struct td_ranking {
	struct td_history *history;
	const struct td_delay_query *query;
	TD_VEC(struct td_contender) best;
	int64_t bar; // a delay that stalled for less than this cannot be among the best any more
};

static inline void td_drop_ranking(struct td_ranking *ranking)
{
	td_vec_free(&ranking->best);
}

/** May raise the bar. */
struct td_error *td_ranking_offer(struct td_ranking *ranking, const struct td_contender *candidate);

/** Sort them worst first, keep as many as the query wants, and raise the bar to the last of those. */
void td_ranking_settle(struct td_ranking *ranking);

/**
 * Fill the empty @delays, the worst first; there may be none. Those that lost events cut are left out. In a
 * timerlat trace they are the tracer's samples, if the scope holds any.
 */
struct td_error *td_delays_worst(struct td_history *history, const struct td_delay_query *query,
				 td_delays *delays);

/** Bursts of reclaim, which may span many runs. */
struct td_error *td_rank_reclaims(struct td_ranking *ranking);
/** What the other causes claim of long runs, and what a host took from them. */
struct td_error *td_rank_runs(struct td_ranking *ranking);

/** The samples of the timerlat tracer. */
struct td_error *td_rank_timerlat(struct td_ranking *ranking);
