/* An open database, as the analyses see it. */
#pragma once

#include "store/inputs.h"
#include "store/partial.h"
#include "store/sql.h"

#include <td/db.h>

struct td_db {
	sqlite3 *sqlite;
	char *name; // as the user gave it: for messages, and for commands that we suggest
	char *path;
	struct td_observer observer;
	struct td_resolver *resolver; // the one of its SQL functions, which the connection owns
	int64_t first_ts, last_ts; // of the events; TD_UNKNOWN if there are none
	int64_t complete_from_ts; // from when every CPU of a wrapped buffer has data
	bool has_events, ticks, partial;
	int64_t derivation; // see model/database/derived.h
	char *selection; // the import's options that left events out; or NULL
	struct td_arena arena; // for what lasts as long as the database
	const struct td_latency_kind *kinds; // the built-in ones and the user's; NULL if the user has none
	struct td_partial *private_file; // if the connection is to a file that goes when it is closed
	sqlite3_stmt *event_table; // kept, since a report asks for dozens
	struct td_model *spare_models[2]; // see td_model_borrow()
	void (*close_model)(struct td_model *model);
};

TD_DEFINE_DROP(db, struct td_db, td_db_close)

/** Open one of our databases (a trace's or a fleet's), refusing any other file. No SQL functions yet. */
struct td_error *td_db_open_file(const char *path, const char *name, const struct td_open_options *options,
				 struct td_db **db);

/** Add the database and the trace that it was made from. */
struct td_error *td_db_add_to_inputs(const struct td_db *db, struct td_inputs *inputs);

/** Append the table of the kernel's event @name or "system:name"; nothing if the database has none. */
struct td_error *td_db_event_table(struct td_db *db, const char *name, struct td_buf *table);
/** How many such events the file had, even where a selection left them out. */
struct td_error *td_db_event_count(struct td_db *db, const char *name, int64_t *count);

/** Name the database in an @error of SQLite's, unless it does already. Gives back any other as it is. */
struct td_error *td_db_blame(const struct td_db *db, struct td_error *error);

/** Count the lost events that are in no row of the table lost. @cpus is "" or " AND condition". */
struct td_error *td_db_unmarked_losses(sqlite3 *sqlite, const char *cpus, int64_t *count);
/** Warn that the database called @name was salvaged, or that the kernel lost events. */
struct td_error *td_db_warn_of_gaps(sqlite3 *sqlite, const char *name, const struct td_observer *observer);
