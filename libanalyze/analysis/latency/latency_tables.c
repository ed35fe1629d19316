/* Groups and samples to the tables of td/latency.h. */
#include "analysis/latency/latency_request.h"

#include <td/units.h>

enum {
	MAX_COLUMNS = 32,
	BUCKET_COUNT = 58, // 0, then 1, 2 and 5 times each power of ten that fits
	BAR_WIDTH = 40,
};

/* The first member_count columns show members; the caller fills any others. */
struct layout {
	const struct td_member_column *members[MAX_COLUMNS];
	struct td_column columns[MAX_COLUMNS];
	size_t member_count, count;
};

static void add_member(struct layout *layout, const struct td_member_column *member)
{
	layout->members[layout->member_count++] = member;
	layout->columns[layout->count++] = member->column;
}

static struct td_error *add_row(struct td_table *table, const struct layout *layout, const void *row,
				const struct td_value *others)
{
	struct td_value values[MAX_COLUMNS];
	for (size_t i = 0; i < layout->member_count; i++)
		values[i] = td_member_value(layout->members[i], row);
	for (size_t i = layout->member_count; others && i < layout->count; i++)
		values[i] = others[i - layout->member_count];
	return td_table_add_row(table, values, layout->count);
}

static size_t groups_shown(const struct td_latency_request *request)
{
	size_t limit = request->options.limit, count = request->groups.all.count;
	return limit ? td_min(limit, count) : count;
}

static bool is_shown(const struct td_latency_request *request, const struct td_member_column *member)
{
	if (member->keys && !(member->keys & request->keys))
		return false;
	if (member->use & TD_MEMBER_PAIRS && request->query.kind != &td_pair_kind)
		return false;
	if (!request->options.for_people || member == request->sort)
		return true;
	if (member->use & TD_MEMBER_SPREAD)
		return !(request->keys & TD_BY_STACK);
	if (!(member->use & (TD_MEMBER_DETAIL | TD_MEMBER_IF_ANY)))
		return true;
	for (size_t i = 0; member->use & TD_MEMBER_IF_ANY && i < groups_shown(request); i++)
		if (td_member_value(member, &request->groups.all.at[i]).integer)
			return true;
	return false;
}

static struct layout group_layout(const struct td_latency_request *request, bool figures)
{
	struct layout layout = { 0 };
	for (const struct td_member_column *member = td_group_columns; member->column.name; member++)
		if ((figures || !(member->use & TD_MEMBER_FIGURE)) && is_shown(request, member))
			add_member(&layout, member);
	return layout;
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

struct td_error *td_latency_statistics(struct td_db *db, const struct td_latency_options *options,
				       struct td_table **table)
{
	td_scoped(latency_request) struct td_latency_request request = { 0 };
	TD_TRY(td_latency_request_parse(options, &request));
	TD_TRY(td_latency_request_run(db, &request));

	struct layout layout = group_layout(&request, true);
	td_scoped(table) struct td_table *result = NULL;
	TD_TRY(td_table_new(layout.columns, layout.count, request.groups.ticks, &result));
	for (size_t i = 0; i < groups_shown(&request); i++)
		TD_TRY(add_row(result, &layout, &request.groups.all.at[i], NULL));
	TD_TRY(describe_groups(db, &request, result));
	*table = td_take(result);
	return NULL;
}

#define SAMPLE(member, kind) { #member, kind }, offsetof(struct td_sample, member)

static struct layout sample_layout(const struct td_latency_request *request)
{
	static const struct td_member_column members[] = {
		{ SAMPLE(ts, TD_COLUMN_TIME) },
		{ SAMPLE(dur, TD_COLUMN_DURATION) },
		{ SAMPLE(pid, TD_COLUMN_PLAIN) },
		{ SAMPLE(tgid, TD_COLUMN_PLAIN), .use = TD_MEMBER_DETAIL },
		{ SAMPLE(comm, TD_COLUMN_PLAIN), .use = TD_MEMBER_TEXT },
		{ SAMPLE(cpu, TD_COLUMN_PLAIN) },
		{ SAMPLE(priority, TD_COLUMN_PRIORITY), TD_BY_PRIORITY },
		{ SAMPLE(name, TD_COLUMN_PLAIN), .use = TD_MEMBER_TEXT },
		{ SAMPLE(utid, TD_COLUMN_PLAIN), .use = TD_MEMBER_DETAIL },
	};
	struct layout layout = { 0 };
	for (const struct td_member_column *member = members; member < members + td_countof(members);
	     member++)
		if (!(member->keys & ~request->query.kind->keys) &&
		    !(member->use & TD_MEMBER_DETAIL && request->options.for_people))
			add_member(&layout, member);
	layout.columns[layout.count++] = (struct td_column){ "quality" };
	return layout;
}

struct td_error *td_latency_worst(struct td_db *db, const struct td_latency_options *options,
				  struct td_table **table)
{
	td_scoped(latency_request) struct td_latency_request request = { 0 };
	TD_TRY(td_latency_request_parse(options, &request));
	request.keys = 0;
	request.query.worst = request.options.limit ? request.options.limit : SIZE_MAX;
	TD_TRY(td_latency_request_run(db, &request));

