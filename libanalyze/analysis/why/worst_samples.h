/* The worst samples of a kind of tdlat, as delays to explain. */
#pragma once

#include "analysis/delay/ranking.h"

/** Fill the empty @delays, the longest first. Of @query, only the scope, the count and realtime apply. */
struct td_error *td_delays_of_kind(struct td_history *history, const char *kind,
				   const struct td_delay_query *query, td_delays *delays);
