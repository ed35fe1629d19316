/* What a thread was running, where perf's samples show it. */
#pragma once

#include "model/database/db.h"
#include "model/model.h"

/** Its text lasts as long as the database. */
struct td_running_code {
	int64_t samples; // of the thread in the window; 0 if the trace has none
	int64_t count; // of those, in the function
	const char *function; // that had the most; NULL if more samples lie in code with no name
};

/** From the samples of time or cycles that were taken of @utid from @from until before @to. */
struct td_error *td_running_code(struct td_db *db, struct td_model *model, int64_t utid, int64_t from,
				 int64_t to, struct td_running_code *code);
