/*
 * Records straight to encoded rows, for the events that make up nearly all of a trace: numbers and short
 * ASCII strings. It gives the same rows as event_rows.c, which takes the rest and all of --writer sql.
 */
#pragma once

#include "track/tracking.h"

enum {
	// Bytes after a record that must be readable, since it is loaded 64 bits at a time.
	TD_RECORD_PADDING = 8,
};

struct td_event_table;
struct td_quick_plan;

/** *@plan is NULL if the table has columns of other kinds. Release it with free(). */
struct td_error *td_quick_plan_new(const struct td_event_table *table, struct td_quick_plan **plan);
/** Append the list that starts at *@event, up to one that needs the general way, or else to the NULL. */
struct td_error *td_quick_rows_append(const struct td_quick_plan *plan, const struct td_event **event);
