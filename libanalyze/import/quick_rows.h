/*
 * A record straight to an encoded row, for the events that make up nearly all of a trace: numbers and short
 * ASCII strings. It gives the same row as event_rows.c, which takes the rest and all of --writer sql.
 */
#pragma once

#include "store/bulk/row.h"
#include "track/tracking.h"

enum {
	TD_RECORD_PADDING =
		8, // bytes after a record that must be readable: every number is loaded as 64 bits
};

struct td_event_table;
struct td_quick_plan;

/** *@plan is NULL if the table has columns of other kinds. Release it with free(). */
struct td_error *td_quick_plan_new(const struct td_event_table *table, struct td_quick_plan **plan);
/** Encode into TD_SHORT_ROW_SPACE bytes. The row's bytes are NULL if this record needs the general way. */
struct td_row td_quick_row(struct td_quick_plan *plan, const struct td_event *event, uint8_t *space);
