/*
 * The values of a statement's parameters, and the comments that may open it:
 *
 *	-- needs: sched:sched_waking sched:sched_wakeup      one of these events; the line may be repeated
 *	-- needs: power:cpu_frequency td_cpu_frequency       rows in that table, which such events give
 *	-- rows: span WHERE kind = 'irq'                     :buffer_id is the buffer with most of these
 *	-- limit: 20                                         the default of :limit
 */
#pragma once

#include "store/db.h"

#include <td/query.h>

/** Fail if the trace lacks the events that the first statement of @sql needs. */
struct td_error *td_check_needs(struct td_db *db, const char *sql);
/** Fail if a parameter is malformed, or if nothing in @sql would heed the selection. */
struct td_error *td_check_parameters(const char *sql, const struct td_query_options *options);
/** @sql is the text of @stmt, from its opening comments. */
struct td_error *td_bind_parameters(struct td_db *db, const char *sql, const struct td_query_options *options,
				    sqlite3_stmt *stmt);
