/* One row of an event's table. */
#pragma once

#include "model/stored_types.h"

struct td_stored_event {
	struct td_stored_type *type;
	int64_t ts, eid, buffer_id, cpu, pid, flags, preempt_count;
	const char *comm; // empty if unknown
	const struct td_value *values; // one for each of the type's columns; text ends in NUL
	bool lacks_cpu; // as a perf sample may; cpu is then 0
};

/** The value of the field called @name; NULL if there is none. */
struct td_value td_stored_event_field(const struct td_stored_event *event, const char *name);

/** The event with this key, in any table. @event->type is NULL if there is none; the rest is in @arena. */
struct td_error *td_stored_event_find(struct td_stored_types *types, int64_t ts, int64_t eid,
				      struct td_arena *arena, struct td_stored_event *event);

/** The same in the table of @type. */
struct td_error *td_stored_event_of(sqlite3 *sqlite, struct td_stored_type *type, int64_t ts, int64_t eid,
				    struct td_arena *arena, struct td_stored_event *event);
struct td_error *td_stored_event_count(sqlite3 *sqlite, const struct td_stored_type *type, int64_t *count);
/** Append "SELECT ts, eid, ..., @last FROM table" for the rows of @type. */
void td_stored_event_select(const struct td_stored_type *type, const char *last, struct td_buf *sql);
/** Read the current row of such a statement. What @event points at is put in @arena. */
struct td_error *td_stored_event_read(sqlite3_stmt *row, struct td_stored_type *type, struct td_arena *arena,
				      struct td_stored_event *event);
