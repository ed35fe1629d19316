/* What must be known before the first event is tracked, and is learnt by reading ahead. */
#pragma once

#include "format/task_state.h"
#include "track/tracking.h"

struct td_survey {
	unsigned switch_buffer;
	unsigned *clock_ids; // by buffer
	bool *on_switch_clock; // by buffer
	struct td_task_states states;
	struct td_map sources; // by type id; empty if only one buffer has records
	struct td_arena arena;
};

/** Fill in a zeroed @survey, and leave the trace's merge at its start. */
struct td_error *td_survey_take(struct td_survey *survey, const struct td_tracking_options *options);
void td_survey_free(struct td_survey *survey);
/** The buffer that events of @record's type are derived from. */
unsigned td_survey_source(const struct td_survey *survey, const struct td_record *record);
