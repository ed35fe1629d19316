/* duration(ns), ns(text), hexaddr(x) */
#include "base/times.h"
#include "sql/functions.h"

#include <inttypes.h>
#include <math.h>

/* Whether the function has a number to work on. If not, its result is NULL or an error. */
static bool read_number(sqlite3_context *context, sqlite3_value *argument, int64_t *number)
{
	int type = sqlite3_value_numeric_type(argument);
	double real = sqlite3_value_double(argument);
	if (type == SQLITE_INTEGER || (type == SQLITE_FLOAT && fabs(real) < 0x1p63)) {
		*number = type == SQLITE_INTEGER ? sqlite3_value_int64(argument) : llround(real);
		return true;
	}
	if (type != SQLITE_NULL)
		td_sql_fail(context, td_error_new(TD_E_INVALID, "%s() takes a 64-bit number, not '%.40s'",
						  (const char *)sqlite3_user_data(context),
						  sqlite3_value_text(argument)));
	return false;
}

static void duration(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	int64_t ns;
	if (read_number(context, arguments[0], &ns))
		sqlite3_result_text(context, td_duration_text(ns, false).text, -1, SQLITE_TRANSIENT);
}

static void nanoseconds(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	const char *text = (const char *)sqlite3_value_text(arguments[0]);
	if (!text)
		return;
	bool negative = *text == '-';
	int64_t ns;
	struct td_error *error = td_duration_parse(text + negative, &ns);
	if (error)
		td_sql_fail(context, td_error_wrap(error, "ns()"));
	else
		sqlite3_result_int64(context, negative ? -ns : ns);
}

static void hexaddr(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	int64_t address;
	if (!read_number(context, arguments[0], &address))
		return;
	char text[24];
	snprintf(text, sizeof(text), "0x%" PRIx64, (uint64_t)address);
	sqlite3_result_text(context, text, -1, SQLITE_TRANSIENT);
}

struct td_error *td_sql_register_conversions(sqlite3 *sqlite)
{
	static const struct {
		const char *name;
		void (*call)(sqlite3_context *, int, sqlite3_value **);
	} functions[] = {
		{ "duration", duration },
		{ "ns", nanoseconds },
		{ "hexaddr", hexaddr },
	};
	for (size_t i = 0; i < td_countof(functions); i++)
		if (sqlite3_create_function(sqlite, functions[i].name, 1, TD_SQL_PURE,
					    (void *)functions[i].name, functions[i].call, NULL,
					    NULL) != SQLITE_OK)
			return td_error_sqlite(sqlite);
	return NULL;
}
