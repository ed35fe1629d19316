/* Rows of several statements, merged by their first two columns, ts and eid. Each gives its rows in order. */
#pragma once

#include "base/vec.h"
#include "store/sql.h"

struct td_merged_rows {
	int64_t ts, eid; // of the current row
	sqlite3_stmt *rows; // borrowed
	void *owner; // the caller's
	bool rests; // it is reset between its rows
};

/** All zeros is empty. After td_event_merge_start(), the next row is that of heap.at[0], if there is one. */
struct td_event_merge {
	TD_VEC(struct td_merged_rows) heap;
	bool backward;
	bool can_resume; // each statement starts at the ts and the eid that are bound to ?1 and ?2
};

/** Steps @rows to its first row. */
struct td_error *td_event_merge_add(struct td_event_merge *merge, sqlite3_stmt *rows, void *owner);
void td_event_merge_start(struct td_event_merge *merge);
/** Needed before the next row is read, if the statements can resume. */
struct td_error *td_event_merge_wake(struct td_event_merge *merge);
/** Move past the next row. */
struct td_error *td_event_merge_advance(struct td_event_merge *merge);
