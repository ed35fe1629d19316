/* The time that a virtual CPU's thread spends on the host, handling an exit of its guest. */
#include "analysis/causes/cause.h"

struct td_error *td_ran_in_exit(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				td_claims *claims)
{
	return td_claim_spans(history, TD_SPAN_VMEXIT, utid, from, to, claims);
}
