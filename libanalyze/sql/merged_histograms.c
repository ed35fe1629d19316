/* merged_histogram(h) and merged_percentile(h, p): aggregates over the histograms of a batch's fleet.db. */
#include "base/log_histogram.h"
#include "sql/functions.h"

#include <math.h>

struct merger {
	struct td_log_histogram histogram;
	bool has_rank;
	uint32_t millionths;
};

static struct td_error *take_rank(struct merger *merger, sqlite3_value *given)
{
	int type = sqlite3_value_numeric_type(given);
	double percent = sqlite3_value_double(given);
	if ((type != SQLITE_INTEGER && type != SQLITE_FLOAT) || percent < 0 || percent > 100)
		return td_error_new(TD_E_INVALID, "the percentile must be a number from 0 to 100");
	uint32_t millionths = (uint32_t)lround(percent * 1e4);
	if (merger->has_rank && merger->millionths != millionths)
		return td_error_new(TD_E_INVALID, "the percentile must be the same for all rows");
	merger->has_rank = true;
	merger->millionths = millionths;
	return NULL;
}

static void add_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct merger *merger = sqlite3_aggregate_context(context, sizeof(*merger));
	if (!merger) {
		sqlite3_result_error_nomem(context);
		return;
	}
	struct td_error *error = count > 1 ? take_rank(merger, arguments[1]) : NULL;
	const char *text = (const char *)sqlite3_value_text(arguments[0]);
	if (!error && text && !td_log_histogram_merge(&merger->histogram, text))
		error = td_error_new(TD_E_INVALID, "'%.40s' is not a histogram of a batch's fleet.db", text);
	if (error)
		td_sql_fail(context,
			    td_error_wrap(error, "merged_%s()", count > 1 ? "percentile" : "histogram"));
}

static void give_histogram(sqlite3_context *context)
{
	const struct merger *merger = sqlite3_aggregate_context(context, 0);
	if (!merger)
		return;
	td_scoped(buf) struct td_buf text = { 0 };
	td_log_histogram_write(&merger->histogram, &text);
	if (text.failed)
		sqlite3_result_error_nomem(context);
	else
		sqlite3_result_text(context, text.data, -1, SQLITE_TRANSIENT);
}

static void give_percentile(sqlite3_context *context)
{
	const struct merger *merger = sqlite3_aggregate_context(context, 0);
	if (merger && merger->histogram.count)
		sqlite3_result_int64(context,
				     td_log_histogram_percentile(&merger->histogram, merger->millionths));
}

struct td_error *td_sql_register_merged_histograms(sqlite3 *sqlite)
{
	if (sqlite3_create_function(sqlite, "merged_histogram", 1, TD_SQL_PURE, NULL, NULL, add_row,
				    give_histogram) ||
	    sqlite3_create_function(sqlite, "merged_percentile", 2, TD_SQL_PURE, NULL, NULL, add_row,
				    give_percentile))
		return td_error_sqlite(sqlite);
	return NULL;
}
