/*
 * Samples: the single intervals of one kind of latency, whichever table or events they come from.
 *
 *	struct td_latency_query query = { kind, &scope };
 *	TD_TRY(td_samples_visit(db, &query, count_sample, &tally));
 */
#pragma once

#include "base/arena.h"
#include "model/database/selection.h"
#include "model/quality.h"

/** What samples can be grouped by. */
enum td_latency_key {
	TD_BY_PID = 1 << 0, // one lifetime of a thread, so a reused pid makes several groups
	TD_BY_COMM = 1 << 1,
	TD_BY_TGID = 1 << 2,
	TD_BY_CPU = 1 << 3,
	TD_BY_NAME = 1 << 4,
	TD_BY_PRIORITY = 1 << 5,
	TD_BY_STACK = 1 << 6,
	TD_BY_CALLER = 1 << 7,
	TD_BY_NODE = 1 << 8,
	TD_BY_SOCKET = 1 << 9,
	TD_BY_CORE = 1 << 10,
	TD_BY_FIELDS = 1 << 11, // those that the query names
	TD_BY_STEP = 1 << 12, // of time
	TD_BY_PLACE = TD_BY_NODE | TD_BY_SOCKET | TD_BY_CORE,
};

enum td_kind_trait {
	TD_KIND_WAIT = 1 << 0, // a wait for a CPU
	TD_KIND_OF_SCHEDULER = 1 << 1, // from the switches, so an open sample has surely lasted
	TD_KIND_OF_THREAD = 1 << 2, // a stretch of its thread's life, which tdwhy can explain
	TD_KIND_OF_CPU = 1 << 3, // only the losses of its own CPU can touch it
	TD_KIND_SPAN = 1 << 4, // rows of the table span
	TD_KIND_MEASURED = 1 << 5, // by a tracer, in nanoseconds on any clock, and read from its events
	TD_KIND_PAIRED = 1 << 6, // from one event to another
	TD_KIND_DEFINED = 1 << 7, // by the user
	TD_KIND_PERIODIC = 1 << 8, // its samples have a cycle
	TD_KIND_FROM_TIMER = 1 << 9, // it begins at a timer's due time
	TD_KIND_FROM_WAKEUP = 1 << 10, // it begins at sched_waking or sched_wakeup
	TD_KIND_BY_CHOICE = 1 << 11, // the thread asked for it
	TD_KIND_REPEATS = 1 << 12, // other kinds hold the same time
};

struct td_feed;

struct td_latency_kind {
	const char *name;
	const char *summary; // "Time from being woken to running"
	struct td_error *(*read)(struct td_feed *feed); // gives each sample to td_feed_sample()
	unsigned traits; // of enum td_kind_trait
	unsigned keys, default_keys; // of enum td_latency_key
	/** The events needed. Each entry lists globs, with blanks between, of which any one will do. */
	const char *needs[5]; // a NULL follows the last
	const char *record; // the arguments of trace-cmd record that capture them
	/** In place of needs: append what the trace lacks, if anything. */
	struct td_error *(*advise)(struct td_db *db, const struct td_latency_kind *kind,
				   struct td_buf *advice);
	bool is_new; // a database of release 1.0.0 lacks some or all of its samples
	const char *section, *noun; // the report's section for it, or NULL; and one sample, in a sentence
	const char *start, *end, *sql; // a pair's two sides, "event:field,field[condition]"; or a query
	const char *definition; // of a defined kind, as --define takes it
	bool (*is_rest)(const char *name); // optional: whether a sample of this name is idleness, and no cost
	const char
		*main_name; // if its names are different measurements: the one that a budget's figure is of
};

/** Only a pairing of two events gives samples that are not matched. */
enum td_sample_match {
	TD_MATCHED,
	TD_LONE_START, // another start came first, or the sample is open
	TD_LONE_END,
};

/** What a sample of a periodic thread has besides. Each may be TD_UNKNOWN. */
struct td_cycle {
	int64_t period; // since the cycle before was due
	int64_t delay; // from the due time until the thread ran
	int64_t run; // its time on a CPU
};

/** What the query asked for of a user's own interval. */
struct td_start_values {
	const struct td_value *fields; // within one visit, equal lists have one address
	int64_t amount; // of the field to sum, or TD_UNKNOWN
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
	const char *caller; // the name of the span of the same kind that encloses it
	// These two last for one call of the visitor, and are NULL for other kinds.
	const struct td_cycle *cycle;
	const struct td_start_values *values;
	enum td_quality quality;
	enum td_sample_match match;
	bool open; // its end was not seen
};

enum td_wait_start {
	TD_START_FIRST, // as sched_wait.ts
	TD_START_WAKING,
	TD_START_WAKEUP,
};

enum {
	TD_MAX_FIELDS = 4,
};

typedef struct td_error *td_sample_visitor(void *context, const struct td_sample *sample);

struct td_latency_query {
	const struct td_latency_kind *kind;
	const struct td_scope *scope; // NULL selects everything
	const char *name; // a glob, or NULL
	const td_ranges *priorities; // or NULL
	int64_t over; // if positive, only longer samples
	bool only_open;
	bool with_idle; // runs: those of the idle threads too
	enum td_wait_start start; // a wakeup that lacks this event is cut
	bool self; // spans: self_dur in place of dur
	unsigned unwanted; // of TD_BY_CPU, _NAME, _PRIORITY and _STACK: may be left unknown, which is faster
	bool callers, run_times; // find sample.caller; find cycle.run
	const char *fields[TD_MAX_FIELDS + 1], *sum; // of a start event; a NULL follows the last

	// For td_groups_collect():
	size_t worst; // how many of the longest samples it keeps
	int64_t step, deadline; // the length of TD_BY_STEP; if positive, count the samples that are longer
	td_sample_visitor *watch; // optional: it is shown each sample, with its priority
	void *watcher; // the context of watch
};

/** Call @visit for each sample, cut and open ones too, in no promised order. It may run SQL, and visits. */
struct td_error *td_samples_visit(struct td_db *db, const struct td_latency_query *query,
				  td_sample_visitor *visit, void *context);

/** Whether @sample is an interval, finished or not, rather than an event that found no partner. */
static inline bool td_sample_is_interval(const struct td_sample *sample)
{
	return sample->match == TD_MATCHED || sample->open;
}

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
