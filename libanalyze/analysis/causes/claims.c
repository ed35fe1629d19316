#include "analysis/causes/cause.h"

struct td_error *td_claim_spans(struct td_history *history, enum td_span_kind kind, int64_t utid,
				int64_t from, int64_t to, td_claims *claims)
{
	if (!td_history_has_spans(history, kind))
		return NULL;
	td_scoped(vec) td_span_list spans = { 0 };
	TD_TRY(td_thread_spans(history, kind, from, to, utid, &spans));
	td_vec_each(span, &spans)
		if (span->quality != TD_CUT && span->dur != TD_UNKNOWN && span->depth <= 0)
			TD_TRY(td_vec_push(claims, td_claim_of(span->ts, span->end, span->name, NULL)));
	return NULL;
}
