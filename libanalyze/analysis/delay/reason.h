/* The one reason for a delay, its culprit, and what the thread was in. */
#pragma once

#include "analysis/delay/explanation.h"

/** Set the reason, the culprit and what they were inferred from, once the parts are in their final order. */
struct td_error *td_explanation_conclude(struct td_explanation *explanation);
/** After that, set what the thread was in, and its stacks. */
struct td_error *td_explanation_place(struct td_history *history, struct td_explanation *explanation);
/** Whether blocked_in tells more than that the thread was asleep or runnable. */
bool td_place_is_telling(const struct td_explanation *explanation);
