/* The file that a database was made from. */
#pragma once

#include "store/db.h"

/** Append where it should be now: as it was named, or else beside the database. It may not exist. */
struct td_error *td_source_file_path(struct td_db *db, struct td_buf *path);
/** Whether @path starts as a trace.dat does, and so is not packed. */
bool td_is_trace_dat(const char *path);
/** Fail, saying what to do, unless @path is the very trace.dat that @db was made from. */
struct td_error *td_source_file_check(struct td_db *db, const char *path);
