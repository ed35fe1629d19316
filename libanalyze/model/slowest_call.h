/* The longest call of a function, among those that function_graph saw to their end. */
#pragma once

#include "model/database/selection.h"
#include "model/model.h"

struct td_slowest_call {
	int64_t ts, dur, depth, pid, cpu, buffer_id;
	const char *name;
};

/** @function is a glob. @call->ts is TD_UNKNOWN if @scope has no such call. */
struct td_error *td_model_slowest_call(struct td_model *model, const char *function,
				       const struct td_scope *scope, struct td_slowest_call *call);
