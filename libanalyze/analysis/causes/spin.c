/*
 * Spinning on a lock. The kernel's mutexes, and futexes with priority inheritance, spin for as long as their
 * holder runs. A waiter that lends the holder its priority shows who that is.
 */
#include "analysis/causes/cause.h"
#include "model/threads.h"

static const int64_t SHORTEST_SILENT_SPIN = 1000000;

/* The holder gives the priority back as it unlocks. */
static struct td_error *claim_boost(struct td_history *history, const struct td_clue *boost, int64_t to,
				    struct td_claim *claim)
{
	struct td_thread_row holder;
	td_scoped(vec) td_clues changes = { 0 };
	TD_TRY(td_model_thread_with_pid(history->model, boost->first, boost->ts, &holder));
	TD_TRY(td_history_clues(history,
				(struct td_clue_search){ TD_EVENT_BOOST, boost->ts, to, TD_UNKNOWN,
							 TD_UNKNOWN, boost->first },
				&changes));
	*claim = td_claim_of(boost->ts, to, "a lock", "the priority that it lent that thread");
	claim->by = holder.utid;
	td_vec_each(change, &changes)
		if (change->second < 0)
			claim->end = change->ts;
	return NULL;
}

/*
 * A writer spins on a read-write semaphore before contention_begin, and sleeps only once that has failed. So
 * its call was spinning for as long as the thread that later woke it was running within one call of its own.
 */
static struct td_error *claim_silent_spin(struct td_history *history, int64_t utid, int64_t to,
					  td_claims *claims)
{
	struct td_span_row call, holders_call;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, utid, to, &call));
	td_scoped(vec) td_states states = { 0 };
	if (call.dur != TD_UNKNOWN)
		TD_TRY(td_history_states(history, utid, to, call.end, &states));
	const struct td_state *sleep = NULL;
	td_vec_each(state, &states)
		sleep = !sleep && state->activity == TD_ASLEEP ? state : sleep;
	if (!sleep || sleep->waker == TD_UNKNOWN)
		return NULL;
	struct td_span_row lock;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_LOCK, utid, sleep->ts, &lock));
	TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, sleep->waker, sleep->end, &holders_call));
	if (!td_name_is_among(lock.name, "rwsem:W*") || holders_call.ts == TD_UNKNOWN ||
	    holders_call.ts > call.ts)
		return NULL;
	struct td_claim claim =
		td_claim_of(call.ts, td_min(lock.ts, to), lock.name,
			    "a call that ran until it slept on a lock, whose holder was running");
	claim.by = sleep->waker;
	TD_TRY(td_history_states(history, claim.by, claim.ts, claim.end, &states));
	td_vec_each(state, &states)
		if (state->activity != TD_RUNNING && state->activity != TD_RUNNABLE)
			claim.ts = state->end;
	return claim.end > claim.ts ? td_vec_push(claims, claim) : NULL;
}

struct td_error *td_spun_on_lock(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				 td_claims *claims)
{
	if (td_time_sub(to, from) >= SHORTEST_SILENT_SPIN && td_history_has_spans(history, TD_SPAN_LOCK))
		TD_TRY(claim_silent_spin(history, utid, to, claims));
	TD_TRY(td_claim_spans(history, TD_SPAN_LOCK, utid, from, to, claims));
	struct td_clue boost;

	TD_TRY(td_thread_clue(history, TD_EVENT_BOOST, utid, from, to, &boost));
	if (boost.second <= 0)
		return NULL;
	struct td_claim boosted;
	TD_TRY(claim_boost(history, &boost, to, &boosted));
	td_vec_each(claim, claims)
		if (claim->ts < boosted.end && claim->end >= boosted.ts)
			claim->by = boosted.by;
	return claims->count ? NULL : td_vec_push(claims, boosted);
}
