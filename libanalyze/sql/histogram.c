/*
 * histogram(x) counts values in buckets that double, and histogram(x, width) in buckets of one width. The
 * result is a JSON array of {"low", "high", "count"}, with low <= x < high, which buckets() turns into rows.
 */
#include "base/arena.h"
#include "base/times.h"
#include "base/vec.h"
#include "sql/call.h"

#include <inttypes.h>
#include <math.h>

enum {
	MOST_BUCKETS = 100000,
	MOST_BUCKETS_WITH_EMPTY_ONES = 200, // past this many, only those with a count are given
};

struct bucket {
	int64_t index, count;
};

struct histogram {
	int64_t width; // 0 for buckets that double
	struct td_map buckets;
	struct td_arena arena;
};

/* Doubling buckets: 0 is [0, 1), 1 is [1, 2), 2 is [2, 4)..., and -1 is [-1, 0), -2 is [-2, -1)... */
static int64_t index_of(int64_t value, int64_t width)
{
	if (width)
		return value / width - (value % width < 0);
	if (value < 0)
		return ~index_of(~value, 0);
	return value ? 64 - __builtin_clzll(value) : 0;
}

static int64_t low_of(int64_t index, int64_t width)
{
	int64_t low;
	if (width)
		return __builtin_mul_overflow(index, width, &low) ? index < 0 ? INT64_MIN : INT64_MAX : low;
	if (index < 0)
		return (int64_t)(UINT64_MAX << ~index);
	return index >= 64 ? INT64_MAX : (int64_t)(UINT64_C(1) << index >> 1);
}

static struct td_error *take_width(struct histogram *histogram, sqlite3_value *given)
{
	int64_t width = sqlite3_value_int64(given);
	if (width < 1 || (double)width != sqlite3_value_double(given))
		return td_error_new(TD_E_INVALID,
				    "the width must be a whole number from 1, such as ns('1ms')");
	if (histogram->width && histogram->width != width)
		return td_error_new(TD_E_INVALID, "the width must be the same for all rows");
	histogram->width = width;
	return NULL;
}

static struct td_error *take_value(struct histogram *histogram, sqlite3_value *given)
{
	int type = sqlite3_value_type(given);
	if (type == SQLITE_NULL)
		return NULL;
	double real = sqlite3_value_double(given);
	if (type != SQLITE_INTEGER && (type != SQLITE_FLOAT || fabs(real) >= 0x1p63))
		return td_error_new(TD_E_INVALID, "'%.40s' is not a 64-bit number",
				    sqlite3_value_text(given));
	int64_t index = index_of(type == SQLITE_INTEGER ? sqlite3_value_int64(given) : (int64_t)floor(real),
				 histogram->width);
	struct bucket *bucket =
		TD_NEED(td_arena_item(&histogram->arena, &histogram->buckets, index, sizeof(*bucket)));
	*bucket = (struct bucket){ index, bucket->count + 1 };
	return histogram->buckets.count > MOST_BUCKETS
		       ? td_error_new(TD_E_LIMIT, "more than %d buckets: make them wider", MOST_BUCKETS)
		       : NULL;
}

static struct td_error *add_row(const struct td_sql_call *call)
{
	struct td_error *error = call->count > 1 ? take_width(call->group, call->arguments[1]) : NULL;
	return td_error_wrap(error ?: take_value(call->group, call->arguments[0]), "histogram()");
}

TD_DEFINE_ORDER(compare_buckets, struct bucket, td_compare(a->index, b->index));

static void put_bucket(struct td_buf *json, struct bucket bucket, int64_t width)
{
	td_buf_printf(json, "%s{\"low\":%" PRId64 ",\"high\":%" PRId64 ",\"count\":%" PRId64 "}",
		      json->size > 1 ? "," : "", low_of(bucket.index, width),
		      low_of(td_time_add(bucket.index, 1), width), bucket.count);
}

static struct td_error *put_buckets(const struct histogram *histogram, struct td_buf *json)
{
	td_scoped(vec) TD_VEC(struct bucket) sorted = { 0 };
	td_map_each(slot, &histogram->buckets)
		TD_TRY(td_vec_push(&sorted, *(struct bucket *)slot->value));
	if (!sorted.count)
		return NULL;
	td_vec_sort(&sorted, compare_buckets);
	int64_t previous = sorted.at[0].index;
	bool with_empty =
		td_time_sub(sorted.at[sorted.count - 1].index, previous) < MOST_BUCKETS_WITH_EMPTY_ONES;
	td_vec_each(bucket, &sorted) {
		while (with_empty && previous < bucket->index && ++previous < bucket->index)
			put_bucket(json, (struct bucket){ previous, 0 }, histogram->width);
		put_bucket(json, *bucket, histogram->width);
	}
	return NULL;
}

static struct td_error *give(const struct td_sql_call *call)
{
	td_scoped(buf) struct td_buf json = { 0 };
	td_buf_putc(&json, '[');
	TD_TRY(call->group ? put_buckets(call->group, &json) : NULL);
	td_buf_putc(&json, ']');
	return td_sql_give_text(call->context, &json);
}

static void release(void *group)
{
	struct histogram *histogram = group;
	td_map_free(&histogram->buckets);
	td_arena_free(&histogram->arena);
}

const struct td_sql_function td_histogram_functions[] = {
	{ "histogram", 1, 2, add_row,
	  .aggregate =
		  &(const struct td_sql_aggregate){ sizeof(struct histogram), give, .release = release } },
	{ 0 },
};
