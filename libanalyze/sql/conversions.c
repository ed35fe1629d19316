/* duration(ns), ns(text), hexaddr(x) */
#include "base/times.h"
#include "sql/call.h"

#include <inttypes.h>
#include <math.h>

/* *@number is NULL or an integer. */
static struct td_error *read_number(const struct td_sql_call *call, struct td_value *number)
{
	sqlite3_value_numeric_type(call->arguments[0]); // which converts text
	*number = td_sql_value_of(call->arguments[0]);
	if (number->type == TD_REAL && fabs(number->real) < 0x1p63)
		*number = td_integer(llround(number->real));
	if (number->type == TD_INTEGER || number->type == TD_NULL)
		return NULL;
	return td_error_new(TD_E_INVALID, "%s() takes a 64-bit number, not '%.40s'", call->function->name,
			    td_sql_text_at(call, 0));
}

static struct td_error *duration(const struct td_sql_call *call)
{
	struct td_value ns;
	TD_TRY(read_number(call, &ns));
	return ns.type == TD_NULL
		       ? NULL
		       : td_sql_give(call->context, td_text(td_duration_text(ns.integer, false).text));
}

static struct td_error *nanoseconds(const struct td_sql_call *call)
{
	const char *text = td_sql_text_at(call, 0);
	if (!text)
		return NULL;
	bool negative = *text == '-';
	int64_t ns;
	TD_TRY(td_error_wrap(td_duration_parse(text + negative, &ns), "ns()"));
	return td_sql_give(call->context, td_integer(negative ? -ns : ns));
}

static struct td_error *hexaddr(const struct td_sql_call *call)
{
	struct td_value address;
	TD_TRY(read_number(call, &address));
	char text[24];
	snprintf(text, sizeof(text), "0x%" PRIx64, (uint64_t)address.integer);
	return address.type == TD_NULL ? NULL : td_sql_give(call->context, td_text(text));
}

const struct td_sql_function td_conversion_functions[] = {
	{ "duration", 1, 1, duration },
	{ "ns", 1, 1, nanoseconds },
	{ "hexaddr", 1, 1, hexaddr },
	{ 0 },
};
