/* The rows of span as they are posted. Integers may be TD_UNKNOWN. */
#pragma once

#include "track/tracker.h"

struct td_posted_span {
	int64_t ts, id, dur, self_dur, value;
	const struct td_string *name;
	uint32_t utid;
	int32_t depth;
	uint16_t cpu, buffer;
	uint8_t kind, quality;
};

td_row_writer_fn td_write_spans;
