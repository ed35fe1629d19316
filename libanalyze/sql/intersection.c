#include "sql/intersection.h"

#include "model/any_trace.h"

#include <inttypes.h>

static const uint32_t no_such_partition = UINT32_MAX;

static struct td_error *read_times(const struct td_interval_set *set, struct td_interval *interval)
{
	struct td_value ts = td_sql_value(set->rows, set->ts), dur = td_sql_value(set->rows, set->dur);
	if (ts.type == TD_INTEGER && dur.type == TD_NULL)
		return td_error_new(
			TD_E_INVALID,
			"the row at ts %" PRId64 " has no dur; "
			"leave unfinished rows out with WHERE dur IS NOT NULL, or give them an end",
			ts.integer);
	if (ts.type != TD_INTEGER || dur.type != TD_INTEGER)
		return td_error_new(TD_E_INVALID, "a row's ts or dur is not an integer");
	interval->ts = ts.integer;
	if (dur.integer < 0 || __builtin_add_overflow(ts.integer, dur.integer, &interval->end))
		return td_error_new(TD_E_INVALID, "the row at ts %" PRId64 " cannot last %" PRId64,
				    ts.integer, dur.integer);
	return NULL;
}

static struct td_error *read_partition(struct td_intersection *join, const struct td_interval_set *set,
				       struct td_interval *interval)
{
	struct td_value key = td_sql_value(set->rows, set->partition);
	if (key.type != TD_INTEGER && key.type != TD_TEXT)
		return td_error_new(TD_E_INVALID, "the partition of the row at ts %" PRId64 " is %s",
				    interval->ts,
				    key.type == TD_NULL ? "NULL" : "neither an integer nor text");
	if (join->partition_type && join->partition_type != key.type)
		return td_error_new(TD_E_INVALID, "some partitions are integers and some are text");
	join->partition_type = key.type;
	const void *bytes = key.type == TD_TEXT ? key.blob : &key.integer;
	size_t size = key.type == TD_TEXT ? key.size : sizeof(key.integer);
	const struct td_string *known = join->loaded ? td_strings_find(&join->partitions, bytes, size)
						     : td_strings_add(&join->partitions, bytes, size);
	interval->partition = known ? known->id : no_such_partition;
	return known || join->loaded ? NULL : td_error_nomem();
}

static struct td_error *check_clock(struct td_intersection *join, const struct td_interval_set *set)
{
	int64_t buffer_id = td_sql_column_integer(set->rows, set->buffer_id), clock_id;
	if (buffer_id == TD_UNKNOWN || (join->last.seen && buffer_id == join->last.buffer_id))
		return NULL;
	TD_TRY(td_clock_of_buffer(sqlite3_db_handle(set->rows), buffer_id, &clock_id));
	if (join->last.seen && clock_id != join->last.clock_id)
		return td_error_new(TD_E_INVALID,
				    "buffers %" PRId64 " and %" PRId64
				    " have different clocks, so their times "
				    "do not compare; select rows by buffer_id",
				    join->last.buffer_id, buffer_id);
	join->last = (typeof(join->last)){ true, buffer_id, clock_id };
	return NULL;
}

static struct td_error *read_interval(struct td_intersection *join, const struct td_interval_set *set,
				      struct td_interval *interval)
{
	*interval = (struct td_interval){ 0 };
	struct td_error *error = read_times(set, interval);
	if (!error && join->held.partition >= 0)
		error = read_partition(join, set, interval);
	if (!error && set->buffer_id >= 0)
		error = check_clock(join, set);
	return td_error_wrap(error, "%s", set->label);
}

static struct td_error *hold_row(struct td_intersection *join)
{
	struct td_interval interval;
	TD_TRY(read_interval(join, &join->held, &interval));
	int count = sqlite3_column_count(join->held.rows);
	struct td_value *values = TD_NEED(td_arena_alloc(&join->values, count * sizeof(*values)));
	for (int i = 0; i < count; i++) {
		values[i] = td_sql_value(join->held.rows, i);
		if (values[i].type != TD_TEXT && values[i].type != TD_BLOB)
			continue;
		values[i].text = TD_NEED(td_arena_copy(&join->values, values[i].blob, values[i].size));
	}
	interval.values = values;
	return td_vec_push(&join->intervals, interval);
}

TD_DEFINE_ORDER(compare_intervals, struct td_interval, td_compare(a->partition, b->partition) ?: td_compare(a->ts, b->ts) ?: td_compare(a->end, b->end));

/* Bisection needs the ends in order too, which they are when nothing overlaps. */
static struct td_error *refuse_overlaps(const struct td_intersection *join)
{
	for (size_t i = 1; i < join->intervals.count; i++) {
		const struct td_interval *row = &join->intervals.at[i], *before = row - 1;
		if (row->partition == before->partition && row->ts < before->end)
			return td_error_new(
				TD_E_INVALID,
				"%s: the rows at ts %" PRId64 " and %" PRId64
				" overlap, so their time would count twice; %s",
				join->held.label, before->ts, row->ts,
				join->held.partition < 0
					? "write PARTITIONED cpu or PARTITIONED utid after both sets"
					: "select one kind and depth, or put this set first");
	}
	return NULL;
}

static struct td_error *load(struct td_intersection *join)
{
	struct td_error *error = NULL;
	while (td_sql_next(join->held.rows, &error))
		TD_TRY(hold_row(join));
	TD_TRY(error);
	td_vec_sort(&join->intervals, compare_intervals);
	join->loaded = true;
	return refuse_overlaps(join);
}

/* The first held row of the current partition that ends at or after @ts, or that starts after it. */
static size_t bisect(const struct td_intersection *join, int64_t ts, bool starts_after)
{
	uint32_t partition = join->current.partition;
	return td_vec_bisect(row, &join->intervals,
			     row->partition != partition ? row->partition < partition
			     : starts_after		 ? row->ts <= ts
							 : row->end < ts);
}

static bool holds(const struct td_interval *interval, int64_t ts)
{
	return ts < interval->end || (ts == interval->ts && ts == interval->end);
}

struct td_error *td_intersection_next(struct td_intersection *join)
{
	join->match = NULL;
	for (;;) {
		while (join->next < join->stop) {
			const struct td_interval *row = &join->intervals.at[join->next++];
			join->ts = td_max(row->ts, join->current.ts);
			join->end = td_min(row->end, join->current.end);
			if (holds(row, join->ts) && holds(&join->current, join->ts)) {
				join->match = row;
				return NULL;
			}
		}
		struct td_error *error = NULL;
		if (!td_sql_next(join->streamed.rows, &error))
			return error;
		TD_TRY(read_interval(join, &join->streamed, &join->current));
		join->next = bisect(join, join->current.ts, false);
		join->stop = bisect(join, join->current.end, true);
	}
}

struct td_error *td_intersection_start(struct td_intersection *join)
{
	if (!join->loaded)
		TD_TRY(load(join));
	sqlite3_reset(join->streamed.rows);
	join->next = join->stop = 0;
	return td_intersection_next(join);
}

void td_intersection_free(struct td_intersection *join)
{
	td_vec_free(&join->intervals);
	td_arena_free(&join->values);
	td_strings_free(&join->partitions);
}
