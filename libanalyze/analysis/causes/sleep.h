/* One sleep of a thread, and what the trace shows around it. */
#pragma once

#include "analysis/causes/thread_roles.h"
#include "model/evidence.h"

struct td_stack;

struct td_sleep {
	int64_t utid;
	struct td_state state;
	struct td_wait wait; // that follows it
	int64_t waker; // the thread that ended it, itself or through a packet that it sent; or TD_UNKNOWN
	bool by_packet, waker_guessed;
	struct td_span_row handler; // the interrupt that ended it; its ts is TD_UNKNOWN if none is seen

	// From when it is asked about, and the thread that this time held up.
	int64_t from, delayed;

	// The rest costs more, and is filled in by td_sleep_look().
	bool looked;
	int64_t run_ts; // since when it had not slept
	struct td_span_row call, lock; // the system call and the kernel's lock that it was in
	bool outside_calls; // it is known to have been in no system call
	const struct td_stack *stack; // the kernel's; NULL unless it has names
};

struct td_error *td_sleep_read(struct td_history *history, int64_t utid, const struct td_state *state,
			       struct td_sleep *sleep);
struct td_error *td_sleep_look(struct td_history *history, struct td_sleep *sleep);
/** The part of that which also suits a preemption. */
struct td_error *td_sleep_read_stack(struct td_history *history, struct td_sleep *sleep);

/** The innermost function of the sleep's stack that is among @names (see td_name_is_among()); or NULL. */
const char *td_sleep_is_under(const struct td_sleep *sleep, const char *names);

/** Whether an interrupt ended it, and no thread's doing. */
bool td_sleep_ended_by_interrupt(const struct td_sleep *sleep);
/** Whether the soft interrupt that runs the timeouts of schedule_timeout() ended it. */
bool td_sleep_timed_out(const struct td_sleep *sleep);

/** Whether its waker slept by choice meanwhile, which the holder of one of the kernel's locks does not. */
struct td_error *td_waker_rested(struct td_history *history, const struct td_sleep *sleep, bool *rested);

enum td_lock_sign {
	TD_NO_LOCK,
	TD_LOCK_OR_EVENT, // a futex or a semaphore, on which threads also wait for work
	TD_LOCK_HELD, // by another thread
};

struct td_error *td_sleep_lock_sign(struct td_history *history, struct td_sleep *sleep,
				    enum td_lock_sign *sign);
/** Whether it was in a call that waits for files to reach the disk. It needs td_sleep_look(). */
bool td_sleep_is_in_sync(const struct td_sleep *sleep);
/** Whether nothing was recorded that would tell a page fault from a system call. It needs td_sleep_look(). */
static inline bool td_sleep_may_be_fault(const struct td_history *history, const struct td_sleep *sleep)
{
	return !sleep->call.name && !sleep->stack && !history->tables[TD_EVENT_PAGE_FAULT];
}

/** How much later than asked the timer that it slept on was allowed to fire. */
struct td_error *td_sleep_slack(struct td_history *history, const struct td_sleep *sleep, int64_t *slack);
