/* What a trace has beyond the import's needs, when it is read through <td/trace.h>. */
#pragma once

#include "read/input.h"
#include "read/source.h"

/** Every record that a caller gets is the start of one of these, so it outlasts its stream's next step. */
struct td_held_record {
	struct td_record record;
	const struct td_trace *trace;
	uint64_t offset;
	int64_t lost_before;
	struct td_buf bytes;
};

struct td_cpu_reader {
	struct td_stream *stream;
	bool has_peeked; // the stream's record has not been read yet
	struct td_held_record read, peeked;
};

struct td_registered_handler {
	int id;
	struct td_handler handler;
};

struct td_reader {
	struct td_input input;
	struct td_held_record merged, sought;
	TD_VEC(struct td_cpu_reader) cpus; // by stream; empty until a CPU is read
	struct td_map cpus_by_place;
	TD_VEC(struct td_registered_handler) handlers;
};

static inline const struct td_held_record *td_held(const struct td_record *record)
{
	return (const struct td_held_record *)record;
}
