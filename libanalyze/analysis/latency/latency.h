/*
 * The kinds of delay, their samples, and exact statistics of them.
 *
 *	struct td_latency_query query = { .scope = &scope };
 *	TD_TRY(td_latency_kind_find("wakeup", &query.kind));
 *	td_scoped(groups) struct td_groups groups = { 0 };
 *	TD_TRY(td_groups_collect(db, &query, TD_BY_COMM, &groups));
 *	td_vec_each(group, &groups.all)
 *		... group->comm, group->figures.p99 ...
 */
#pragma once

#include "base/arena.h"
#include "store/selection.h"

/** What samples can be grouped by. */
enum td_latency_key {
	TD_BY_PID = 1 << 0, // one lifetime of a thread, so a reused pid makes several groups
	TD_BY_COMM = 1 << 1,
	TD_BY_TGID = 1 << 2,
	TD_BY_CPU = 1 << 3,
	TD_BY_NAME = 1 << 4,
	TD_BY_PRIORITY = 1 << 5,
	TD_BY_STACK = 1 << 6,
};

enum td_latency_source {
	TD_FROM_WAITS, // sched_wait
	TD_FROM_TIMER_WAITS, // sched_wait, from expiry_ts
	TD_FROM_STATES, // thread_state
	TD_FROM_SLICES, // sched_slice
	TD_FROM_SPANS, // span, of the same kind; those before it come from the switches
	TD_FROM_TIMERLAT,
	TD_FROM_OSNOISE,
	TD_FROM_PAIR,
};

struct td_latency_kind {
	const char *name;
	const char *summary; // "Time from being woken to running"
	enum td_latency_source source;
	const char *condition; // SQL that picks the kind's rows of its source, or NULL
	unsigned keys, default_keys; // of enum td_latency_key
	/** The events needed. Each entry lists globs, with blanks between, of which any one will do. */
	const char *needs[5]; // a NULL follows the last
	const char *record; // the arguments of trace-cmd record that capture them
};

/** The last one's name is NULL. */
extern const struct td_latency_kind td_latency_kind_list[];
extern const struct td_latency_kind td_pair_kind;

/** The error lists the kinds. */
struct td_error *td_latency_kind_find(const char *name, const struct td_latency_kind **kind);
/** Append which events of @kind the trace lacks and how to record them; nothing if it has them all. */
struct td_error *td_latency_kind_advice(struct td_db *db, const struct td_latency_kind *kind,
					struct td_buf *advice);

enum td_sample_quality {
	TD_SAMPLE_EXACT,
	TD_SAMPLE_INFERRED,
	TD_SAMPLE_CUT,
};

/** Only a pairing of two events gives samples that are not matched. */
enum td_sample_match {
	TD_MATCHED,
	TD_LONE_START, // another start came first, or the sample is open
	TD_LONE_END,
};

/** One delay. A number that is not known is TD_UNKNOWN, and such a text is NULL. */
struct td_sample {
	int64_t ts;
	int64_t dur; // always known: if open, the time until the trace or the thread ends
	int64_t utid, pid, tgid;
	int64_t cpu, priority;
	int64_t kernel_stack_id, user_stack_id; // of a sleep
	int64_t buffer_id;
	// Within one visit, equal texts have one address. They last until the visit ends.
	const char *comm; // at the end of the delay
	const char *name; // a span's; a wait's kind; the function that a sleep is in; the state after a run
	enum td_sample_quality quality;
	enum td_sample_match match;
	bool open; // its end was not seen
};

enum td_wait_start {
	TD_START_FIRST, // as sched_wait.ts
	TD_START_WAKING,
	TD_START_WAKEUP,
};

typedef struct td_error *td_sample_visitor(void *context, const struct td_sample *sample);

struct td_latency_query {
	const struct td_latency_kind *kind;
	const struct td_scope *scope; // NULL selects everything
	const char *name; // a glob, or NULL
	enum td_wait_start start; // a wakeup that lacks this event is cut
	bool self; // spans: self_dur in place of dur
	size_t worst; // how many of the longest samples td_groups_collect() keeps
	unsigned unwanted; // of TD_BY_CPU, _NAME, _PRIORITY and _STACK: may be left unknown, which is faster
	const char *pair_start, *pair_end; // for td_pair_kind: "event:field,field"
	td_sample_visitor *watch; // optional: td_groups_collect() shows it each sample, with its priority
	void *watcher; // the context of watch
};

/** Call @visit for each sample, cut and open ones too, in no promised order. It may run SQL, and visits. */
struct td_error *td_samples_visit(struct td_db *db, const struct td_latency_query *query,
				  td_sample_visitor *visit, void *context);

/** All zeros is empty. */
struct td_samples {
	TD_VEC(struct td_sample) all;
	struct td_strings texts;
	int64_t floor; // a shorter sample cannot be among the longest
};

/** Append a copy of @sample, with its texts. */
struct td_error *td_samples_add(struct td_samples *samples, const struct td_sample *sample);
/** Likewise, if it may be among the @limit longest. End with td_samples_keep_longest(). */
struct td_error *td_samples_offer(struct td_samples *samples, const struct td_sample *sample, size_t limit);
/** Sort them longest first, and keep no more than @limit. */
void td_samples_keep_longest(struct td_samples *samples, size_t limit);
void td_samples_free(struct td_samples *samples);
#define td_drop_samples td_samples_free

/** Replace *@text, unless NULL, by its copy in @texts. */
struct td_error *td_keep_text(struct td_strings *texts, const char **text);

/** Of finished samples that are not cut. With a count of 0, min to max_ts are TD_UNKNOWN. */
struct td_figures {
	int64_t count, total, min, mean, p50, p90, p99, p999, max, max_ts;
	int64_t cut, inferred;
	int64_t unmatched_starts, unmatched_ends;
	int64_t open, open_max, open_max_ts; // unfinished samples; the longest so far, or TD_UNKNOWN
};

struct td_group {
	// The key; the rest is unknown. TD_BY_PID gives utid, pid, tgid and the latest comm too, and
	// TD_BY_TGID alone gives the process's comm.
	int64_t utid, pid, tgid, cpu, priority;
	const char *comm, *name, *stack;
	struct td_figures figures;
	TD_VEC(int64_t) durations; // figures.count of them, in no particular order
};

/** All zeros is empty. */
struct td_groups {
	TD_VEC(struct td_group) all; // worst max first
	struct td_samples worst; // the query's number of the longest among those counted, longest first
	struct td_samples open; // the unfinished samples that are not cut, longest first
	struct td_strings texts;
	bool ticks; // durations are not nanoseconds
};

/** @keys is of enum td_latency_key; with 0, all samples, if there are any, make one group. */
struct td_error *td_groups_collect(struct td_db *db, const struct td_latency_query *query, unsigned keys,
				   struct td_groups *groups);
void td_groups_free(struct td_groups *groups);
#define td_drop_groups td_groups_free

/**
 * The percentile by nearest rank, with @millionths 990000 for p99; TD_UNKNOWN if @count is 0. It reorders
 * @values, in linear time.
 */
int64_t td_nearest_rank(int64_t *values, size_t count, uint32_t millionths);
