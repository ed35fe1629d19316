/* The events of one kind in time order, with the fields that the caller picks. */
#pragma once

#include "model/database/db.h"

/** All zeros is closed. */
struct td_event_rows {
	struct td_buf table;
	struct td_buf columns; // ", column" for each field that was picked
	int column_count;
	sqlite3_stmt *stmt;
	// The current event:
	bool has_event;
	int64_t ts, eid, utid, cpu;
};

/** A field that was picked. */
struct td_picked_field {
	int position;
	bool is_text, is_number, is_unsigned, is_pointer, is_device;
	bool may_be_address; // of code, which then has a name
	bool is_of_kernel; // not a column that the import added
};

/** Whether @name is "system:event" for an event that the file describes. */
struct td_error *td_event_is_described(struct td_db *db, const char *name, bool *found);
/** If the trace has no such events, the error is TD_E_NOT_FOUND and says how to get them. */
struct td_error *td_event_rows_find(struct td_db *db, const char *event, struct td_event_rows *rows);
/** By the kernel's name, a column's, or cpu, pid or comm for what every event has. The error lists the names.
 */
struct td_error *td_event_rows_pick(struct td_db *db, struct td_event_rows *rows, const char *name,
				    struct td_picked_field *field);
/** Go to the first event in @buffer_id. */
struct td_error *td_event_rows_start(struct td_db *db, int64_t buffer_id, struct td_event_rows *rows);
struct td_error *td_event_rows_next(struct td_event_rows *rows);
/** Text lasts until the next event. */
struct td_value td_event_rows_value(const struct td_event_rows *rows, const struct td_picked_field *field);
void td_event_rows_free(struct td_event_rows *rows);
#define td_drop_event_rows td_event_rows_free
