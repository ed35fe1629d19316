#include "model/samples/table.h"

struct td_error *td_feed_scan(struct td_feed *feed, struct td_table_scan *scan)
{
	const struct td_latency_query *query = feed->query;
	if (query->unwanted & TD_BY_CPU && !feed->scope->cpus.count)
		scan->columns[TD_SAMPLE_CPU] = NULL;
	if (query->unwanted & TD_BY_PRIORITY && !query->priorities)
		scan->columns[TD_SAMPLE_PRIORITY] = NULL;
	if (feed->only_buffer_id != TD_UNKNOWN)
		scan->columns[TD_SAMPLE_BUFFER] = NULL;
	scan->db = feed->db;
	scan->context = scan->context ?: feed;
	return td_table_scan_run(scan);
}

struct td_error *td_feed_named(struct td_feed *feed, struct td_sample *sample, struct td_value name,
			       int64_t self_dur)
{
	if (feed->scope->buffer_id != TD_UNKNOWN && sample->buffer_id != feed->scope->buffer_id)
		return NULL;
	if (name.type == TD_TEXT && (!(feed->query->unwanted & TD_BY_NAME) || feed->query->name)) {
		const struct td_string *kept = td_strings_add(&feed->model->texts, name.text, name.size);
		if (!kept)
			return td_error_nomem();
		sample->name = kept->text;
	}
	return td_feed_sample(feed, sample, self_dur);
}
