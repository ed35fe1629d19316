/* The stages that each batch of events goes through. Each takes the batches in order, on one thread at a
 * time. */
#pragma once

#include "track/tracking.h"

enum {
	TD_EVENT_STAGES = 8, // each has the tables of some kinds of event
};

enum td_import_stage {
	TD_STAGE_UNPACK,
	TD_STAGE_READ,
	TD_STAGE_TRACK,
	TD_STAGE_DERIVED_ROWS, // the first of them: there is one for each td_posted_table
	TD_STAGE_EVENT_ROWS = TD_STAGE_DERIVED_ROWS + TD_POSTED_TABLES,
	TD_IMPORT_STAGES = TD_STAGE_EVENT_ROWS + TD_EVENT_STAGES,
};
