/* Groups and samples to the tables of td/latency.h. */
#include "analysis/latency/request.h"
#include "base/times.h"

enum {
	HISTOGRAM_WIDTH = 40,
	PLOT_WIDTH = 30,
	MOST_EMPTY_STEPS = 10, // that people are shown in a row
	MOST_WITH_EMPTY = 500, // of a histogram with more buckets, the empty ones are left out
};

/* Rounded up, since the lone sample in the tail is what people look for. */
static struct td_value bar(int64_t value, int64_t greatest, int width)
{
	static const char marks[HISTOGRAM_WIDTH + 1] = "########################################";
	if (value <= 0)
		return td_text("");
	double length = (double)value * width / (double)greatest;
	return td_sized_text(marks, (size_t)length + ((size_t)length < length));
}

static size_t groups_shown(const struct td_latency_request *request)
{
	size_t limit = request->options.limit, count = request->groups.all.count;
	return limit ? td_min(limit, count) : count;
}

static struct td_group_columns shown_columns(const struct td_latency_request *request, bool figures)
{
	struct td_group_columns columns = td_group_columns_of(&request->query, request->keys);
	unsigned hidden =
		request->options.for_people ? td_hidden_from_people(&request->query, request->keys) : 0;
	td_group_columns_hide(&columns, hidden, request->sort->column.name, request->groups.all.at,
			      groups_shown(request));
	if (!figures)
		td_group_columns_hide(&columns, TD_IS_FIGURE, NULL, NULL, 0);
	return columns;
}

static struct td_error *describe_groups(struct td_db *db, const struct td_latency_request *request,
					struct td_table *table)
{
	size_t shown = groups_shown(request), count = request->groups.all.count;
	if (shown < count)
		TD_TRY(td_table_add_note(table, "The first %s of %s groups, by %s.",
					 td_count_text((int64_t)shown).text,
					 td_count_text((int64_t)count).text, request->sort->column.name));
	return td_db_blame(db, td_latency_describe(db, request, table));
}

/* A short silence between two steps of a curve gets empty rows, so that the plot keeps to scale. */
static struct td_error *add_empty_steps(struct td_table *table, const struct td_group_columns *columns,
					const struct td_group *before, const struct td_group *after,
					int64_t step)
{
	int64_t empty_count = td_time_sub(after->ts, before->ts) / step - 1;
	if (td_group_key_order(before, after) || empty_count > MOST_EMPTY_STEPS)
		return NULL;
	struct td_group empty = *before;
	empty.figures = td_empty_group.figures;
	for (; empty_count > 0; empty_count--) {
		empty.ts += step;
		TD_TRY(td_group_table_add(table, columns, &empty, NULL));
	}
	return NULL;
}

static struct td_error *plot(const struct td_latency_request *request, struct td_table **table)
{
	struct td_group_columns columns = shown_columns(request, true);
	td_group_columns_hide(&columns, TD_HIDE_IN_PLOT, request->sort->column.name, NULL, 0);
	const struct td_group *groups = request->groups.all.at;
	// Where only some samples are counted, their number says more than their length.
	bool counts = request->query.only_open || request->query.over;
	const struct td_column curve = { counts ? "count over time" : "max over time" };
	TD_TRY(td_group_table_new(&columns, &curve, 1, request->groups.ticks, table));
	int64_t greatest = 0;
	for (size_t i = 0; i < groups_shown(request); i++)
		greatest = td_max(greatest, counts ? groups[i].figures.count : groups[i].figures.max);
	for (size_t i = 0; i < groups_shown(request); i++) {
		if (i && !request->options.sort)
			TD_TRY(add_empty_steps(*table, &columns, &groups[i - 1], &groups[i],
					       request->query.step));
		struct td_value marks =
			bar(counts ? groups[i].figures.count : groups[i].figures.max, greatest, PLOT_WIDTH);
		TD_TRY(td_group_table_add(*table, &columns, &groups[i], &marks));
	}
	return NULL;
}

