/* stddev(x): the standard deviation of a sample, also over a window. */
#include "sql/functions.h"

#include <math.h>

/* Welford's running sums, of each value's distance from the first, so that large times lose no digits. */
struct spread {
	int64_t count;
	long double origin, mean, squares;
};

static void change(sqlite3_context *context, sqlite3_value *argument, int step)
{
	int type = sqlite3_value_numeric_type(argument);
	if (type == SQLITE_NULL)
		return;
	void *spread = sqlite3_aggregate_context(context, sizeof(struct spread));
	if (!spread || (type != SQLITE_INTEGER && type != SQLITE_FLOAT)) {
		td_sql_fail(context,
			    spread ? td_error_new(TD_E_INVALID, "stddev() takes numbers, not '%.40s'",
						  sqlite3_value_text(argument))
				   : td_error_nomem());
		return;
	}
	// SQLite aligns its memory to 8 bytes only, which is too little for a long double.
	struct spread now;
	memcpy(&now, spread, sizeof(now));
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
	memcpy(spread, &now, sizeof(now));
}

static void add(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	change(context, arguments[0], 1);
}

static void take_away(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	change(context, arguments[0], -1);
}

static void give(sqlite3_context *context)
{
	const void *kept = sqlite3_aggregate_context(context, 0);
	struct spread spread = { 0 };
	if (kept)
		memcpy(&spread, kept, sizeof(spread));
	if (spread.count > 1)
		sqlite3_result_double(context, (double)sqrtl(fmaxl(spread.squares, 0) / (spread.count - 1)));
}

struct td_error *td_sql_register_deviation(sqlite3 *sqlite)
{
	return sqlite3_create_window_function(sqlite, "stddev", 1, TD_SQL_PURE, NULL, add, give, give,
					      take_away, NULL)
		       ? td_error_sqlite(sqlite)
		       : NULL;
}
