#include "analysis/causes/side.h"

#include "analysis/causes/cause.h"
#include "analysis/causes/conversation.h"

/*
 * Without its system call, a sleep that a thread ended may be for a lock, a full queue, a reply or the
 * freezer. A priority that the sleeper lent shows the first, and a habit of asking that thread shows a reply.
 */
static struct td_error *guess_without_calls(struct td_history *history, struct td_sleep *sleep,
					    struct td_side_of_sleep *side)
{
	struct td_clue boost;
	bool asks;
	TD_TRY(td_thread_clue(history, TD_EVENT_BOOST, sleep->utid, sleep->run_ts, sleep->state.ts, &boost));
	if (boost.second > 0) {
		side->reason = TD_REASON_LOCK;
		side->inferred_from = "the priority that it lent another thread";
		return NULL;
	}
	TD_TRY(td_sleeper_makes_requests(history, sleep, &asks));
	side->reason = asks ? TD_REASON_PEER : TD_REASON_UNKNOWN;
	side->inferred_from = "two threads that wake each other in turn; record -e raw_syscalls to be sure";
	return NULL;
}

static struct td_error *guess_kernel_lock(struct td_history *history, const struct td_sleep *sleep,
					  struct td_side_of_sleep *side)
{
	bool rested;
	TD_TRY(td_waker_rested(history, sleep, &rested));
	side->reason = rested ? TD_REASON_UNKNOWN : TD_REASON_LOCK;
	side->inferred_from = "an uninterruptible sleep that another program's thread ended; record "
			      "-e 'contention_*' to see the lock";
	return NULL;
}

struct td_error *td_sleep_side(struct td_history *history, struct td_sleep *sleep,
			       struct td_side_of_sleep *side)
{
	enum td_lock_sign lock;
	struct td_who waker;
	TD_TRY(td_sleep_lock_sign(history, sleep, &lock));
	TD_TRY(td_history_who(history, sleep->waker, sleep->state.end, &waker));
	*side = (struct td_side_of_sleep){ .in_sync = td_sleep_is_in_sync(sleep),
					   .may_be_fault = td_sleep_may_be_fault(history, sleep) &&
							   !td_name_is_among(waker.comm, "jbd2/*") };
	if (lock == TD_LOCK_HELD || (lock && sleep->waker != TD_UNKNOWN))
		side->reason = TD_REASON_LOCK;
	if (side->reason || sleep->waker == TD_UNKNOWN)
		return NULL;
	side->reason = TD_REASON_PEER;
	side->by_kernel = td_is_kernel_thread(waker.comm);
	if (sleep->waker_guessed)
		side->inferred_from =
			"a soft interrupt on top of that thread; record -e softirq_raise to be sure";
	else if (td_name_is_among(sleep->call.name, "nanosleep clock_nanosleep*") ||
		 td_name_is_among(waker.comm, "rcu_* rcuc/* rcuo*")) // they only announce a grace period
		side->reason = TD_REASON_UNKNOWN;
	else if (side->by_kernel || sleep->stack || sleep->by_packet)
		return NULL;
	else if (td_is_d_state(&sleep->state) && !td_name_is_among(sleep->call.name, "vfork clone*"))
		return guess_kernel_lock(history, sleep, side);
	else if (!sleep->call.name)
		return guess_without_calls(history, sleep, side);
	return NULL;
}

/* Where the kernel's threads work for a waker, as a journal does, that waker is still the one to blame. */
static int64_t end_of_chain(const struct td_link *link)
{
	for (const struct td_link *each = link; each; each = each->woke)
		if (!td_is_kernel_thread(each->comm))
			return each->utid;
	return link->utid;
}

int64_t td_part_judge(struct td_part *part, const struct td_side_of_sleep *side)
{
	bool unexplained = part->cause == TD_CAUSE_SLEEP || part->cause == TD_CAUSE_UNKNOWN;
	int64_t direct = part->cause == TD_CAUSE_THREAD ? part->utid : part->by;
	part->reason = td_causes[part->cause].reason;
	bool by_storage =
		part->cause == TD_CAUSE_SLEEP && td_is_storage_interrupt(part->detail) && !side->may_be_fault;
	if (((unexplained && side->in_sync) || by_storage) && (side->by_kernel || !side->reason)) {
		part->reason = TD_REASON_IO;
		part->inferred_from =
			by_storage
				? "the storage interrupt that ended the wait; record -e 'block_rq_*' to see the requests"
				: "the system call; record -e 'block_rq_*' to see the requests";
		return TD_UNKNOWN;
	}
	if (!side->reason || (side->by_kernel && (unexplained || part->cause == TD_CAUSE_DISK)))
		return direct;
	part->reason = side->reason;
	part->inferred_from = part->reason == TD_REASON_UNKNOWN ? NULL : side->inferred_from;
	if (!part->via || part->reason == TD_REASON_UNKNOWN)
		return TD_UNKNOWN;
	return part->cause == TD_CAUSE_THREAD ? direct : end_of_chain(part->via);
}
