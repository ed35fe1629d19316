/* VACUUM INTO is the one statement that makes a file. It goes through the guard, as every output does. */
#pragma once

#include "store/db.h"

/** Run @stmt, whose parameters are bound, if it is such a statement, and tell whether it was. */
struct td_error *td_run_vacuum_into(struct td_db *db, sqlite3_stmt *stmt, bool *was);
