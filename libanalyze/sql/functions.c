#include "sql/functions.h"

void td_sql_fail(sqlite3_context *context, struct td_error *error)
{
	if (td_error_code(error) == TD_E_NOMEM)
		sqlite3_result_error_nomem(context);
	else
		sqlite3_result_error(context, td_error_message(error), -1);
	td_error_free(error);
}

struct td_error *td_sql_register_functions(sqlite3 *sqlite, const struct td_observer *observer,
					   struct td_resolver **resolver)
{
	TD_TRY(td_sql_register_addresses(sqlite, observer, resolver));
	TD_TRY(td_sql_register_conversions(sqlite));
	return NULL;
}
