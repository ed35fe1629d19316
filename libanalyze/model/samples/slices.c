/*
 * Most of a scan's time is SQLite's. So threads with connections of their own read slices of time ahead,
 * and the feed takes those in order.
 */
#include "model/samples/slices.h"

#include "base/stages.h"
#include "base/times.h"
#include "base/workers.h"

enum {
	FEWEST_ROWS = 100000, // that repay the connections
	USUAL_SLICE_ROWS = 4096,
	MOST_SLICE_ROWS = 16 * USUAL_SLICE_ROWS,
	MOST_THREADS = 4,
	STAGE_READ = 0,
	STAGE_FEED,
	STAGES,
};

struct reader {
	sqlite3 *sqlite;
	struct td_scan scan;
	struct td_strings names;
	struct td_map feed_names; // the feed's copy of each of names, by address
	TD_VEC(struct td_sample_row) held;
	bool overflowed; // then the feed reads the slice itself
};

struct slicing {
	struct td_feed *feed;
	struct td_scan direct;
	uint64_t count;
	int64_t length; // of a slice
	unsigned reader_count;
	struct reader *readers[2 * MOST_THREADS];
};

static void free_slicing(struct slicing *slicing)
{
	for (unsigned i = 0; i < slicing->reader_count && slicing->readers[i]; i++) {
		struct reader *reader = slicing->readers[i];
		td_scan_free(&reader->scan);
		sqlite3_close(reader->sqlite);
		td_strings_free(&reader->names);
		td_map_free(&reader->feed_names);
		td_vec_free(&reader->held);
		free(reader);
	}
	td_scan_free(&slicing->direct);
}
#define td_drop_slicing free_slicing

static struct td_error *hold(void *context, struct td_sample_row *row)
{
	struct reader *reader = context;
	reader->overflowed = reader->held.count == MOST_SLICE_ROWS;
	if (reader->overflowed)
		return td_error_new(TD_E_LIMIT, "the slice is too large");
	return td_vec_push(&reader->held, *row);
}

/* The first and the last slice reach beyond the trace's events, as an interval may. */
static struct td_error *scan_slice(const struct slicing *slicing, struct td_scan *scan, uint64_t slice)
{
	int64_t from = td_time_add(slicing->feed->db->first_ts, (int64_t)slice * slicing->length);
	return td_scan_run(scan, slice ? from : INT64_MIN,
			   slice + 1 < slicing->count ? td_time_add(from, slicing->length - 1) : INT64_MAX);
}

/* Groups tell names apart by their addresses. */
static struct td_error *adopt_name(struct td_feed *feed, struct reader *reader, const char **name)
{
	uintptr_t address = (uintptr_t)*name;
	const char *known = td_map_get(&reader->feed_names, address);
	if (known) {
		*name = known;
		return NULL;
	}
	TD_TRY(td_keep_text(&feed->model->texts, name));
	return td_map_put(&reader->feed_names, address, (void *)*name);
}

static struct td_error *run_stage(void *context, unsigned stage, uint64_t slice, bool *is_last)
{
	(void)is_last;
	struct slicing *slicing = context;
	struct td_feed *feed = slicing->feed;
	struct reader *reader = slicing->readers[slice % slicing->reader_count];
	if (stage == STAGE_READ) {
		reader->held.count = 0;
		reader->overflowed = false;
		td_scoped(error) struct td_error *error = scan_slice(slicing, &reader->scan, slice);
		return reader->overflowed ? NULL : td_take(error);
	}
	TD_TRY(td_progress(&feed->db->observer, 0, 0));
	if (reader->overflowed)
		return scan_slice(slicing, &slicing->direct, slice);
	td_vec_each(held, &reader->held) {
		if (held->sample.name)
			TD_TRY(adopt_name(feed, reader, &held->sample.name));
		TD_TRY(slicing->direct.take(slicing->direct.context, held));
	}
	return NULL;
}

static struct td_error *open_readers(struct slicing *slicing, const struct td_sample_table *table)
{
	for (unsigned i = 0; i < slicing->reader_count; i++) {
		struct reader *reader = slicing->readers[i] = td_alloc_apart(sizeof(*reader));
		if (!reader)
			return td_error_nomem();
		reader->scan = (struct td_scan){ .names = &reader->names, .take = hold, .context = reader };
		TD_TRY(td_db_connect_again(slicing->feed->db, &reader->sqlite));
		TD_TRY(td_scan_prepare(&reader->scan, reader->sqlite, slicing->feed, table, true));
	}
	return NULL;
}

/* Whether the readers are ready. If the table does not suit them, or they cannot be had, it is read whole. */
static bool plan_slices(struct slicing *slicing, const struct td_sample_table *table, unsigned threads)
{
	const struct td_db *db = slicing->feed->db;
	const struct td_scope *scope = slicing->feed->scope;
	// With a window of its own in the statement, SQLite might not seek by ours.
	if (threads < 2 || scope->from != INT64_MIN || scope->to != INT64_MAX ||
	    db->first_ts >= db->last_ts || table->rows < FEWEST_ROWS || table->rows > UINT32_MAX)
		return false;
	slicing->count = table->rows / USUAL_SLICE_ROWS;
	slicing->length = td_time_sub(db->last_ts, db->first_ts) / (int64_t)slicing->count;
	slicing->reader_count = 2 * threads;
	td_scoped(error) struct td_error *obstacle = open_readers(slicing, table);
	return !obstacle && slicing->length;
}

static struct td_error *into_feed(void *feed, struct td_sample_row *row)
{
	return td_feed_sample(feed, &row->sample, row->self_dur);
}

struct td_error *td_feed_table(struct td_feed *feed, const struct td_sample_table *table)
{
	td_scoped(slicing) struct slicing slicing = {
		.feed = feed,
		.direct = { &feed->model->texts, table->take ?: into_feed,
			    table->take ? table->context : feed },
	};
	unsigned threads = td_min(td_core_count(), MOST_THREADS);
	bool sliced = plan_slices(&slicing, table, threads);
	TD_TRY(td_scan_prepare(&slicing.direct, feed->db->sqlite, feed, table, sliced));
	if (!sliced)
		return td_scan_run(&slicing.direct, 0, 0);
	return td_stages_run(
		&(struct td_stages){ STAGES, slicing.reader_count, slicing.count, true, run_stage, &slicing },
		threads);
}
