/* One side of a pair, "system:event:field,field[condition]": its events in time order, with their keys. */
#pragma once

#include "base/condition.h"
#include "model/samples/event_rows.h"

typedef TD_VEC(struct td_picked_field) td_picked_fields;

/** All zeros is closed. */
struct td_pair_side {
	struct td_db *db;
	struct td_buf words; // the event, and after a NUL its key fields
	char *key_names; // within words; or NULL
	struct td_condition condition;
	struct td_event_rows rows;
	td_picked_fields keys, operands; // the second by the condition's slots
	struct td_buf key; // of the current event, as text; empty if the key is the thread
	struct td_buf scratch;
};

/** The first @wanted in @text that is outside quotes and brackets, or NULL. */
const char *td_find_unquoted(const char *text, const char *wanted);

/** Read @text, as far as that needs no trace. */
struct td_error *td_pair_side_parse(const char *text, struct td_pair_side *side);
/** Then find its event. The error is TD_E_NOT_FOUND if the trace has none. */
struct td_error *td_pair_side_find(struct td_db *db, struct td_pair_side *side);
/** Then find its fields. */
struct td_error *td_pair_side_bind(struct td_pair_side *side);
/** Go to the first event in @buffer_id that meets the condition. */
struct td_error *td_pair_side_start(struct td_pair_side *side, int64_t buffer_id);
struct td_error *td_pair_side_next(struct td_pair_side *side);
void td_pair_side_free(struct td_pair_side *side);
#define td_drop_pair_side td_pair_side_free
