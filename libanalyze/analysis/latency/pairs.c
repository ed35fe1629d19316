/* Samples between any two events: each end is matched with the latest start that has its key. */
#include "analysis/latency/kinds.h"

#include "analysis/latency/pair_side.h"
#include "analysis/latency/shown_fields.h"
#include "base/times.h"
#include "model/samples/feed.h"

/* A start that waits for its end. Only these take memory. */
struct start {
	struct start *next; // with the same hash
	int64_t ts, eid, utid, cpu, amount;
	size_t key_size, fields_size;
	char bytes[]; // the key as text, a NUL, and the packed fields
};

struct pairing {
	struct td_feed *feed;
	struct td_pair_side starts, ends;
	int64_t start_buffer, end_buffer;
	struct td_map waiting; // by the hash of the key; by utid if the key is the thread
	td_loss_list losses;
	struct td_shown_fields fields;
	struct td_picked_field summed;
	struct td_buf packed;
};

static void td_drop_pairing(struct pairing *pairing)
{
	td_map_each(slot, &pairing->waiting) {
		for (struct start *start = slot->value, *next; start; start = next) {
			next = start->next;
			free(start);
		}
	}
	td_map_free(&pairing->waiting);
	td_pair_side_free(&pairing->starts);
	td_pair_side_free(&pairing->ends);
	td_vec_free(&pairing->losses);
	td_shown_fields_free(&pairing->fields);
	td_buf_free(&pairing->packed);
}

static struct td_error *pick_buffers(struct pairing *pairing)
{
	struct td_feed *feed = pairing->feed;
	const char *starts = pairing->starts.rows.table.data, *ends = pairing->ends.rows.table.data;
	TD_TRY(td_feed_pick_buffer(feed, ends, TD_UNKNOWN, &pairing->end_buffer));
	TD_TRY(td_feed_pick_buffer(feed, starts, pairing->end_buffer, &pairing->start_buffer));
	if (pairing->start_buffer != pairing->end_buffer)
		TD_TRY(td_feed_pick_buffer(feed, ends, pairing->start_buffer, &pairing->end_buffer));
	const struct td_buffer_row *first = td_model_buffer(feed->model, pairing->start_buffer);
	const struct td_buffer_row *second = td_model_buffer(feed->model, pairing->end_buffer);
	if (first && second && first->clock_id != second->clock_id)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s and %s are in buffers with different clocks; record both in one",
				    starts, ends);
	return NULL;
}

/* The values that the query wants of each start event. */
static struct td_error *pick_fields(struct pairing *pairing)
{
	const struct td_latency_query *query = pairing->feed->query;
	struct td_db *db = pairing->feed->db;
	struct td_event_rows *rows = &pairing->starts.rows;
	pairing->fields = (struct td_shown_fields){ db, rows->table.data, query->fields };
	for (size_t i = 0; query->fields[i]; i++)
		TD_TRY(td_event_rows_pick(db, rows, td_field_own_name(query->fields[i]),
					  &pairing->fields.picked[i]));
	if (!query->sum)
		return NULL;
	TD_TRY(td_event_rows_pick(db, rows, td_field_own_name(query->sum), &pairing->summed));
	if (!pairing->summed.is_number)
		return td_error_new(TD_E_INVALID, "the field %s is not a number, so it has no sum",
				    query->sum);
	return NULL;
}

static struct td_error *bind_sides(struct pairing *pairing)
{
	struct td_pair_side *starts = &pairing->starts, *ends = &pairing->ends;
	TD_TRY(td_pair_side_bind(starts));
	TD_TRY(td_pair_side_bind(ends));
	if (starts->keys.count != ends->keys.count)
		return td_error_new(
			TD_E_INVALID,
			"the two events of a pair need the same number of fields, not %zu and %zu",
			starts->keys.count, ends->keys.count);
	return pick_fields(pairing);
}

