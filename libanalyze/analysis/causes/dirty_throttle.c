/*
 * A thread that dirties pages faster than the disk takes them is paused in balance_dirty_pages(), for at most
 * 200 ms at a time. The event of that name comes just before, and gives the pause.
 */
#include "analysis/causes/cause.h"

/* With the timer wheel's rounding. */
static const int64_t LONGEST_PAUSE = 250000000;

static struct td_error *guess(struct td_history *history, struct td_sleep *sleep, struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	if (history->tables[TD_EVENT_DIRTY_PAUSE] || sleep->stack || !td_sleep_timed_out(sleep) ||
	    td_time_sub(state->end, state->ts) > LONGEST_PAUSE || !history->tables[TD_EVENT_BLOCK_ISSUE] ||
	    !td_name_is_among(sleep->call.name, "write writev pwrite*"))
		return NULL;
	// Reclaim also pauses a writer for a timeout.
	struct td_claim reclaim = { 0 };
	TD_TRY(td_slept_in_reclaim(history, sleep, &reclaim));
	if (!reclaim.detail || reclaim.inferred_from)
		*claim = td_claim_of(state->ts, state->end, NULL,
				     "an uninterruptible sleep in a write, which a timeout ended; record "
				     "-e balance_dirty_pages to be sure");
	return NULL;
}

struct td_error *td_was_dirty_throttled(struct td_history *history, struct td_sleep *sleep,
					struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	if (!td_is_d_state(state))
		return NULL;
	TD_TRY(td_sleep_look(history, sleep));
	struct td_clue pause;
	TD_TRY(td_thread_clue(history, TD_EVENT_DIRTY_PAUSE, sleep->utid, sleep->run_ts, state->ts, &pause));
	if (sleep->lock.ts != TD_UNKNOWN)
		return NULL;
	if (pause.first <= 0 && !td_sleep_is_under(sleep, "balance_dirty_pages*"))
		return guess(history, sleep, claim);
	*claim = td_claim_of(state->ts, state->end, NULL, NULL);
	return NULL;
}
