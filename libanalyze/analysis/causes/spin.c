/*
 * Spinning on a lock. The kernel's mutexes, and futexes with priority inheritance, spin for as long as their
 * holder runs. A waiter that lends the holder its priority shows who that is.
 */
#include "analysis/causes/cause.h"
#include "model/threads.h"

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

struct td_error *td_spun_on_lock(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				 td_claims *claims)
{
	TD_TRY(td_claim_spans(history, &(struct td_span_search){ TD_SPAN_LOCK, from, to, utid, TD_UNKNOWN },
			      claims));
	struct td_clue boost;

	TD_TRY(td_history_clue(history, td_clues_of_thread(TD_EVENT_BOOST, utid, from, to), &boost));
	if (boost.second <= 0)
		return NULL;
	struct td_claim boosted;
	TD_TRY(claim_boost(history, &boost, to, &boosted));
	td_vec_each(claim, claims)
		if (claim->ts < boosted.end && claim->end >= boosted.ts)
			claim->by = boosted.by;
	return claims->count ? NULL : td_vec_push(claims, boosted);
}
