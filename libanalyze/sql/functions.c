#include "sql/functions.h"

struct td_error *td_sql_register_functions(sqlite3 *sqlite, const struct td_observer *observer,
					   struct td_resolver **resolver)
{
	struct td_resolver *shared;
	TD_TRY(td_sql_register_addresses(sqlite, observer, &shared));
	if (resolver)
		*resolver = shared;
	TD_TRY(td_sql_register_events(sqlite, observer, shared));
	TD_TRY(td_sql_register_events_table(sqlite));
	TD_TRY(td_sql_register_regexp(sqlite));
	TD_TRY(td_sql_register_key_value(sqlite));
	TD_TRY(td_sql_register_deviation(sqlite));
	TD_TRY(td_sql_register_conversions(sqlite));
	TD_TRY(td_sql_register_kernel_names(sqlite));
	TD_TRY(td_sql_register_percentiles(sqlite));
	TD_TRY(td_sql_register_histogram(sqlite));
	TD_TRY(td_sql_register_merged_histograms(sqlite));
	TD_TRY(td_sql_register_buckets(sqlite));
	TD_TRY(td_sql_register_span_join(sqlite));
	return NULL;
}
