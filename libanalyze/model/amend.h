/* Corrections to rows that an import has already written, from what it learns later in the trace. */
#pragma once

#include "base/vec.h"
#include "store/sql.h"

/** The events of a thread, in this time and up to this eid, got a name that was guessed wrong. */
struct td_name_correction {
	int64_t utid, first_ts, last_ts, last_eid;
	const char *comm; // or NULL
};

typedef TD_VEC(struct td_name_correction) td_name_corrections;

struct td_error *td_names_amend(td_name_corrections *corrections, sqlite3 *sqlite);

/** Set a row of meta. */
struct td_error *td_meta_set(sqlite3 *sqlite, const char *key, struct td_value value);
struct td_error *td_amend_tgid(sqlite3 *sqlite, int64_t utid, int64_t tgid);
/** The wait with this key did not begin at a timer's expiry after all. */
struct td_error *td_amend_expiry(sqlite3 *sqlite, int64_t ts, int64_t id);
/** The scheduling of these @utids, with commas between them, is only inferred up to @until. */
struct td_error *td_amend_quality(sqlite3 *sqlite, const char *utids, int64_t until);
/** If the trace has hard interrupts, note the @events without which it misses some. */
struct td_error *td_note_unrecorded_irqs(sqlite3 *sqlite, const char *events);
