/* Block requests, from their issue to the driver until they complete. Only its place identifies one. */
#include "track/span/labels.h"
#include "track/span/span.h"

#include <linux/blktrace_api.h>

enum {
	FIELD_DEVICE,
	FIELD_SECTOR,
	FIELD_SECTOR_COUNT,
	FIELD_RWBS,
	FIELD_BYTES,
	FIELD_ACTION,
};

enum {
	SECTOR_SIZE = 512,
	ACTION_MASK = 0xff, // of the action of a record of the blk tracer, without its categories
	MINOR_BITS = 20, // of the kernel's own dev_t
	LONGEST_SEARCH = 4096, // more requests in one chain mean that completions are not being recorded
};

struct place {
	uint64_t sector;
	uint32_t device, operation;
};

struct request {
	struct td_open_span span;
	struct place place;
	int64_t bytes;
	bool repeated; // another was issued for its place meanwhile
	struct request *next; // in its chain, latest first
};

struct block {
	struct td_span_tracker common;
	struct td_map chains; // by the hash of a place
	td_label_cache names; // by device and operation
	const char *system; // of the events that count
};

/* In rwbs the operation follows an optional F, for a flush before it. A flush itself is F too. */
static uint8_t operation_of(struct td_bytes rwbs)
{
	if (rwbs.size > 1 && rwbs.data[0] == 'F' && strchr("RWDFN", rwbs.data[1]))
		return rwbs.data[1];
	return rwbs.size ? rwbs.data[0] : 'N';
}

static uint8_t operation_of_action(int64_t action, int64_t bytes)
{
	if (action & BLK_TC_ACT(BLK_TC_DISCARD))
		return 'D';
	if (!bytes && action & BLK_TC_ACT(BLK_TC_FLUSH))
		return 'F';
	if (action & BLK_TC_ACT(BLK_TC_WRITE))
		return 'W';
	return bytes ? 'R' : 'N';
}

/* Old kernels give bytes as 0 for all but the commands that pass through to the device. */
static int64_t bytes_of(const struct td_visit *visit)
{
	return td_visit_number(visit, FIELD_BYTES, 0)
		       ?: (int64_t)(uint32_t)td_visit_number(visit, FIELD_SECTOR_COUNT, 0) * SECTOR_SIZE;
}

/* A request with no data has no sector: it is issued at 0, and may complete at -1. */
static struct place place_of(const struct td_visit *visit)
{
	int64_t action = td_visit_number(visit, FIELD_ACTION, 0);
	bool has_data = td_visit_number(visit, action ? FIELD_BYTES : FIELD_SECTOR_COUNT, 0);
	return (struct place){
		.sector = has_data ? td_visit_number(visit, FIELD_SECTOR, 0) : -1,
		.device = (uint32_t)td_visit_number(visit, FIELD_DEVICE, 0),
		.operation = action ? operation_of_action(action, bytes_of(visit))
				    : operation_of(td_visit_string(visit, FIELD_RWBS)),
	};
}

static struct td_error *name_of(struct block *block, struct place place, const struct td_string **name)
{
	static const char letters[] = "RWDF";
	static const char *const words[] = { "read", "write", "discard", "flush", "other" };
	uint64_t key = (uint64_t)place.device << 8 | place.operation;
	*name = td_map_get(&block->names, key);
	if (*name)
		return NULL;
	const char *word = words[strchrnul(letters, (int)place.operation) - letters];
	TD_TRY(td_label_printf(&block->common.base, name, "%u,%u %s", place.device >> MINOR_BITS,
			       place.device & ((1U << MINOR_BITS) - 1), word));
	return td_map_put(&block->names, key, (void *)*name);
}

/*
 * A zone append is issued at the start of its zone, and completes at the sector where the device put it. Most
 * kernels have no letter for it, and call it N.
 */
static bool may_move(struct place place)
{
	return (place.operation == 'N' || place.operation == 'Z') && place.sector != UINT64_MAX;
}

static uint64_t hash_of(struct place place)
{
	if (may_move(place))
		place.sector = 0;
	return td_hash_bytes(&place, sizeof(place));
}

/* The latest request for @place; or if requests may move, the oldest of those issued nearest below it. */
static struct request **find_link(struct request **link, struct place place)
{
	struct request **best = NULL;
	for (size_t seen = 0; *link && seen < LONGEST_SEARCH; link = &(*link)->next, seen++) {
		struct place issued = (*link)->place;
		if (issued.device != place.device || issued.operation != place.operation)
			continue;
		if (!may_move(place) && issued.sector == place.sector)
			return link;
		if (may_move(place) && issued.sector <= place.sector &&
		    (!best || issued.sector >= (*best)->place.sector))
			best = link;
	}
	return best;
}

