#include "report/measure.h"

#include "analysis/latency/request.h"
#include "render/escape.h"

#include <inttypes.h>
#include <math.h>

enum {
	BUCKETS_PER_DECADE = 8,
	BUCKET_COUNT = 18 * BUCKETS_PER_DECADE,
};

struct td_error *td_measure_run(struct td_reporter *reporter, struct td_measure *measure)
{
	struct td_latency_options options = TD_OPTIONS(
		td_latency_options, .kind = measure->kind, .by = measure->by, .sort = measure->sort,
		.self = measure->self, .selection = reporter->options.selection);
	TD_TRY(td_latency_request_parse(reporter->db, &options, &measure->request));
	measure->request.query.watch = measure->watch;
	measure->request.query.watcher = measure->watcher;
	td_scoped(error) struct td_error *error = td_latency_request_run(reporter->db, &measure->request);
	measure->rows = reporter->options.rows;
	measure->recorded = !error;
	if (!error || td_error_code(error) != TD_E_NOT_FOUND)
		return td_take(error);
	return td_latency_request_advice(reporter->db, &measure->request, &measure->lack);
}

void td_measure_free(struct td_measure *measure)
{
	td_latency_request_free(&measure->request);
	td_buf_free(&measure->lack);
}

void td_measure_add_lack(struct td_reporter *reporter, const struct td_measure *measure)
{
	const struct td_latency_kind *kind = measure->request.query.kind;
	td_report_lack(reporter,
		       td_document_string(reporter->document, "events that time the kind \"%s\"", kind->name),
		       kind->record);
}

static const char *command_of(struct td_reporter *reporter, const struct td_measure *measure)
{
	const char *arguments = td_document_string(reporter->document, "%s --by %s%s%s%s", measure->kind,
						   measure->by, measure->sort ? " --sort " : "",
						   measure->sort ?: "", measure->self ? " --self" : "");
	const char *definition = measure->request.query.kind->definition;
	if (definition) {
		td_scoped(buf) struct td_buf word = { 0 };
		td_escape_shell(&word, definition, strlen(definition));
		arguments = td_document_string(reporter->document, "%s --define %s", arguments,
					       td_report_keep(reporter->document, &word));
	}
	return td_report_command(reporter->document, "tdlat", reporter->db->name, arguments,
				 &reporter->options.selection);
}

static struct td_error *add_table(struct td_reporter *reporter, const struct td_measure *measure,
				  struct td_block block)
{
	unsigned keys = measure->request.keys;
	const struct td_latency_query *query = &measure->request.query;
	struct td_groups shown = measure->request.groups;
	size_t all_rows = shown.all.count;
	shown.all.count = td_min(all_rows, measure->rows);
	struct td_group_columns columns = td_group_columns_of(query, keys);
	if (block.audience != TD_FOR_PROGRAMS)
		td_group_columns_hide(
			&columns, td_hidden_from_people(query, keys) | TD_HIDE_IF_NARROW | TD_HIDE_IN_REPORT,
			NULL, shown.all.at, shown.all.count);
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_group_table_new(&columns, NULL, 0, shown.ticks, &table));
	td_vec_each(group, &shown.all)
		TD_TRY(td_group_table_add(table, &columns, group, NULL));
	if (shown.all.count < all_rows)
		TD_TRY(td_table_add_note(table, "Shown: %zu of %s rows.", shown.all.count,
					 td_count_text(all_rows).text));
	TD_TRY(td_latency_describe(reporter->db, &measure->request, table));
	block.title = measure->title ?: td_table_title(table);
	block.table = td_take(table);
	td_document_add(reporter->document, block);
	return NULL;
}

struct td_error *td_measure_add_table(struct td_reporter *reporter, const struct td_measure *measure,
				      unsigned summary_rows)
{
	struct td_block block = { TD_BLOCK_TABLE, measure->key ?: measure->kind,
				  .command = command_of(reporter, measure), .audience = TD_FOR_PROGRAMS };
	TD_TRY(add_table(reporter, measure, block));
	block.audience = TD_FOR_PEOPLE;
	block.summary = summary_rows;
	return measure->request.groups.all.count ? add_table(reporter, measure, block) : NULL;
}

