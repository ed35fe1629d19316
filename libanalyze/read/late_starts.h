/* Finding the streams that lack their start, with nothing to mark it. */
#pragma once

#include "read/source.h"

/** What a source knows of one stream, and where it keeps the answer. */
struct td_stream_start {
	uint32_t buffer, cpu;
	int64_t counted; // events, by the kernel; or TD_UNKNOWN
	unsigned page_size; // 0 unless its positions are those of a ring buffer's pages
	bool *is_lacking;
	bool is_late; // set if it begins far later than its pauses explain, whether or not a loss is
		      // confirmed
};

typedef TD_VEC(struct td_stream_start) td_stream_starts;

/** @starts has an item for each stream of @source, which must be ready to open them. */
struct td_error *td_find_late_starts(struct td_trace_source *source, td_stream_starts *starts);
