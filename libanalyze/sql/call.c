#include "sql/call.h"

struct td_error *td_sql_give(sqlite3_context *context, struct td_value value)
{
	if (value.type == TD_INTEGER)
		sqlite3_result_int64(context, value.integer);
	else if (value.type == TD_REAL)
		sqlite3_result_double(context, value.real);
	else if (value.type == TD_TEXT)
		sqlite3_result_text64(context, value.text, value.size, SQLITE_TRANSIENT, SQLITE_UTF8);
	else if (value.type == TD_BLOB)
		sqlite3_result_blob64(context, value.blob, value.size, SQLITE_TRANSIENT);
	return NULL;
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
