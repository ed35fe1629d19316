/* What SQLite's plan for a statement tells. A plan that cannot be had tells nothing. */
#pragma once

#include "store/db.h"

/** Whether any rows of @stmt come from a UNION, also within a view. */
bool td_plan_has_union(sqlite3_stmt *stmt);
/** Warn if @stmt reads a large table again for each row of another. */
void td_hint_at_index(struct td_db *db, sqlite3_stmt *stmt);
