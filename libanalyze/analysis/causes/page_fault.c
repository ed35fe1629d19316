/* Time in page faults. The kernel has an event for a fault's start, but none for its end. */
#include "analysis/causes/cause.h"

/* Where system calls were not recorded, a fault this soon before a sleep is taken to be its cause. */
static const int64_t FAULT_TO_SLEEP = 1000000;

/* A minor fault takes no longer than this on real hardware, and a few timer interrupts on any. */
static const int64_t MINOR_FAULT = 10000;
static const int64_t LONGEST_TICK = 11000000;
static const int64_t NEARBY = 50000000;

enum {
	TIMERS_A_FAULT = 4,
	SHORTEST_BURST = 32, // faults in a row
};

struct td_error *td_slept_in_fault(struct td_history *history, struct td_sleep *sleep, struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	bool may_be_userfault = sleep->utid == sleep->delayed && history->tables[TD_EVENT_PAGE_FAULT];
	if (!td_is_d_state(state) && state->kernel_stack_id == TD_UNKNOWN && !may_be_userfault)
		return NULL;
	enum td_lock_sign lock;
	TD_TRY(td_sleep_lock_sign(history, sleep, &lock));
	if (lock == TD_LOCK_HELD)
		return NULL;
	if (td_sleep_is_under(sleep, "handle_mm_fault __handle_mm_fault filemap_fault do_swap_page")) {
		*claim = td_claim_of(state->ts, state->end, NULL, NULL);
		return NULL;
	}
	if (sleep->stack || sleep->call.ts != TD_UNKNOWN)
		return NULL;

	struct td_clue fault;
	TD_TRY(td_thread_clue(history, TD_EVENT_PAGE_FAULT, sleep->utid, sleep->run_ts, state->ts, &fault));
	// Only a fault that userfaultfd hands to another thread sleeps interruptibly.
	if (!td_is_d_state(state)) {
		if (fault.ts != TD_UNKNOWN && sleep->outside_calls && state->name[0] == 'S' &&
		    td_time_sub(state->ts, fault.ts) <= FAULT_TO_SLEEP)
			*claim = td_claim_of(state->ts, state->end, NULL,
					     "a sleep outside any system call, right after a fault");
		return NULL;
	}

	// A fault that a program's thread ends waited for that thread's lock, and one that times out was
	// paused.
	struct td_who waker;
	struct td_claim disk = { 0 };
	TD_TRY(td_history_who(history, sleep->waker, state->end, &waker));
	if ((sleep->waker != TD_UNKNOWN && !td_is_kernel_thread(waker.comm)) || td_sleep_timed_out(sleep))
		return NULL;
	TD_TRY(td_slept_for_disk(history, sleep, &disk));
	bool for_disk = disk.end > disk.ts || td_is_storage_interrupt(sleep->handler.name);
	if (fault.ts != TD_UNKNOWN && sleep->outside_calls)
		*claim = td_claim_of(state->ts, state->end, NULL, NULL);
	else if (for_disk && sleep->outside_calls)
		*claim =
			td_claim_of(state->ts, state->end, NULL, "a wait for a disk outside any system call");
	else if (for_disk && fault.ts != TD_UNKNOWN && td_time_sub(state->ts, fault.ts) <= FAULT_TO_SLEEP)
		*claim = td_claim_of(
			state->ts, state->end, NULL,
			"a fault just before a wait for a disk; record -e raw_syscalls to be sure");
	return NULL;
}

static struct td_error *ends_in_fault(struct td_history *history, int64_t utid, int64_t ts,
				      struct td_claim *claim)
{
	struct td_state state;
	struct td_sleep sleep;
	TD_TRY(td_history_state(history, utid, ts, &state));
	if (!td_is_d_state(&state))
		return NULL;
	TD_TRY(td_sleep_read(history, utid, &state, &sleep));
	return td_slept_in_fault(history, &sleep, claim);
}

TD_DEFINE_ORDER(shortest_first, struct td_span_row, td_compare(a->dur, b->dur));

static struct td_error *estimate_fault(struct td_history *history, const struct td_clue *fault,
				       int64_t *longest)
{
	td_scoped(vec) td_span_list timers = { 0 };
	TD_TRY(td_cpu_spans(history, TD_SPAN_TIMER, td_time_sub(fault->ts, NEARBY),
			    td_time_add(fault->ts, NEARBY), fault->cpu, &timers));
	td_vec_sort(&timers, shortest_first);
	int64_t usual = timers.count ? timers.at[timers.count / 2].dur : 0;
	*longest = td_max(MINOR_FAULT, TIMERS_A_FAULT * td_min(td_max(usual, 0), NEARBY));
	return NULL;
}

/* Whether the CPU missed its ticks for most of the time between two faults, which the thread's own work does
 * not cause. */
static struct td_error *stalled_between(struct td_history *history, const struct td_clue *fault, int64_t end,
					bool *stalled)
{
	td_scoped(vec) td_span_list timers = { 0 };
	int64_t least = td_max(LONGEST_TICK, td_time_sub(end, fault->ts) / 2), last = fault->ts;
	*stalled = false;
	if (td_time_sub(end, fault->ts) > least)
		TD_TRY(td_cpu_spans(history, TD_SPAN_TIMER, fault->ts, end, fault->cpu, &timers));
	td_vec_each(timer, &timers) {
		*stalled |= td_time_sub(timer->ts, last) > least;
		last = timer->ts;
	}
	return NULL;
}

/* @faults has the last first. */
static struct td_error *claim_bursts(struct td_history *history, const td_clues *faults, td_claims *claims)
{
	if (faults->count <= SHORTEST_BURST || history->ticks)
		return NULL;
	int64_t longest;
	TD_TRY(estimate_fault(history, &faults->at[faults->count / 2], &longest));
	for (size_t first = faults->count, last; first--; first = last) {
		// A longer gap, as an interrupt makes, does not end a burst whose average is short, and nor
		// does a stall.
		int64_t time = 0;
		for (last = first; last; last--) {
			int64_t gap = td_time_sub(faults->at[last - 1].ts, faults->at[last].ts);
			bool stalled;
			TD_TRY(stalled_between(history, &faults->at[last], faults->at[last - 1].ts,
					       &stalled));
			if (!stalled && gap > SHORTEST_BURST * longest)
				break;
			time += stalled ? 0 : gap;
		}
		if (first - last >= SHORTEST_BURST && time / (int64_t)(first - last) <= longest)
			TD_TRY(td_vec_push(
				claims,
				td_claim_of(
					faults->at[first].ts, faults->at[last].ts, NULL,
					"faults that follow each other at once, since the end of a fault has no event")));
	}
	return NULL;
}

/* A fault's time on the CPU shows only where it leads to a sleep, or where the next fault follows at once. */
struct td_error *td_ran_in_faults(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				  td_claims *claims)
{
	td_scoped(vec) td_clues faults = { 0 };
	TD_TRY(td_history_clues(
		history,
		(struct td_clue_search){ TD_EVENT_PAGE_FAULT, from, to, utid, TD_UNKNOWN, TD_UNKNOWN },
		&faults));
	if (!faults.count)
		return NULL;
	TD_TRY(claim_bursts(history, &faults, claims));
	struct td_claim sleep = { 0 };
	TD_TRY(ends_in_fault(history, utid, to, &sleep));
	return sleep.end > sleep.ts
		       ? td_vec_push(claims, td_claim_of(faults.at[0].ts, to, NULL, sleep.inferred_from))
		       : NULL;
}
