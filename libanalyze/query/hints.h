/* What to do about a mistake in SQL. */
#pragma once

#include "store/db.h"

/** Gives @error, which the first statement of @sql caused, with a hint after it if there is one. */
struct td_error *td_add_hint(struct td_db *db, const char *sql, struct td_error *error);
