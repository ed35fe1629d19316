/*
 * percentile(x, p), median(x), percentile_cont(x, f) and percentile_disc(x, f) give what SQLite's own
 * extension gives. nearest_rank(x, p) is the definition that tdlat uses. All work over windows too.
 */
#include "base/vec.h"
#include "sql/functions.h"

#include <math.h>

struct method {
	const char *name;
	int argument_count;
	double whole; // the second argument's value for the largest x
	enum {
		INTERPOLATE,
		ROUND_DOWN,
		NEAREST_RANK
	} pick;
};

struct sample {
	TD_VEC(double) values;
	double position; // the second argument
	bool started, sorted;
};

static bool is_number(int type)
{
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static struct td_error *take_position(struct sample *sample, const struct method *method,
				      sqlite3_value *given)
{
	if (given && !is_number(sqlite3_value_numeric_type(given)))
		return td_error_new(TD_E_INVALID, "the second argument must be a number");
	double position = given ? sqlite3_value_double(given) : method->whole / 2;
	if (position < 0 || position > method->whole)
		return td_error_new(TD_E_INVALID, "the second argument must be from 0 to %.0f",
				    method->whole);
	if (!sample->started)
		sample->position = position;
	sample->started = true;
	if (fabs(position - sample->position) > 0.001)
		return td_error_new(TD_E_INVALID, "the second argument must be the same for all rows");
	return NULL;
}

static struct td_error *take_value(struct sample *sample, sqlite3_value *given)
{
	int type = sqlite3_value_type(given);
	if (type == SQLITE_NULL)
		return NULL;
	double value = sqlite3_value_double(given);
	if (!is_number(type) || !isfinite(value))
		return td_error_new(TD_E_INVALID, "'%.40s' is not a finite number",
				    sqlite3_value_text(given));
	size_t place = sample->values.count, before = place;
	if (sample->sorted) // a window asks for its result after every row
		place = td_vec_bisect(other, &sample->values, *other < value);
	TD_TRY(td_vec_push(&sample->values, value));
	memmove(sample->values.at + place + 1, sample->values.at + place, (before - place) * sizeof(double));
	sample->values.at[place] = value;
	return NULL;
}

static void add_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const struct method *method = sqlite3_user_data(context);
	struct sample *sample = sqlite3_aggregate_context(context, sizeof(*sample));
	if (!sample) {
		sqlite3_result_error_nomem(context);
		return;
	}
	struct td_error *error = take_position(sample, method, count > 1 ? arguments[1] : NULL);
	if (!error)
		error = take_value(sample, arguments[0]);
	if (error)
		td_sql_fail(context, td_error_wrap(error, "%s()", method->name));
}

TD_DEFINE_ORDER(compare_values, double, td_compare(*a, *b));

/* NULL if there are no values. */
static struct sample *sorted_sample(sqlite3_context *context)
{
	struct sample *sample = sqlite3_aggregate_context(context, 0);
	if (!sample || !sample->values.count)
		return NULL;
	if (!sample->sorted)
		td_vec_sort(&sample->values, compare_values);
	sample->sorted = true;
	return sample;
}

static void remove_row(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	struct sample *sample = sorted_sample(context);
	if (!sample || sqlite3_value_type(arguments[0]) == SQLITE_NULL)
		return;
	size_t left = --sample->values.count;
	size_t place = td_vec_bisect(other, &sample->values, *other < sqlite3_value_double(arguments[0]));
	memmove(sample->values.at + place, sample->values.at + place + 1, (left - place) * sizeof(double));
}

static void result_nearest_rank(sqlite3_context *context, const struct sample *sample)
{
	// In parts per million and in integers: 99.9 has no exact binary form, and ceil() would show it.
	const uint64_t million = 1000000;
	uint64_t rank =
		(llround(sample->position * 10000) * (uint64_t)sample->values.count + million - 1) / million;
	double value = sample->values.at[rank ? rank - 1 : 0];
	if (value == floor(value) && fabs(value) <= 0x1p53)
		sqlite3_result_int64(context, (int64_t)value);
	else
		sqlite3_result_double(context, value);
}

static void give_result(sqlite3_context *context)
{
	const struct method *method = sqlite3_user_data(context);
	const struct sample *sample = sorted_sample(context);
	if (!sample)
		return;
	if (method->pick == NEAREST_RANK) {
		result_nearest_rank(context, sample);
		return;
	}
	size_t last = sample->values.count - 1;
	double place = sample->position * (double)last / method->whole;
	size_t index = (size_t)place;
	double below = sample->values.at[index], above = sample->values.at[td_min(index + 1, last)];
	sqlite3_result_double(context, method->pick == ROUND_DOWN
					       ? below
					       : below + (above - below) * (place - floor(place)));
}

static void finish(sqlite3_context *context)
{
	give_result(context);
	struct sample *sample = sqlite3_aggregate_context(context, 0);
	if (sample)
		td_vec_free(&sample->values);
}

struct td_error *td_sql_register_percentiles(sqlite3 *sqlite)
{
	static const struct method methods[] = {
		{ "percentile", 2, 100, INTERPOLATE },	  { "median", 1, 100, INTERPOLATE },
		{ "percentile_cont", 2, 1, INTERPOLATE }, { "percentile_disc", 2, 1, ROUND_DOWN },
		{ "nearest_rank", 2, 100, NEAREST_RANK },
	};
	for (const struct method *method = methods; method < methods + td_countof(methods); method++)
		if (sqlite3_create_window_function(sqlite, method->name, method->argument_count, TD_SQL_PURE,
						   (void *)method, add_row, finish, give_result, remove_row,
						   NULL))
			return td_error_sqlite(sqlite);
	return NULL;
}
