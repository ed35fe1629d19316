#include "sql/functions.h"

void td_sql_fail(sqlite3_context *context, struct td_error *error)
{
	if (td_error_code(error) == TD_E_NOMEM)
		sqlite3_result_error_nomem(context);
	else
		sqlite3_result_error(context, td_error_message(error), -1);
	td_error_free(error);
}

int td_sql_status(char **message, struct td_error *error)
{
	if (!error)
		return SQLITE_OK;
	enum td_error_code code = td_error_code(error);
	sqlite3_free(*message);
	*message = sqlite3_mprintf("%s", td_error_message(error));
	td_error_free(error);
	return code == TD_E_NOMEM ? SQLITE_NOMEM : code == TD_E_CANCELLED ? SQLITE_INTERRUPT : SQLITE_ERROR;
}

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
