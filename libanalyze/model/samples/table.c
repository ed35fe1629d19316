#include "model/samples/table.h"

struct td_error *td_feed_scan(struct td_feed *feed, struct td_sample_scan *scan)
{
	const struct td_latency_query *query = feed->query;
	if (query->unwanted & TD_BY_CPU && !feed->scope->cpus.count)
		scan->columns[TD_SAMPLE_CPU] = NULL;
	if (query->unwanted & TD_BY_PRIORITY && !query->priorities)
		scan->columns[TD_SAMPLE_PRIORITY] = NULL;
	if (feed->only_buffer_id != TD_UNKNOWN)
		scan->columns[TD_SAMPLE_BUFFER] = NULL;
	scan->context = scan->context ?: feed;
	td_scoped(table_scan) struct td_table_scan rows = { feed->db->sqlite, &feed->db->observer,
							    scan->table, scan->kind ? "kind" : NULL };
	memcpy(rows.columns, scan->columns, sizeof(rows.columns));
	struct td_error *error = td_table_scan_start(&rows, &(struct td_scan_range){ td_text(scan->kind) });
	while (!error && !scan->is_done && td_table_scan_next(&rows, &error))
		error = scan->take(scan, rows.values);
	return error;
}

struct td_error *td_feed_named(struct td_feed *feed, struct td_sample *sample, struct td_value name,
			       int64_t self_dur)
{
	if (feed->scope->buffer_id != TD_UNKNOWN && sample->buffer_id != feed->scope->buffer_id)
		return NULL;
	if (name.type == TD_TEXT && (!(feed->query->unwanted & TD_BY_NAME) || feed->query->name)) {
		const struct td_string *kept =
			TD_NEED(td_strings_add(&feed->model->texts, name.text, name.size));
		sample->name = kept->text;
	}
	return td_feed_sample(feed, sample, self_dur);
}
