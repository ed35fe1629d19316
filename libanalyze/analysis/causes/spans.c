/* Time on a CPU that a span accounts for: spinning on a kernel lock, and handling a guest's exit. */
#include "analysis/causes/cause.h"

static struct td_error *claim_spans(struct td_history *history, const struct td_span_search *search,
				    td_claims *claims)
{
	if (!td_history_has_spans(history, search->kind))
		return NULL;
	td_scoped(vec) td_span_list spans = { 0 };
	TD_TRY(td_model_spans(history->model, search, &spans));
	td_vec_each(span, &spans)
		if (span->quality != TD_CUT && span->dur != TD_UNKNOWN && span->depth <= 0)
			TD_TRY(td_vec_push(claims, td_claim_of(span->ts, span->end, span->name, NULL)));
	return NULL;
}

struct td_error *td_spun_on_lock(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				 td_claims *claims)
{
	return claim_spans(history, &(struct td_span_search){ TD_SPAN_LOCK, from, to, utid, TD_UNKNOWN },
			   claims);
}

struct td_error *td_ran_in_exit(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				td_claims *claims)
{
	return claim_spans(history, &(struct td_span_search){ TD_SPAN_VMEXIT, from, to, utid, TD_UNKNOWN },
			   claims);
}
