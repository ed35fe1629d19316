/* What users added to a trace's database, carried over to a new import of that trace. */
#pragma once

#include "model/database/db.h"

/**
 * Copy the tables, indexes, views, counters and symbols that were added to @old into @fresh, which is
 * writable. What cannot be copied is named in a warning.
 */
struct td_error *td_carry_additions(struct td_db *old, struct td_db *fresh);
