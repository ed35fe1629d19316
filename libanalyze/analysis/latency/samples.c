/* A kind's samples from its table, in one scan. */
#include "analysis/latency/sample_scan.h"

static struct td_error *scan_source(struct td_feed *feed, const struct td_sample_source *source)
{
	bool done;
	TD_TRY(td_scan_in_slices(feed, source, &done));
	if (done)
		return NULL;
	td_scoped(scan) struct td_scan scan = { .names = &feed->texts,
						.take = td_scan_into_feed,
						.context = feed };
	TD_TRY(td_scan_prepare(&scan, feed->db->sqlite, feed, source, false));
	return td_scan_run(&scan, 0, 0);
}

struct td_error *td_samples_visit(struct td_db *db, const struct td_latency_query *query,
				  td_sample_visitor *visit, void *context)
{
	static const struct td_scope everything = { .from = INT64_MIN,
						    .to = INT64_MAX,
						    .buffer_id = TD_UNKNOWN };
	td_scoped(feed) struct td_feed feed = { db, query, query->scope ? query->scope : &everything, visit,
						context };
	TD_TRY(td_feed_load(&feed));
	if (query->kind->source == TD_FROM_PAIR)
		return td_feed_pairs(&feed);

	td_scoped(sample_source) struct td_sample_source source = { 0 };
	TD_TRY(td_sample_source_find(&feed, &source));
	return source.table ? scan_source(&feed, &source) : NULL;
}
