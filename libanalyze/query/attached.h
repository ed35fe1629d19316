/* Some functions answer for the first trace only, and must not quietly name what is an attached one's. */
#pragma once

#include "store/db.h"

/**
 * Refuse the first statement of @sql if it gives such a function only rows of attached traces; warn if it
 * may give it some. A statement that is wrong in another way is left for its own error.
 */
struct td_error *td_check_attached(struct td_db *db, const char *sql);
