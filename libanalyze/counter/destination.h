/* The database that counts go to: a new one, or one that exists. Either gets all of them, or none. */
#pragma once

#include "counter/counts.h"
#include "model/database/db.h"

/** All zeros is closed. */
struct td_destination {
	const char *path;
	bool force;
	const char *input; // the file that says what to record; or NULL
	struct td_db *db; // if it exists
	const struct td_observer *observer; // if the writing may be cancelled
};

/** Fails now, rather than after a long recording, if the database cannot be written. */
struct td_error *td_destination_create(struct td_destination *destination, const char *path,
				       const char *input, bool force);
struct td_error *td_destination_extend(struct td_destination *destination, const char *path);
/** *@added is false if the database had this very file already. */
struct td_error *td_destination_commit(struct td_destination *destination, const struct td_counts *counts,
				       bool *added);
void td_destination_close(struct td_destination *destination);
#define td_drop_destination td_destination_close

/** Make an empty database into one of ours that holds just @counts. */
struct td_error *td_counts_fill(const struct td_counts *counts, const struct td_observer *observer,
				sqlite3 *sqlite);
