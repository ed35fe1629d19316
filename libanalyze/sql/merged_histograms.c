/* merged_histogram(h) and merged_percentile(h, p): aggregates over the histograms of a batch's fleet.db. */
#include "base/log_histogram.h"
#include "sql/call.h"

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

static struct td_error *add_row(const struct td_sql_call *call)
{
	struct merger *merger = call->group;
	struct td_error *error = call->count > 1 ? take_rank(merger, call->arguments[1]) : NULL;
	const char *text = td_sql_text_at(call, 0);
	if (!error && text && !td_log_histogram_merge(&merger->histogram, text))
		error = td_error_new(TD_E_INVALID, "'%.40s' is not a histogram of a batch's fleet.db", text);
	return td_error_wrap(error, "%s()", call->function->name);
}

static struct td_error *give(const struct td_sql_call *call)
{
	const struct merger *merger = call->group;
	if (!merger || (merger->has_rank && !merger->histogram.count))
		return NULL;
	if (merger->has_rank)
		return td_sql_give(call->context, td_integer(td_log_histogram_percentile(
							  &merger->histogram, merger->millionths)));
	td_scoped(buf) struct td_buf text = { 0 };
	td_log_histogram_write(&merger->histogram, &text);
	return td_sql_give_text(call->context, &text);
}

static const struct td_sql_aggregate merging = { sizeof(struct merger), give };

const struct td_sql_function td_merged_histogram_functions[] = {
	{ "merged_histogram", 1, 1, add_row, .aggregate = &merging },
	{ "merged_percentile", 2, 2, add_row, .aggregate = &merging },
	{ 0 },
};
