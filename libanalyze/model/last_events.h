/* The events with which each CPU's stream ends. */
#pragma once

#include "model/stored_event.h"

struct td_stream_end {
	struct td_cpu_row row; // events count from its first_ts to its last_ts
	TD_VEC(struct td_stored_event) events; // oldest first
	int64_t searched_from; // the reader's own
};

typedef TD_VEC(struct td_stream_end) td_stream_ends;

/** Give each of @streams its last @count events, whose values go in @arena. */
struct td_error *td_read_last_events(struct td_stored_types *types, td_stream_ends *streams, size_t count,
				     struct td_arena *arena);
void td_stream_ends_free(td_stream_ends *streams);
#define td_drop_stream_ends td_stream_ends_free

/** Append a query for the last event of each stream up to @ts, stacks aside. */
void td_last_event_sql(int64_t ts, struct td_buf *sql);
