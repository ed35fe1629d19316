/* How promptly the machine itself reacted, whichever threads were running on it. */
#pragma once

#include "model/model.h"

enum td_reaction {
	TD_REACTION_TIMER, // from the end of a timer's slack until its handler ran
	TD_REACTION_WAKEUP, // from sched_waking to sched_wakeup, on another CPU
	TD_REACTIONS,
};

struct td_promptness {
	int64_t count, longest;
	double mean;
};

/** Fill in one of @promptness for each kind of reaction, from the first 100,000 between @from and @to. */
struct td_error *td_model_promptness(struct td_model *model, int64_t from, int64_t to,
				     struct td_promptness promptness[TD_REACTIONS]);
