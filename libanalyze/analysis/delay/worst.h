/*
 * Finding the delays that are worth explaining.
 *
 *	td_scoped(vec) td_delays delays = { 0 };
 *	TD_TRY(td_delays_worst(history, &(struct td_delay_query){ .scope = &scope, .count = 3 }, &delays));
 *	td_vec_each(delay, &delays) {
 *		td_scoped(explanation) struct td_explanation explanation = { 0 };
 *		TD_TRY(td_explain_parts(history, delay, &explanation));
 *	}
 */
#pragma once

#include "analysis/delay/ranking.h"

/**
 * Fill the empty @delays, the worst first; there may be none. Those that lost events cut are left out. In a
 * timerlat trace they are the tracer's samples, if the scope holds any.
 */
struct td_error *td_delays_worst(struct td_history *history, const struct td_delay_query *query,
				 td_delays *delays);
