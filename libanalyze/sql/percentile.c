/*
 * percentile(x, p), median(x), percentile_cont(x, f) and percentile_disc(x, f) give what SQLite's own
 * extension gives. nearest_rank(x, p) is the definition that tdlat uses. All work over windows too.
 */
#include "base/vec.h"
#include "sql/call.h"

#include <math.h>

struct sample {
	TD_VEC(double) values;
	double position, whole; // the second argument, and its value for the largest x
	bool started, sorted;
};

static bool is_number(int type)
{
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static struct td_error *take_position(struct sample *sample, sqlite3_value *given)
{
	if (given && !is_number(sqlite3_value_numeric_type(given)))
		return td_error_new(TD_E_INVALID, "the second argument must be a number");
	double position = given ? sqlite3_value_double(given) : sample->whole / 2;
	if (position < 0 || position > sample->whole)
		return td_error_new(TD_E_INVALID, "the second argument must be from 0 to %.0f",
				    sample->whole);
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

static struct td_error *add_row(const struct td_sql_call *call, double whole)
{
	struct sample *sample = call->group;
	sample->whole = whole;
	struct td_error *error = take_position(sample, call->count > 1 ? call->arguments[1] : NULL);
	return td_error_wrap(error ?: take_value(sample, call->arguments[0]), "%s()", call->function->name);
}

static struct td_error *add_by_percent(const struct td_sql_call *call)
{
	return add_row(call, 100);
}

static struct td_error *add_by_fraction(const struct td_sql_call *call)
{
	return add_row(call, 1);
}

TD_DEFINE_ORDER(compare_values, double, td_compare(*a, *b));

/* NULL if there are no values. */
static struct sample *sorted(struct sample *sample)
{
	if (!sample || !sample->values.count)
		return NULL;
	if (!sample->sorted)
		td_vec_sort(&sample->values, compare_values);
	sample->sorted = true;
	return sample;
}

static struct td_error *remove_row(const struct td_sql_call *call)
{
	struct sample *sample = sorted(call->group);
	if (!sample || sqlite3_value_type(call->arguments[0]) == SQLITE_NULL)
		return NULL;
	size_t left = --sample->values.count;
	size_t place =
		td_vec_bisect(other, &sample->values, *other < sqlite3_value_double(call->arguments[0]));
	memmove(sample->values.at + place, sample->values.at + place + 1, (left - place) * sizeof(double));
	return NULL;
}

static struct td_error *give_nearest_rank(const struct td_sql_call *call)
{
	const struct sample *sample = sorted(call->group);
	if (!sample)
		return NULL;
	// In parts per million and in integers: 99.9 has no exact binary form, and ceil() would show it.
	const uint64_t million = 1000000;
	uint64_t rank =
		(llround(sample->position * 10000) * (uint64_t)sample->values.count + million - 1) / million;
	double value = sample->values.at[rank ? rank - 1 : 0];
	bool is_whole = value == floor(value) && fabs(value) <= 0x1p53;
	return td_sql_give(call->context, is_whole ? td_integer((int64_t)value) : td_real(value));
}

static struct td_error *give_by_place(const struct td_sql_call *call)
{
	const struct sample *sample = sorted(call->group);
	if (!sample)
		return NULL;
	size_t last = sample->values.count - 1;
	double place = sample->position * (double)last / sample->whole;
	size_t index = (size_t)place;
	double below = sample->values.at[index], above = sample->values.at[td_min(index + 1, last)];
	bool rounds_down = strcmp(call->function->name, "percentile_disc") == 0;
	return td_sql_give(call->context,
			   td_real(rounds_down ? below : below + (above - below) * (place - floor(place))));
}

static void release(void *group)
{
	td_vec_free(&((struct sample *)group)->values);
}

static const struct td_sql_aggregate by_place = { sizeof(struct sample), give_by_place, remove_row, release };
static const struct td_sql_aggregate by_rank = { sizeof(struct sample), give_nearest_rank, remove_row,
						 release };

const struct td_sql_function td_percentile_functions[] = {
	{ "percentile", 2, 2, add_by_percent, .aggregate = &by_place },
	{ "median", 1, 1, add_by_percent, .aggregate = &by_place },
	{ "percentile_cont", 2, 2, add_by_fraction, .aggregate = &by_place },
	{ "percentile_disc", 2, 2, add_by_fraction, .aggregate = &by_place },
	{ "nearest_rank", 2, 2, add_by_percent, .aggregate = &by_rank },
	{ 0 },
};
