/* The evidence for throttling: who had the CPU during a wait, and which timers of the scheduler fired. */
#pragma once

#include "analysis/causes/cause.h"

#define TD_QUOTA_TIMERS "sched_cfs_period_timer sched_cfs_slack_timer"
#define TD_SHORTEST_THROTTLE INT64_C(500000)
/* With no timer to go by, only so long a wait is put down to throttling. */
#define TD_SHORTEST_GUESS INT64_C(2000000)

/** One holder's time on the CPU that was waited for. */
struct td_turn {
	struct td_slice slice; // cut to the wait
	int64_t cpu;
	bool is_idle, began_meanwhile;
};

struct td_wait_inquiry {
	struct td_history *history;
	const struct td_wait *wait;
	int64_t priority; // the least urgent that the thread had during the wait
	const td_refills *refills;
	TD_VEC(struct td_turn) turns;
};

static inline void td_drop_inquiry(struct td_wait_inquiry *inquiry)
{
	td_vec_free(&inquiry->turns);
}

/** Fill in the priority and the turns. */
struct td_error *td_inquiry_read(struct td_wait_inquiry *inquiry);
/** The last run of one of the @timers from @from to @to, on @cpu unless that is TD_UNKNOWN; or NULL. */
const struct td_refill *td_last_refill(const td_refills *all, const char *timers, int64_t cpu, int64_t from,
				       int64_t to);

/**
 * The turns that a runnable thread should not have lost: those of the idle thread, or of a lower scheduling
 * class. @chosen tells whether the scheduler began any of them while the thread was already waiting.
 */
struct td_misrule {
	const struct td_turn *first, *last;
	bool chosen;
};

struct td_misrule td_find_misrule(const struct td_wait_inquiry *inquiry, int64_t until);
/** @name is "cfs_quota", "rt_limit", "deadline_runtime" or "fair_server". */
void td_claim_limit(struct td_claim *claim, int64_t ts, int64_t end, const char *name,
		    const char *inferred_from);
/** Claim the time of @misrule, if it is beyond doubt though no timer explains it. */
void td_guess_limit(struct td_claim *claim, const struct td_misrule *misrule, const char *name);
/**
 * Whether @refill can be what ended the wait. A timer that unthrottles anyone sets itself again. One that is
 * about as late as the thread, or that fires with another that is, was held up by the same stall.
 */
struct td_error *td_timer_is_in_order(const struct td_wait_inquiry *inquiry, const struct td_refill *refill,
				      bool *in_order);

/** Claim the time for which an ordinary thread's cgroup had used up its CPU quota. */
struct td_error *td_judge_quota(const struct td_wait_inquiry *inquiry, struct td_claim *claim);
