/* The answer to one question of tdwhy. */
#pragma once

#include <td/why.h>

#include "analysis/delay/explanation.h"
#include "analysis/delay/ranking.h"
#include "analysis/findings/finding.h"

/** Explain a delay in full. @findings gets those that bear on it. Free both results even after an error. */
struct td_error *td_explain(struct td_history *history, const struct td_delay *delay,
			    struct td_explanation *explanation, struct td_findings *findings);

struct td_why {
	TD_VEC(struct td_explanation) explanations;
	TD_VEC(struct td_findings) bearing; // on each explanation
	struct td_findings findings; // of the trace, where there are no explanations; the notes of either
	bool ticks;
};

TD_DEFINE_DROP(why, struct td_why, td_why_free)

/** The longest samples of a @kind of tdlat. Of @query, only the scope, the count and realtime apply. */
struct td_error *td_delays_of_kind(struct td_history *history, const char *kind,
				   const struct td_delay_query *query, td_delays *delays);
