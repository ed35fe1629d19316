#include "analysis/causes/cause.h"

struct td_error *td_claim_spans(struct td_history *history, const struct td_span_search *search,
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
