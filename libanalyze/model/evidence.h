/* Single events that show what a thread waited for. */
#pragma once

#include "model/history.h"

/** Whether a block request completed on @cpu between @from and @to. */
struct td_error *td_history_has_completion(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					   bool *found);