	struct layout layout = sample_layout(&request);
	td_scoped(table) struct td_table *result = NULL;
	TD_TRY(td_table_new(layout.columns, layout.count, request.groups.ticks, &result));
	td_vec_each(sample, &request.groups.worst.all) {
		struct td_value quality = td_text(sample->quality == TD_SAMPLE_EXACT ? "exact" : "inferred");
		TD_TRY(add_row(result, &layout, sample, &quality));
	}
	TD_TRY(td_db_blame(db, td_latency_describe(db, &request, result)));
	*table = td_take(result);
	return NULL;
}

struct histogram {
	int64_t lows[BUCKET_COUNT], counts[BUCKET_COUNT];
	size_t first, last; // the buckets of the least and the greatest value
	int64_t fullest;
};

static size_t bucket_of(const struct histogram *histogram, int64_t value)
{
	size_t bucket = histogram->first;
	while (bucket + 1 < BUCKET_COUNT && value >= histogram->lows[bucket + 1])
		bucket++;
	return bucket;
}

static struct histogram count_buckets(const struct td_group *group)
{
	struct histogram histogram = { .lows = { 0, 1, 2, 5 } };
	for (size_t i = 4; i < BUCKET_COUNT; i++)
		histogram.lows[i] = 10 * histogram.lows[i - 3];
	histogram.first = bucket_of(&histogram, group->figures.min);
	histogram.last = bucket_of(&histogram, group->figures.max);
	td_vec_each(duration, &group->durations) {
		int64_t count = ++histogram.counts[bucket_of(&histogram, *duration)];
		histogram.fullest = td_max(histogram.fullest, count);
	}
	return histogram;
}

static struct td_error *add_buckets(struct td_table *table, const struct layout *layout,
				    const struct td_group *group)
{
	char bar[BAR_WIDTH];
	memset(bar, '#', sizeof(bar));
	struct histogram histogram = count_buckets(group);
	for (size_t i = histogram.first; histogram.fullest && i <= histogram.last; i++) {
		// Rounded up, since the lone sample in the tail is what people look for.
		size_t length = (histogram.counts[i] * BAR_WIDTH + histogram.fullest - 1) / histogram.fullest;
		const struct td_value bucket[] = { td_integer(histogram.lows[i]),
						   i + 1 < BUCKET_COUNT ? td_integer(histogram.lows[i + 1])
									: td_null(),
						   td_integer(histogram.counts[i]),
						   td_sized_text(bar, length) };
		TD_TRY(add_row(table, layout, group, bucket));
	}
	return NULL;
}

struct td_error *td_latency_histogram(struct td_db *db, const struct td_latency_options *options,
				      struct td_table **table)
{
	td_scoped(latency_request) struct td_latency_request request = { 0 };
	TD_TRY(td_latency_request_parse(options, &request));
	if (!request.options.by) // timerlat's contexts are different measurements, and must not be mixed
		request.keys = request.query.kind->source == TD_FROM_TIMERLAT ? TD_BY_NAME : 0;
	TD_TRY(td_latency_request_run(db, &request));

	struct layout layout = group_layout(&request, false);
	layout.columns[layout.count++] = (struct td_column){ "low", TD_COLUMN_DURATION };
	layout.columns[layout.count++] = (struct td_column){ "high", TD_COLUMN_DURATION };
	layout.columns[layout.count++] = (struct td_column){ "count" };
	if (request.options.for_people)
		layout.columns[layout.count++] = (struct td_column){ "distribution" };
	td_scoped(table) struct td_table *result = NULL;
	TD_TRY(td_table_new(layout.columns, layout.count, request.groups.ticks, &result));
	for (size_t i = 0; i < groups_shown(&request); i++)
		TD_TRY(add_buckets(result, &layout, &request.groups.all.at[i]));
	TD_TRY(describe_groups(db, &request, result));
	*table = td_take(result);
	return NULL;
}