static struct td_error *list_groups(const struct td_latency_request *request, struct td_table **table)
{
	struct td_group_columns columns = shown_columns(request, true);
	TD_TRY(td_group_table_new(&columns, NULL, 0, request->groups.ticks, table));
	for (size_t i = 0; i < groups_shown(request); i++)
		TD_TRY(td_group_table_add(*table, &columns, &request->groups.all.at[i], NULL));
	return NULL;
}

struct td_error *td_latency_statistics(struct td_db *db, const struct td_latency_options *options,
				       struct td_table **table)
{
	td_scoped(latency_request) struct td_latency_request request = { 0 };
	TD_TRY(td_latency_request_parse(db, options, &request));
	TD_TRY(td_latency_request_run(db, &request));
	td_scoped(table) struct td_table *result = NULL;
	TD_TRY(request.query.step && request.options.for_people ? plot(&request, &result)
								: list_groups(&request, &result));
	TD_TRY(describe_groups(db, &request, result));
	*table = td_take(result);
	return NULL;
}

#define SAMPLE(member, kind) { #member, kind }, offsetof(struct td_sample, member)

static struct td_group_columns sample_columns(const struct td_latency_request *request)
{
	static const struct td_group_column members[] = {
		{ SAMPLE(ts, TD_COLUMN_TIME) },
		{ SAMPLE(dur, TD_COLUMN_DURATION) },
		{ SAMPLE(pid, TD_COLUMN_PLAIN) },
		{ SAMPLE(tgid, TD_COLUMN_PLAIN), .use = TD_HIDE_ALWAYS },
		{ SAMPLE(comm, TD_COLUMN_PLAIN), .use = TD_HOLDS_TEXT },
		{ SAMPLE(cpu, TD_COLUMN_PLAIN) },
		{ SAMPLE(priority, TD_COLUMN_PRIORITY), TD_BY_PRIORITY },
		{ SAMPLE(caller, TD_COLUMN_PLAIN), TD_BY_CALLER, TD_HOLDS_TEXT },
		{ SAMPLE(name, TD_COLUMN_PLAIN), .use = TD_HOLDS_TEXT },
		{ SAMPLE(utid, TD_COLUMN_PLAIN), .use = TD_HIDE_ALWAYS },
	};
	struct td_group_columns columns = { .count = 0 };
	for (size_t i = 0; i < td_countof(members); i++)
		if (!(members[i].keys & ~request->query.kind->keys))
			columns.at[columns.count++] = members[i];
	td_group_columns_hide(&columns, request->options.for_people ? TD_HIDE_ALWAYS : 0, NULL, NULL, 0);
	return columns;
}

struct td_error *td_latency_worst(struct td_db *db, const struct td_latency_options *options,
				  struct td_table **table)
{
	td_scoped(latency_request) struct td_latency_request request = { 0 };
	TD_TRY(td_latency_request_parse(db, options, &request));
	request.keys = 0;
	request.query.worst = request.options.limit ?: SIZE_MAX;
	request.query.callers = request.query.kind->keys & TD_BY_CALLER;
	request.query.run_times = false;
	TD_TRY(td_latency_request_run(db, &request));

	struct td_group_columns columns = sample_columns(&request);
	td_scoped(table) struct td_table *result = NULL;
	TD_TRY(td_group_table_new(&columns, &(struct td_column){ "quality" }, 1, request.groups.ticks,
				  &result));
	td_vec_each(sample, &request.groups.worst.all) {
		struct td_value quality = td_quality_value(sample->quality);
		TD_TRY(td_group_table_add(result, &columns, sample, &quality));
	}
	TD_TRY(td_db_blame(db, td_latency_describe(db, &request, result)));
	*table = td_take(result);
	return NULL;
}

/* The durations from low up to but not including high, which is TD_UNKNOWN if nothing can be longer. */
struct bucket {
	int64_t low, high, count;
};

typedef TD_VEC(struct bucket) bucket_list;

