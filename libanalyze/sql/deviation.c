/* stddev(x): the standard deviation of a sample, also over a window. */
#include "sql/call.h"

#include <math.h>

/* Welford's running sums, of each value's distance from the first, so that large times lose no digits. */
struct spread {
	int64_t count;
	long double origin, mean, squares;
};

static struct td_error *change(const struct td_sql_call *call, int step)
{
	sqlite3_value *argument = call->arguments[0];
	int type = sqlite3_value_numeric_type(argument);
	if (type == SQLITE_NULL)
		return NULL;
	if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
		return td_error_new(TD_E_INVALID, "stddev() takes numbers, not '%.40s'",
				    td_sql_text_at(call, 0));
	// SQLite aligns its memory to 8 bytes only, which is too little for a long double.
	struct spread now;
	memcpy(&now, call->group, sizeof(now));
	long double value = type == SQLITE_INTEGER ? (long double)sqlite3_value_int64(argument)
						   : (long double)sqlite3_value_double(argument);
	if (!now.count)
		now = (struct spread){ .origin = value };
	now.count += step;
	long double distance = value - now.origin - now.mean;
	if (now.count) {
		now.mean += step * distance / now.count;
		now.squares += step * distance * (value - now.origin - now.mean);
	}
	memcpy(call->group, &now, sizeof(now));
	return NULL;
}

static struct td_error *add_row(const struct td_sql_call *call)
{
	return change(call, 1);
}

static struct td_error *remove_row(const struct td_sql_call *call)
{
	return change(call, -1);
}

static struct td_error *give(const struct td_sql_call *call)
{
	struct spread spread = { 0 };
	if (call->group)
		memcpy(&spread, call->group, sizeof(spread));
	if (spread.count > 1)
		sqlite3_result_double(call->context,
				      (double)sqrtl(fmaxl(spread.squares, 0) / (spread.count - 1)));
	return NULL;
}

const struct td_sql_function td_deviation_functions[] = {
	{ "stddev", 1, 1, add_row,
	  .aggregate = &(const struct td_sql_aggregate){ sizeof(struct spread), give, remove_row } },
	{ 0 },
};
