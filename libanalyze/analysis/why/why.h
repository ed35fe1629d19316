/* The answer to one question of tdwhy. */
#pragma once

#include "analysis/why/explain.h"

#include <td/why.h>

struct td_why {
	TD_VEC(struct td_explanation) explanations;
	TD_VEC(struct td_findings) bearing; // on each explanation
	struct td_findings findings; // of the trace, where there are no explanations; the notes of either
	bool ticks;
};

TD_DEFINE_DROP(why, struct td_why, td_why_free)
