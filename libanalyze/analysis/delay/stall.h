/* How much of a sleep held a thread up. One that only waits for work, or for its timer, is not delayed. */
#pragma once

#include "analysis/causes/sleep.h"
#include "analysis/delay/delay.h"

enum {
	TD_LONGEST_CHAIN = 64, // of wakers
};

/** Which sleeps count as delay. Stops and a program's long uninterruptible sleeps do by every rule. */
enum td_stall_rule {
	TD_STALL_STARVED, // a sleep that a thread ended, for as long as its wakers waited for a CPU
	TD_STALL_REPLIES, // a wait for a lock that is held, a disk, or a reply to its own request
	TD_STALL_ALL, // the same waits, and any sleep during which its wakers were mostly at work
};

/** What has been read of the wakers' lives: td_scoped(stalls) struct td_stalls stalls = { history, rule }; */
struct td_stalls {
	struct td_history *history;
	enum td_stall_rule rule;
	struct td_map lives, first_wakes;
	struct td_arena arena;
	struct td_delay
		doubtful; // the longest sleep that did not count, though it may have been no wait for work
	int64_t steps; // the effort that the history does not see
};

void td_stalls_free(struct td_stalls *stalls);
#define td_drop_stalls td_stalls_free

static inline int64_t td_stalls_effort(const struct td_stalls *stalls)
{
	return td_history_effort(stalls->history) + stalls->steps;
}

/** How long the waker of @sleep, or its own wakers, waited for a CPU meanwhile. */
struct td_error *td_chain_stall(struct td_stalls *stalls, int64_t utid, const struct td_state *sleep,
				int64_t *stalled);
/** How much of @sleep counts by the rule. */
struct td_error *td_sleep_stall(struct td_stalls *stalls, struct td_sleep *sleep, int64_t *stalled);
