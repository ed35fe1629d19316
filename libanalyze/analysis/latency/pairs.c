/* Samples between any two events: each end is matched with the latest start that has its key. */
#include "analysis/latency/pair_side.h"
#include "analysis/latency/sample_feed.h"
#include "base/times.h"

struct start {
	const char *key; // NULL while none waits for its end
	int64_t ts, utid, cpu;
};

struct loss {
	int64_t start_ts, end_ts;
};

struct pairing {
	struct td_feed *feed;
	struct td_pair_side starts, ends;
	int64_t start_buffer, end_buffer;
	TD_VEC(struct start) waiting; // by the id of the key in the feed's texts
	TD_VEC(struct loss) losses; // by start_ts; end_ts is the latest so far
};

static void free_pairing(struct pairing *pairing)
{
	td_pair_side_free(&pairing->starts);
	td_pair_side_free(&pairing->ends);
	td_vec_free(&pairing->waiting);
	td_vec_free(&pairing->losses);
}
#define td_drop_pairing free_pairing

static struct td_error *pick_buffers(struct pairing *pairing)
{
	struct td_feed *feed = pairing->feed;
	const char *starts = pairing->starts.table.data, *ends = pairing->ends.table.data;
	TD_TRY(td_feed_pick_buffer(feed, ends, TD_UNKNOWN, &pairing->end_buffer));
	TD_TRY(td_feed_pick_buffer(feed, starts, pairing->end_buffer, &pairing->start_buffer));
	if (pairing->start_buffer != pairing->end_buffer)
		TD_TRY(td_feed_pick_buffer(feed, ends, pairing->start_buffer, &pairing->end_buffer));
	int64_t clocks;
	TD_TRY(td_sql_integer(feed->db->sqlite, &clocks,
			      "SELECT count(DISTINCT clock_id) FROM buffer WHERE buffer_id IN (%lld, %lld)",
			      pairing->start_buffer, pairing->end_buffer));
	if (clocks > 1)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s and %s are in buffers with different clocks; record both in one",
				    starts, ends);
	return NULL;
}

static struct td_error *load_losses(struct pairing *pairing)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		pairing->feed->db->sqlite, &rows,
		"SELECT start_ts, ifnull(end_ts, %lld) FROM lost WHERE buffer_id IN (%lld, %lld) ORDER BY 1",
		INT64_MAX, pairing->start_buffer, pairing->end_buffer));
	struct td_error *error = NULL;
	for (int64_t latest = INT64_MIN; td_sql_next(rows, &error);) {
		latest = td_max(latest, td_sql_column_integer(rows, 1));
		TD_TRY(td_vec_push(&pairing->losses,
				   (struct loss){ td_sql_column_integer(rows, 0), latest }));
	}
	return error;
}

static bool overlaps_loss(const struct pairing *pairing, int64_t from, int64_t to)
{
	size_t begun = 0, beyond = pairing->losses.count;
	while (begun < beyond) {
		size_t middle = begun + (beyond - begun) / 2;
		if (pairing->losses.at[middle].start_ts < to)
			begun = middle + 1;
		else
			beyond = middle;
	}
	return begun && pairing->losses.at[begun - 1].end_ts > from;
}

static struct td_error *emit(struct pairing *pairing, const struct start *start, int64_t end_ts,
			     enum td_sample_match match)
{
	bool open = end_ts == TD_UNKNOWN;
	struct td_sample sample = {
		.ts = start->ts,
		.dur = open ? TD_UNKNOWN : td_time_sub(end_ts, start->ts),
		.utid = start->utid,
		.cpu = start->cpu,
		.priority = TD_UNKNOWN,
		.kernel_stack_id = TD_UNKNOWN,
		.user_stack_id = TD_UNKNOWN,
		.buffer_id = pairing->start_buffer,
		.name = start->key,
		.quality = overlaps_loss(pairing, start->ts, open ? INT64_MAX : end_ts) ? TD_SAMPLE_CUT
											: TD_SAMPLE_EXACT,
		.match = match,
	};
	return td_feed_sample(pairing->feed, &sample, TD_UNKNOWN);
}

static struct td_error *take_event(struct pairing *pairing, struct td_pair_side *side)
{
	const struct td_string *key =
		td_strings_add(&pairing->feed->texts, td_buf_text(&side->key), side->key.size);
	if (!key)
		return td_error_nomem();
	TD_TRY(td_vec_extend(&pairing->waiting, (size_t)key->id + 1));
	struct start *waiting = &pairing->waiting.at[key->id];
	struct start event = { key->text, side->ts, side->utid, side->cpu };
	if (side == &pairing->starts) {
		if (waiting->key)
			TD_TRY(emit(pairing, waiting, waiting->ts, TD_LONE_START));
		*waiting = event;
	} else {
		TD_TRY(waiting->key ? emit(pairing, waiting, event.ts, TD_MATCHED)
				    : emit(pairing, &event, event.ts, TD_LONE_END));
		waiting->key = NULL;
	}
	return td_pair_side_next(side);
}

/* An event that is on both sides ends one sample before it starts the next. */
static bool start_is_next(const struct td_pair_side *start, const struct td_pair_side *end)
{
	if (!start->has_event || !end->has_event)
		return start->has_event;
	return start->ts != end->ts ? start->ts < end->ts : start->eid < end->eid;
}

struct td_error *td_feed_pairs(struct td_feed *feed)
{
	td_scoped(pairing) struct pairing pairing = { feed };
	struct td_pair_side *starts = &pairing.starts, *ends = &pairing.ends;
	TD_TRY(td_pair_side_resolve(feed->db, feed->query->pair_start, starts));
	TD_TRY(td_pair_side_resolve(feed->db, feed->query->pair_end, ends));
	if (starts->key_count != ends->key_count)
		return td_error_new(TD_E_INVALID,
				    "the two events of a pair need the same number of fields, not %d and %d",
				    starts->key_count, ends->key_count);
	TD_TRY(pick_buffers(&pairing));
	TD_TRY(load_losses(&pairing));
	TD_TRY(td_pair_side_start(feed->db, pairing.start_buffer, starts));
	TD_TRY(td_pair_side_start(feed->db, pairing.end_buffer, ends));
	while (starts->has_event || ends->has_event)
		TD_TRY(take_event(&pairing, start_is_next(starts, ends) ? starts : ends));
	td_vec_each(start, &pairing.waiting)
		if (start->key)
			TD_TRY(emit(&pairing, start, TD_UNKNOWN, TD_LONE_START));
	return NULL;
}
