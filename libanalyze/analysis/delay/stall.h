/* How much of a sleep held a thread up. */
#pragma once

#include "model/history.h"

enum {
	TD_LONGEST_CHAIN = 64, // of wakers
};

/** Add to *@stalled how long the waker of @sleep, or its own wakers, waited for a CPU meanwhile. */
struct td_error *td_chain_stall(struct td_history *history, int64_t utid, const struct td_state *sleep,
				int64_t *stalled);
