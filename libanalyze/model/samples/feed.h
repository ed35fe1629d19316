/* Every reader of samples gives them to a feed, which names their threads, selects, and calls the visitor. */
#pragma once

#include "model/samples/samples.h"
#include "model/threads.h"

struct td_feed {
	struct td_db *db;
	const struct td_latency_query *query;
	const struct td_scope *scope; // never NULL
	td_sample_visitor *visit;
	void *context;
	struct td_model *model; // its texts keep those of the samples
	int64_t only_buffer_id; // TD_UNKNOWN if several have events
	bool ends_with_thread; // an open sample lasts no longer than its thread

	bool selects; // whether a sample can fail the query
	td_name_list names;
	td_thread_list all_threads; // each has its last name, and named_from tells since when
	struct td_map threads; // those, by utid
	struct td_map ends; // by buffer_id: the last time on its clock
	struct td_arena arena;
};

/** A sample of which nothing is known yet. */
extern const struct td_sample td_blank_sample;

/**
 * Fill in the thread's pid, tgid and comm, and for a dur of TD_UNKNOWN the time so far; then pass @sample
 * on if it is selected. Unless @self_dur is TD_UNKNOWN, the visitor sees that as dur.
 */
struct td_error *td_feed_sample(struct td_feed *feed, struct td_sample *sample, int64_t self_dur);

/** TD_UNKNOWN if the thread was not seen to end. */
int64_t td_feed_thread_end(const struct td_feed *feed, int64_t utid);
bool td_feed_is_idle(const struct td_feed *feed, int64_t utid);

/** The one buffer to read an event's @table from, so that nothing counts twice: @preferred, if it has any. */
struct td_error *td_feed_pick_buffer(struct td_feed *feed, const char *table, int64_t preferred,
				     int64_t *buffer_id);

struct td_loss {
	int64_t ts, end;
};

/** The times at which some CPU's events are missing, in order and apart from each other. */
typedef TD_VEC(struct td_loss) td_loss_list;

/** Those of two buffers, which may be the same; for TD_UNKNOWN, of all that are on the main clock. */
struct td_error *td_feed_losses(const struct td_feed *feed, int64_t buffer_id, int64_t other_id,
				td_loss_list *losses);
/** Whether a loss overlaps a sample. One whose @dur is TD_UNKNOWN lasts to the end. */
bool td_losses_overlap(const td_loss_list *losses, int64_t ts, int64_t dur);

/* The readers of the built-in kinds. Each is the read of a struct td_latency_kind. */
struct td_error *td_feed_waits(struct td_feed *feed);
struct td_error *td_feed_wakeups(struct td_feed *feed);
struct td_error *td_feed_preemptions(struct td_feed *feed);
struct td_error *td_feed_timer_wakeups(struct td_feed *feed);
struct td_error *td_feed_cycles(struct td_feed *feed);
struct td_error *td_feed_sleeps(struct td_feed *feed);
struct td_error *td_feed_blocks(struct td_feed *feed);
struct td_error *td_feed_stops(struct td_feed *feed);
struct td_error *td_feed_slices(struct td_feed *feed);
/** Those of the kind's own name. */
struct td_error *td_feed_spans(struct td_feed *feed);
struct td_error *td_feed_timerlat(struct td_feed *feed);
struct td_error *td_feed_osnoise(struct td_feed *feed);
