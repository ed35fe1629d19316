/* The events with which one CPU's stream ends. */
#pragma once

#include "model/model.h"

struct td_last_event {
	int64_t ts, pid;
	const char *comm, *name, *fields;
};

typedef TD_VEC(struct td_last_event) td_last_events;

/**
 * Append the last @count events that the stream has from its first_ts to its last_ts, oldest first. @sql gets
 * a query that gives them.
 */
struct td_error *td_model_last_events(struct td_model *model, const struct td_cpu_row *stream, int64_t count,
				      td_last_events *events, struct td_buf *sql);
/** Append a query for the last event of each stream up to @ts, stacks aside. */
void td_last_event_sql(int64_t ts, struct td_buf *sql);
