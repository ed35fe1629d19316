/* The toolkit's SQL functions. The library and the loadable extension both register them from here. */
#pragma once

#include "store/sql.h"

struct td_resolver;

/** For a function whose result follows from its arguments alone, and that any view may call. */
#define TD_SQL_PURE (SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)

/** @observer may be NULL; otherwise it must outlive the connection. Reads nothing from the database.
 * *@resolver, unless that is NULL, becomes the one that the address functions use. */
struct td_error *td_sql_register_functions(sqlite3 *sqlite, const struct td_observer *observer,
					   struct td_resolver **resolver);

/** How sqlite_temp_master has the table that hides the view "events". */
#define TD_EVENTS_TABLE_SQL "CREATE VIRTUAL TABLE events USING td_events"

/** Put that table before the view, or take it away. Where it cannot be made, the view gives the same rows. */
void td_sql_hide_events_view(sqlite3 *sqlite, bool hide);

/** Make the running function fail with @error, which is freed. */
void td_sql_fail(sqlite3_context *context, struct td_error *error);
/** Likewise for a method of a virtual table: gives its status, and sets *@message. NULL is SQLITE_OK. */
int td_sql_status(char **message, struct td_error *error);

/* One for each file of this folder. */
struct td_error *td_sql_register_addresses(sqlite3 *sqlite, const struct td_observer *observer,
					   struct td_resolver **resolver);
struct td_error *td_sql_register_events(sqlite3 *sqlite, const struct td_observer *observer,
					struct td_resolver *resolver);
struct td_error *td_sql_register_events_table(sqlite3 *sqlite);
struct td_error *td_sql_register_regexp(sqlite3 *sqlite);
struct td_error *td_sql_register_key_value(sqlite3 *sqlite);
struct td_error *td_sql_register_deviation(sqlite3 *sqlite);
struct td_error *td_sql_register_conversions(sqlite3 *sqlite);
struct td_error *td_sql_register_kernel_names(sqlite3 *sqlite);
struct td_error *td_sql_register_percentiles(sqlite3 *sqlite);
struct td_error *td_sql_register_histogram(sqlite3 *sqlite);
struct td_error *td_sql_register_merged_histograms(sqlite3 *sqlite);
struct td_error *td_sql_register_buckets(sqlite3 *sqlite);
struct td_error *td_sql_register_span_join(sqlite3 *sqlite);
