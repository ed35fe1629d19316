/* A numeric field of one kind of event, over time. */
#pragma once

#include "model/database/selection.h"
#include "model/rows.h"

struct td_field_point {
	int64_t ts, value;
	const char *key; // NULL if there is none; equal keys have one address
};

/**
 * Start reading the points that "EVENT.FIELD" or "EVENT.FIELD:KEY" names within @scope, in time order. KEY is
 * another field, or cpu, pid or comm. @sql gets the query. A wrong name is TD_E_INVALID.
 */
struct td_error *td_model_read_field(struct td_db *db, struct td_model *model, const char *name,
				     const struct td_scope *scope, struct td_reading *reading,
				     struct td_buf *sql);
