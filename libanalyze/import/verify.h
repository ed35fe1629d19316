/*
 * --verify: a second opinion on a database, from libtracecmd. It runs in a child process, because libtracecmd
 * may crash. It shares no decoding with read/ and format/.
 */
#pragma once

#include "store/sql.h"

#include <td/import.h>

/**
 * Compare the @database with the plain trace.dat file at @fd, and fill in @summary's part. A difference is
 * TD_E_CORRUPT. If libtracecmd cannot tell, the observer is warned.
 */
struct td_error *td_verify(int fd, const char *database, const struct td_observer *observer,
			   struct td_import_summary *summary);

/** Whether @database is a whole import of the file at @source_fd. Notes that in @summary. */
bool td_verify_may_reuse(int source_fd, const char *database, struct td_import_summary *summary);

/** What the child has compared so far. */
struct td_verify_tally {
	_Atomic int64_t records;
	int64_t rows, fields;
	int64_t unknown_fields; // that libtraceevent could not parse
};

/** The child's work. TD_E_UNSUPPORTED says why libtracecmd cannot serve. */
struct td_error *td_verify_records(int fd, const char *database, struct td_verify_tally *tally);