/* An end of TD_UNKNOWN leaves the sample open. */
static struct td_error *emit(struct pairing *pairing, const struct start *start, int64_t end_ts,
			     enum td_sample_match match)
{
	struct td_feed *feed = pairing->feed;
	const struct td_latency_query *query = feed->query;
	if (query->only_open && end_ts != TD_UNKNOWN)
		return NULL;
	struct td_start_values values = { .amount = start->amount };
	struct td_sample sample = td_blank_sample;
	sample.ts = start->ts;
	sample.dur = end_ts == TD_UNKNOWN ? TD_UNKNOWN : td_time_sub(end_ts, start->ts);
	sample.utid = start->utid;
	sample.cpu = start->cpu;
	sample.buffer_id = pairing->start_buffer;
	sample.quality = td_losses_overlap(&pairing->losses, sample.ts, sample.dur) ? TD_CUT : TD_EXACT;
	sample.match = match;
	sample.values = &values;
	if (pairing->starts.keys.count && (!(query->unwanted & TD_BY_NAME) || query->name)) {
		sample.name = start->bytes;
		TD_TRY(td_keep_text(&feed->model->texts, &sample.name));
	}
	if (start->fields_size)
		TD_TRY(td_shown_fields_get(&pairing->fields, start->bytes + start->key_size + 1,
					   start->fields_size, &values.fields));
	return td_feed_sample(feed, &sample, TD_UNKNOWN);
}

/* NULL when out of memory. */
static struct start *copy_event(struct pairing *pairing, const struct td_pair_side *side)
{
	const struct td_event_rows *rows = &side->rows;
	const struct td_latency_query *query = pairing->feed->query;
	struct td_value amount = td_null();
	struct td_buf *packed = &pairing->packed;
	td_buf_truncate(packed, 0);
	if (side == &pairing->starts) {
		for (size_t i = 0; query->fields[i]; i++)
			td_value_pack(packed, td_event_rows_value(rows, &pairing->fields.picked[i]));
		if (query->sum)
			amount = td_event_rows_value(rows, &pairing->summed);
	}
	struct start *copy =
		packed->failed ? NULL : malloc(sizeof(*copy) + side->key.size + 1 + packed->size);
	if (!copy)
		return NULL;
	*copy = (struct start){ NULL,		rows->ts,
				rows->eid,	rows->utid,
				rows->cpu,	amount.type == TD_INTEGER ? amount.integer : TD_UNKNOWN,
				side->key.size, packed->size };
	memcpy(copy->bytes, td_buf_text(&side->key), side->key.size + 1);
	memcpy(copy->bytes + side->key.size + 1, td_buf_text(packed), packed->size);
	return copy;
}

/* Take the start that has the key of @side out of the list at @first; NULL if none has. */
static struct start *unlink_start(struct start **first, const struct td_pair_side *side)
{
	for (struct start **link = first; *link; link = &(*link)->next) {
		struct start *start = *link;
		if (start->key_size == side->key.size &&
		    !memcmp(start->bytes, td_buf_text(&side->key), start->key_size)) {
			*link = start->next;
			return start;
		}
	}
	return NULL;
}

static struct td_error *keep_list(struct pairing *pairing, uint64_t hash, struct start *first)
{
	if (first)
		return td_map_put(&pairing->waiting, hash, first);
	td_map_remove(&pairing->waiting, hash);
	return NULL;
}

static struct td_error *take_event(struct pairing *pairing, struct td_pair_side *side)
{
	bool starts = side == &pairing->starts;
	uint64_t hash = side->keys.count ? td_hash_bytes(td_buf_text(&side->key), side->key.size)
					 : (uint64_t)side->rows.utid;
	td_scoped(free) struct start *event = TD_NEED(copy_event(pairing, side));
	struct start *first = td_map_get(&pairing->waiting, hash);
	td_scoped(free) struct start *earlier = unlink_start(&first, side);
	if (starts)
		event->next = first;
	TD_TRY(keep_list(pairing, hash, starts ? event : first));
	if (starts) {
		event = NULL; // NOLINT(clang-analyzer-unix.Malloc): the map has it
		return earlier ? emit(pairing, earlier, earlier->ts, TD_LONE_START) : NULL;
	}
	return earlier ? emit(pairing, earlier, event->ts, TD_MATCHED)
		       : emit(pairing, event, event->ts, TD_LONE_END);
}

