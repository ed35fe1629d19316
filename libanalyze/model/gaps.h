/* The gaps that touch a selection. Any thread's events may be among the lost, so threads select none out. */
#pragma once

#include "model/database/selection.h"

struct td_stored_gap {
	int64_t buffer_id, cpu;
	int64_t start_ts, end_ts, count; // each may be TD_UNKNOWN
	int64_t ts; // where it belongs among the events: at its end, if it has one
	bool damaged; // lost from the file, and not by the kernel
};

typedef TD_VEC(struct td_stored_gap) td_stored_gaps;

/** Append them, sorted by ts. */
struct td_error *td_gaps_read(struct td_db *db, const struct td_scope *scope, td_stored_gaps *gaps);
/** Append "882 EVENTS DROPPED", or the like. */
void td_put_gap(struct td_buf *out, const struct td_stored_gap *gap);
