/* The last step of every source of samples: naming the thread, selecting, and calling the visitor. */
#pragma once

#include "analysis/latency/latency.h"

struct td_feed {
	struct td_db *db;
	const struct td_latency_query *query;
	const struct td_scope *scope; // never NULL
	td_sample_visitor *visit;
	void *context;
	struct td_strings texts;
	struct td_map threads; // by utid
	struct td_map ends; // by buffer_id: the last time on its clock
	struct td_arena arena;
	int64_t only_buffer_id; // TD_UNKNOWN if several have events
	bool selects; // whether a sample can fail the query
};

/** With the members up to context set, load the rest. Free @feed even after an error. */
struct td_error *td_feed_load(struct td_feed *feed);
void td_feed_free(struct td_feed *feed);
#define td_drop_feed td_feed_free

/**
 * Fill in the thread's pid, tgid and comm, and for a dur of TD_UNKNOWN the time so far; then pass @sample
 * on if it is selected. Unless @self_dur is TD_UNKNOWN, the visitor sees that as dur.
 */
struct td_error *td_feed_sample(struct td_feed *feed, struct td_sample *sample, int64_t self_dur);

/** The one buffer to read an event's @table from, so that nothing counts twice: @preferred, if it has any. */
struct td_error *td_feed_pick_buffer(struct td_feed *feed, const char *table, int64_t preferred,
				     int64_t *buffer_id);

/** The samples of td_pair_kind. */
struct td_error *td_feed_pairs(struct td_feed *feed);
