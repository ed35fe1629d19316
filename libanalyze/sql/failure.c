/* How a function or a virtual table tells SQLite of an error. */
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
