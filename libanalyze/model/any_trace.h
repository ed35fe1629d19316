/* What a user's SQL needs to know of the traces on its connection. A @schema is any attached database. */
#pragma once

#include "model/probe.h"

/** Unlike a fleet's database, or one that is not ours. */
bool td_is_trace(sqlite3 *sqlite, const char *schema);
/** Whether a trace is attached to a trace, and whether any such was recorded on another architecture. */
struct td_error *td_attached_traces(sqlite3 *sqlite, bool *any, bool *machines_differ);
/** Whether all buffers of all traces count ticks, or for @ticks false, none does. */
struct td_error *td_has_one_time_unit(sqlite3 *sqlite, bool ticks, bool *one);
/** Whether @column is an event's field, and whether that is a pointer. */
struct td_error *td_column_as_field(sqlite3 *sqlite, const char *schema, const char *table,
				    const char *column, bool *is_field, bool *is_pointer);
/** Append the table of the event @name, if that is called otherwise. */
struct td_error *td_renamed_event_table(sqlite3 *sqlite, const char *schema, const char *name,
					struct td_buf *table);
/** Append "system:name" if the trace describes the event @name but has no rows of it, and tell why. */
struct td_error *td_absent_event(sqlite3 *sqlite, const char *schema, const char *name, struct td_buf *event,
				 bool *was_left_out);
/** Whether the first trace had an event whose name matches @glob, even if the import left it out. */
struct td_error *td_had_event(sqlite3 *sqlite, const char *glob, bool *had);

/** TD_UNKNOWN if the first database has no such buffer, or is no trace. */
struct td_error *td_clock_of_buffer(sqlite3 *sqlite, int64_t buffer_id, int64_t *clock_id);

/** One buffer of the first trace. */
struct td_buffer_choice {
	int64_t id, first_ts, last_ts;
	bool has_chosen, has_several; // among those with rows
	struct td_buf names; // of those, the fullest first
};

/**
 * Unless @choice has an id, take the buffer with the most of these @rows, which follow a FROM, or else the
 * first with events. @rows may be NULL. The caller frees the names.
 */
struct td_error *td_choose_buffer(sqlite3 *sqlite, const char *rows, struct td_buffer_choice *choice);
