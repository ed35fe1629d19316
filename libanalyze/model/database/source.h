/* Which file a database was made from, so that a tool given the file can trust the database beside it. */
#pragma once

#include "base/workers.h"
#include "store/sql.h"

struct td_source {
	int64_t size, mtime; // size is TD_UNKNOWN for a pipe
	int64_t ctime, inode; // which no program can set back
	uint64_t hash; // of all of it
};

/** @fd may be -1. */
struct td_error *td_source_identify(int fd, struct td_source *source);
/** td_source_identify() on a thread of its own, so that a large file is hashed while it is imported. */
struct td_source_task {
	struct td_source source;
	int fd;
	struct td_background hashing; // once it is finished, source is whole
};

void td_source_task_start(int fd, struct td_source_task *task);

/** Fail if the file's size or time is no longer @source's. */
struct td_error *td_source_check_unchanged(int fd, const struct td_source *source);

/** Write it into meta, with what derived the database. */
struct td_error *td_source_record(sqlite3 *sqlite, const char *path, const struct td_source *source);
/** Whether the database was made from the bytes that @fd has. A large file is read only if it was touched. */
struct td_error *td_source_is(sqlite3 *sqlite, int fd, bool *same);
/** Append the path of that file: beside the @database if both were moved, and else as the import had it. */
struct td_error *td_source_find(sqlite3 *sqlite, const char *database, struct td_buf *path);
