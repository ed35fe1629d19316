/*
 * The steps of running one statement that a person wrote, in their order. Each takes the first statement of
 * @sql, which may open with these comments:
 *
 *	-- needs: sched:sched_waking sched:sched_wakeup      one of these events; the line may be repeated
 *	-- needs: power:cpu_frequency td_cpu_frequency       rows in that table, which such events give
 *	-- rows: span WHERE kind = 'irq'                     :buffer_id is the buffer with most of these
 *	-- limit: 20                                         the default of :limit
 */
#pragma once

#include "model/database/db.h"

#include <td/query.h>

/** Fail if a parameter is malformed, or if nothing in the whole of @sql would use the selection. */
struct td_error *td_check_parameters(const char *sql, const struct td_query_options *options);
/** Fail if the trace lacks the events that the statement needs. */
struct td_error *td_check_needs(struct td_db *db, const char *sql);
/**
 * As sqlite3_prepare_v2(). It first puts the virtual table "events" in place of that view, and computes into
 * TEMP any table that a database of an earlier release lacks, where that is possible.
 */
struct td_error *td_query_prepare(struct td_db *db, const char *sql, sqlite3_stmt **stmt, const char **rest);
/**
 * Functions such as ksym() answer for the first trace only. Refuse the statement if it gives one of them only
 * rows of attached traces, and warn if it may give it some.
 */
struct td_error *td_check_attached(struct td_db *db, const char *sql);
struct td_error *td_bind_parameters(struct td_db *db, const char *sql, const struct td_query_options *options,
				    sqlite3_stmt *stmt);
/** Warn if @stmt compares a time or a duration, which counts nanoseconds, with seconds or with text. */
void td_hint_at_times(struct td_db *db, sqlite3_stmt *stmt);
/** Warn if @stmt reads a large table again for each row of another. */
void td_hint_at_index(struct td_db *db, sqlite3_stmt *stmt);
/** Whether any rows of @stmt come from a UNION, also within a view. */
bool td_plan_has_union(sqlite3_stmt *stmt);
/** If @stmt is a VACUUM INTO, run it through the guard for outputs, and set *@was. */
struct td_error *td_run_vacuum_into(struct td_db *db, sqlite3_stmt *stmt, bool *was);
/** Gives @error, which the statement caused, with a hint after it if there is one. */
struct td_error *td_add_hint(struct td_db *db, const char *sql, struct td_error *error);
