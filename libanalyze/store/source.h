/* Which file a database was made from, so that a tool given the file can trust the database beside it. */
#pragma once

#include "store/sql.h"

struct td_source {
	int64_t size, mtime; // size is TD_UNKNOWN for a pipe
	uint64_t hash; // of all of a small file, and of samples spread over a large one
};

/** @fd may be -1. */
struct td_error *td_source_identify(int fd, struct td_source *source);
/** Fail if the file's size or time is no longer @source's. */
struct td_error *td_source_check_unchanged(int fd, const struct td_source *source);

/** Write it into meta. */
struct td_error *td_source_record(sqlite3 *sqlite, const char *path, const struct td_source *source);
struct td_error *td_source_matches(sqlite3 *sqlite, const struct td_source *source, bool *matches);
