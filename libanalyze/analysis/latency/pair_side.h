/* One side of a pairing: the events that "system:event:field,field" names, in time order, with their keys. */
#pragma once

#include "store/db.h"

/** All zeros is closed. */
struct td_pair_side {
	struct td_buf table;
	struct td_buf key_columns; // ", column" for each field
	int key_count;
	sqlite3_stmt *rows;
	// The current event:
	bool has_event;
	int64_t ts, eid, utid, cpu;
	struct td_buf key; // its fields as text
};

/** Find the event and its fields. With no fields, the key is the thread. */
struct td_error *td_pair_side_resolve(struct td_db *db, const char *words, struct td_pair_side *side);
/** Go to the first event in @buffer_id. */
struct td_error *td_pair_side_start(struct td_db *db, int64_t buffer_id, struct td_pair_side *side);
struct td_error *td_pair_side_next(struct td_pair_side *side);
void td_pair_side_free(struct td_pair_side *side);
#define td_drop_pair_side td_pair_side_free