/* An event that is on both sides ends one sample before it starts the next. */
static bool start_is_next(const struct td_event_rows *start, const struct td_event_rows *end)
{
	if (!start->has_event || !end->has_event)
		return start->has_event;
	return start->ts != end->ts ? start->ts < end->ts : start->eid < end->eid;
}

TD_DEFINE_ORDER(earliest_first, struct start *,
		td_compare((*a)->ts, (*b)->ts) ?: td_compare((*a)->eid, (*b)->eid));

static struct td_error *emit_open(struct pairing *pairing)
{
	td_scoped(vec) TD_VEC(struct start *) open = { 0 };
	td_map_each(slot, &pairing->waiting)
		for (struct start *start = slot->value; start; start = start->next)
			TD_TRY(td_vec_push(&open, start));
	td_vec_sort(&open, earliest_first);
	td_vec_each(start, &open)
		TD_TRY(emit(pairing, *start, TD_UNKNOWN, TD_LONE_START));
	return NULL;
}

static struct td_error *find_side(struct td_db *db, const char *text, struct td_pair_side *side)
{
	return td_pair_side_parse(text, side) ?: td_pair_side_find(db, side);
}

/* In a definition, a field that its event lacks is a mistake, and not something that was not recorded. */
static struct td_error *blame_definition(const struct td_latency_kind *kind, struct td_error *error)
{
	if (!error || !(kind->traits & TD_KIND_DEFINED))
		return error;
	td_scoped(error) struct td_error *cause = error;
	enum td_error_code code = td_error_code(cause);
	return td_error_new(code == TD_E_NOT_FOUND ? TD_E_INVALID : code, "the definition of %s: %s",
			    kind->name, td_error_message(cause));
}

static struct td_error *feed_pairs(struct td_feed *feed)
{
	const struct td_latency_kind *kind = feed->query->kind;
	td_scoped(pairing) struct pairing pairing = { feed };
	struct td_pair_side *starts = &pairing.starts, *ends = &pairing.ends;
	TD_TRY(find_side(feed->db, kind->start, starts));
	TD_TRY(find_side(feed->db, kind->end, ends));
	TD_TRY(blame_definition(kind, bind_sides(&pairing)));
	TD_TRY(pick_buffers(&pairing));
	TD_TRY(td_feed_losses(feed, pairing.start_buffer, pairing.end_buffer, &pairing.losses));
	feed->ends_with_thread = !starts->keys.count; // a request or an allocation outlives its thread
	TD_TRY(td_pair_side_start(starts, pairing.start_buffer));
	TD_TRY(td_pair_side_start(ends, pairing.end_buffer));
	while (starts->rows.has_event || ends->rows.has_event) {
		struct td_pair_side *side = start_is_next(&starts->rows, &ends->rows) ? starts : ends;
		TD_TRY(take_event(&pairing, side));
		TD_TRY(td_pair_side_next(side));
	}
	return emit_open(&pairing);
}

static struct td_error *advise(struct td_db *db, const struct td_latency_kind *kind, struct td_buf *advice)
{
	td_scoped(pair_side) struct td_pair_side start = { 0 }, end = { 0 };
	td_scoped(error) struct td_error *error = find_side(db, kind->start, &start);
	if (!error)
		error = find_side(db, kind->end, &end);
	if (!error || td_error_code(error) != TD_E_NOT_FOUND)
		return td_take(error);
	td_buf_puts(advice, td_error_message(error));
	return td_buf_check(advice);
}

struct td_error *td_pair_kind(const char *name, const char *start, const char *end,
			      struct td_latency_kind *kind)
{
	td_scoped(pair_side) struct td_pair_side first = { 0 }, second = { 0 };
	TD_TRY(td_pair_side_parse(start, &first));
	TD_TRY(td_pair_side_parse(end, &second));
	*kind = (struct td_latency_kind){ name,
					  "Time between two events",
					  feed_pairs,
					  .traits = TD_KIND_PAIRED | TD_KIND_OF_THREAD,
					  .keys = TD_PLAIN_KEYS | TD_BY_FIELDS,
					  .record = "",
					  .advise = advise,
					  .start = start,
					  .end = end };
	return NULL;
}