/* Take the request for @place out of its chain; *@request is NULL if there is none. */
static struct td_error *take(struct block *block, struct place place, struct request **request)
{
	struct request *chain = td_map_remove(&block->chains, hash_of(place));
	struct request **link = find_link(&chain, place);
	*request = link ? *link : NULL;
	if (link)
		*link = (*link)->next;
	return chain ? td_map_put(&block->chains, hash_of(place), chain) : NULL;
}

static struct td_error *on_issue(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct block *block = (struct block *)tracker;
	struct place place = place_of(visit);
	const struct td_string *name;
	TD_TRY(name_of(block, place, &name));
	td_scoped(free) struct request *request = TD_NEED(malloc(sizeof(*request)));
	*request = (struct request){
		.place = place,
		.bytes = bytes_of(visit),
		.next = td_map_get(&block->chains, hash_of(place)),
	};
	td_span_begin(tracker, visit, TD_SPAN_BLOCK, name, &request->span);
	request->span.self_known = false; // it is the device's work

	struct request **link = find_link(&request->next, place);
	struct request *twin = link ? *link : NULL;
	if (twin && twin->place.sector == place.sector) {
		twin->repeated = !may_move(place);
		if (!td_span_is_cut(tracker, &twin->span, request->span.ts))
			twin->span.quality = request->span.quality = TD_INFERRED;
	}
	TD_TRY(td_map_put(&block->chains, hash_of(place), request));
	request = NULL;
	return NULL;
}

/* The driver gave it back, and it will be issued again. */
static struct td_error *on_requeue(struct td_tracker *tracker, const struct td_visit *visit)
{
	td_scoped(free) struct request *request = NULL;
	return take((struct block *)tracker, place_of(visit), &request);
}

static struct td_error *on_complete(struct td_tracker *tracker, const struct td_visit *visit)
{
	td_scoped(free) struct request *request = NULL;
	TD_TRY(take((struct block *)tracker, place_of(visit), &request));
	if (!request)
		return NULL;
	struct td_span_end end = td_span_end_at(visit, request->bytes);
	return td_span_close(tracker, &request->span, &end);
}

static struct td_error *on_blk(struct td_tracker *tracker, const struct td_visit *visit)
{
	int64_t action = td_visit_number(visit, FIELD_ACTION, 0);
	if (action & BLK_TC_ACT(BLK_TC_NOTIFY))
		return NULL;
	if ((action & ACTION_MASK) == __BLK_TA_ISSUE)
		return on_issue(tracker, visit);
	if ((action & ACTION_MASK) == __BLK_TA_REQUEUE)
		return on_requeue(tracker, visit);
	return (action & ACTION_MASK) == __BLK_TA_COMPLETE ? on_complete(tracker, visit) : NULL;
}

/* The blk tracer and the block events tell of the same requests, so only those that come first count. */
static bool accept_source(struct td_tracker *tracker, const struct td_event_type *type,
			  struct td_binding *binding)
{
	(void)binding;
	struct block *block = (struct block *)tracker;
	block->system = block->system ?: type->system;
	return !strcmp(block->system, type->system);
}

/* A request that was repeated and never completed was most likely requeued unseen. */
static struct td_error *finish(struct td_tracker *tracker)
{
	td_map_each(slot, &((struct block *)tracker)->chains)
		for (const struct request *request = slot->value; request; request = request->next)
			TD_TRY(request->repeated
				       ? td_span_abandon(tracker, &request->span)
				       : td_span_leave_open(tracker, &request->span, NULL, request->bytes));
	return NULL;
}

static void free_block(struct td_tracker *tracker)
{
	struct block *block = (struct block *)tracker;
	td_map_each(slot, &block->chains) {
		for (struct request *request = slot->value, *next; request; request = next) {
			next = request->next;
			free(request);
		}
	}
	td_map_free(&block->chains);
	td_map_free(&block->names);
}

#define PLACE_FIELDS "dev", "sector", "nr_sector", "rwbs"

const struct td_tracker_class td_block_tracker = {
	.size = sizeof(struct block),
	.subscriptions =
		(const struct td_subscription[]){
			{ "block",
			  "block_rq_issue",
			  { PLACE_FIELDS, "bytes" },
			  on_issue,
			  .accept = accept_source },
			{ "block",
			  "block_rq_requeue",
			  { PLACE_FIELDS },
			  on_requeue,
			  .accept = accept_source },
			{ "block",
			  "block_rq_complete",
			  { PLACE_FIELDS },
			  on_complete,
			  .accept = accept_source },
			{ "ftrace",
			  "blktrace",
			  { "device", "sector", NULL, NULL, "bytes", "action" },
			  on_blk,
			  .accept = accept_source },
			{ 0 },
		},
	.start = td_span_tracker_start,
	.finish = finish,
	.free = free_block,
};