/** Bucket i holds the durations from lows[i] up to lows[i + 1]; the last has no upper end. */
struct buckets {
	int64_t lows[BUCKET_COUNT], counts[BUCKET_COUNT];
};

static void fill_buckets(struct buckets *buckets, const int64_t *durations, size_t count)
{
	for (size_t i = 1; i < BUCKET_COUNT; i++)
		buckets->lows[i] = (int64_t)ceil(pow(10, (double)i / BUCKETS_PER_DECADE) - 0.001);
	const struct {
		const int64_t *at;
		size_t count;
	} lows = { buckets->lows, BUCKET_COUNT };
	for (size_t i = 0; i < count; i++) {
		size_t above = td_vec_bisect(low, &lows, *low <= durations[i]);
		buckets->counts[above ? above - 1 : 0]++;
	}
}

static struct td_error *draw_histogram(struct td_document *document, int64_t *durations, size_t count,
				       struct td_chart *chart)
{
	struct buckets buckets = { 0 };
	fill_buckets(&buckets, durations, count);
	for (size_t i = 0; i < BUCKET_COUNT; i++) {
		if (!buckets.counts[i])
			continue;
		int64_t low = buckets.lows[i], high = i + 1 < BUCKET_COUNT ? buckets.lows[i + 1] : INT64_MAX;
		const char *tip = td_document_string(
			document, "%s from %s to %s", td_count_text(buckets.counts[i]).text,
			td_duration_text(low, chart->ticks).text, td_duration_text(high, chart->ticks).text);
		TD_TRY(td_vec_push(&chart->marks,
				   (struct td_mark){ low, high, buckets.counts[i], .tip = tip }));
	}
	TD_TRY(td_vec_push(&chart->guides,
			   (struct td_guide){ td_nearest_rank(durations, count, 500000), "p50" }));
	return td_vec_push(&chart->guides,
			   (struct td_guide){ td_nearest_rank(durations, count, 990000), "p99" });
}

struct td_error *td_measure_add_histogram(struct td_reporter *reporter, const struct td_measure *measure,
					  const char *title, const struct td_group *groups, size_t count)
{
	td_scoped(vec) TD_VEC(int64_t) all = { 0 };
	int64_t max = 0;
	for (size_t i = 0; i < count; i++) {
		max = td_max(max, groups[i].figures.max);
		td_vec_each(duration, &groups[i].durations)
			TD_TRY(td_vec_push(&all, *duration));
	}
	if (!all.count)
		return NULL;
	struct td_document *document = reporter->document;
	bool ticks = measure->request.groups.ticks;
	td_scoped(chart) struct td_chart *chart = NULL;
	TD_TRY(td_chart_new(TD_CHART_HISTOGRAM, ticks, &chart));
	TD_TRY(draw_histogram(document, all.at, all.count, chart));
	const char *text = td_document_string(
		document, "%s: p50 %s, p99 %s, max %s", td_report_count(document, all.count, "sample"),
		td_duration_text(chart->guides.at[0].at, ticks).text,
		td_duration_text(chart->guides.at[1].at, ticks).text, td_duration_text(max, ticks).text);
	td_document_add(document, (struct td_block){ TD_BLOCK_CHART, .title = title, .text = text,
						     .chart = td_take(chart) });
	return NULL;
}

const char *td_measure_group_name(struct td_reporter *reporter, const struct td_group *group)
{
	if (group->pid != TD_UNKNOWN)
		return td_document_string(reporter->document, "%s (%" PRId64 ")", group->comm ?: "<...>",
					  group->pid);
	if (group->cpu != TD_UNKNOWN)
		return td_document_string(reporter->document, "%s%sCPU %" PRId64, group->name ?: "",
					  group->name ? " on " : "", group->cpu);
	return group->name ?: "unnamed";
}