/* Buckets have this @width, or for 0 go in steps of 1, 2 and 5. */
static struct bucket bucket_of(int64_t value, int64_t width)
{
	if (width) {
		int64_t low = value - value % width;
		return (struct bucket){ low, low <= INT64_MAX - width ? low + width : TD_UNKNOWN };
	}
	int64_t power = 1;
	while (value / 10 >= power)
		power *= 10;
	int64_t digit = value / power;
	int64_t low = digit >= 5 ? 5 : td_min(digit, 2), high = digit >= 5 ? 10 : digit >= 2 ? 5 : digit + 1;
	return (struct bucket){ low * power, high <= INT64_MAX / power ? high * power : TD_UNKNOWN };
}

static struct td_error *count_in_place(const struct td_group *group, int64_t width, bucket_list *buckets)
{
	for (int64_t low = group->figures.min; low != TD_UNKNOWN && low <= group->figures.max;) {
		TD_TRY(td_vec_push(buckets, bucket_of(low, width)));
		low = buckets->at[buckets->count - 1].high;
	}
	td_vec_each(duration, &group->durations) {
		size_t above = td_vec_bisect(bucket, buckets, bucket->low <= *duration);
		if (above)
			buckets->at[above - 1].count++;
	}
	return NULL;
}

TD_DEFINE_ORDER(lowest_first, struct bucket, td_compare(a->low, b->low));

static struct td_error *count_sparsely(const struct td_group *group, int64_t width, bucket_list *buckets)
{
	td_scoped(strings) struct td_strings lows = { 0 }; // the id of each is the index of its bucket
	td_vec_each(duration, &group->durations) {
		struct bucket bucket = bucket_of(*duration, width);
		const struct td_string *low = TD_NEED(td_strings_add(&lows, &bucket.low, sizeof(bucket.low)));
		if (low->id >= buckets->count)
			TD_TRY(td_vec_push(buckets, bucket));
		buckets->at[low->id].count++;
	}
	td_vec_sort(buckets, lowest_first);
	return NULL;
}

static struct td_error *add_buckets(struct td_table *table, const struct td_group_columns *columns,
				    const struct td_group *group, int64_t width)
{
	if (!group->figures.count)
		return NULL;
	td_scoped(vec) bucket_list buckets = { 0 };
	bool are_many = width && (group->figures.max - group->figures.min) / width > MOST_WITH_EMPTY;
	TD_TRY(are_many ? count_sparsely(group, width, &buckets) : count_in_place(group, width, &buckets));
	int64_t fullest = 0;
	td_vec_each(bucket, &buckets)
		fullest = td_max(fullest, bucket->count);
	td_vec_each(bucket, &buckets) {
		const struct td_value cells[] = { td_integer(bucket->low), td_integer_if_known(bucket->high),
						  td_integer(bucket->count),
						  bar(bucket->count, fullest, HISTOGRAM_WIDTH) };
		TD_TRY(td_group_table_add(table, columns, group, cells));
	}
	return NULL;
}

struct td_error *td_latency_histogram(struct td_db *db, const struct td_latency_options *options,
				      struct td_table **table)
{
	static const struct td_column others[] = {
		{ "low", TD_COLUMN_DURATION }, { "high", TD_COLUMN_DURATION }, { "count" }, { "distribution" }
	};
	td_scoped(latency_request) struct td_latency_request request = { 0 };
	TD_TRY(td_latency_request_parse(db, options, &request));
	// A tracer's names, such as timerlat's contexts, are different measurements and must not be mixed.
	if (!request.options.by)
		request.keys &= TD_BY_STEP | (request.query.kind->traits & TD_KIND_MEASURED ? TD_BY_NAME : 0);
	request.query.run_times = false;
	TD_TRY(td_latency_request_run(db, &request));

	struct td_group_columns columns = shown_columns(&request, false);
	td_scoped(table) struct td_table *result = NULL;
	TD_TRY(td_group_table_new(&columns, others, td_countof(others) - !request.options.for_people,
				  request.groups.ticks, &result));
	for (size_t i = 0; i < groups_shown(&request); i++)
		TD_TRY(add_buckets(result, &columns, &request.groups.all.at[i], request.options.bucket));
	TD_TRY(describe_groups(db, &request, result));
	*table = td_take(result);
	return NULL;
}
