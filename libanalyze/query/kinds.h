/* Which columns of a result are times, durations, addresses... */
#pragma once

#include "model/database/db.h"
#include "query/tokens.h"

#include <td/table.h>

/** By the last word of @name, as in wakeup_ts. */
enum td_column_kind td_column_kind_by_name(struct td_token name);
/** From the table's column that it shows, or else from its name and its expression. In doubt, plain. */
struct td_error *td_result_column_kind(sqlite3_stmt *stmt, int column, enum td_column_kind *kind);
