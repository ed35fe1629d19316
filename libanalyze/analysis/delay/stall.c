#include "analysis/delay/stall.h"

struct chain {
	const struct chain *woke;
	int64_t utid;
	size_t length;
};

static struct td_error *add_stall(struct td_history *history, const struct chain *woke, int64_t waker,
				  int64_t from, int64_t to, int64_t *stalled)
{
	for (const struct chain *link = woke; link; link = link->woke)
		if (link->utid == waker)
			return NULL;
	if (waker == TD_UNKNOWN || woke->length == TD_LONGEST_CHAIN)
		return NULL;
	const struct chain chain = { woke, waker, woke->length + 1 };
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(history, waker, from, to, &states));
	td_vec_each(state, &states) {
		int64_t ts = td_max(state->ts, from), end = td_min(state->end, to);
		if (state->cut)
			continue;
		if (state->activity == TD_RUNNABLE)
			*stalled = td_time_add(*stalled, td_time_sub(end, ts));
		else if (state->activity == TD_ASLEEP || state->activity == TD_UNBORN)
			TD_TRY(add_stall(history, &chain, state->waker, ts, end, stalled));
	}
	return NULL;
}

struct td_error *td_chain_stall(struct td_history *history, int64_t utid, const struct td_state *sleep,
				int64_t *stalled)
{
	return add_stall(history, &(struct chain){ .utid = utid }, sleep->waker, sleep->ts, sleep->end,
			 stalled);
}
