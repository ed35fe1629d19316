/* We print times as 9.55 and 1.00 ms, but store nanoseconds. SQL that compares with the former finds nothing.
 */
#pragma once

#include "store/db.h"

/** Warn if @stmt, with its parameters bound, compares a time or a duration with seconds or with text. */
void td_hint_at_times(struct td_db *db, sqlite3_stmt *stmt);
