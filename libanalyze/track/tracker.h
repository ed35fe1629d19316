/*
 * core/ dispatches events and tells threads apart. sched/, span/ and power/ hold the trackers, which derive
 * the tables. How a tracker plugs in: one file that defines a struct td_tracker_class, and its row in
 *trackers.c.
 *
 *	struct doors {
 *		struct td_tracker base; // always first
 *		struct td_sink *sink;
 *	};
 *
 *	static struct td_error *on_open(struct td_tracker *tracker, const struct td_visit *visit)
 *	{
 *		struct door *door = td_thread_slot(tracker, visit->thread);
 *		door->number = td_visit_number(visit, 0, -1);
 *		return NULL;
 *	}
 *
 *	const struct td_tracker_class td_door_tracker = {
 *		.size = sizeof(struct doors),
 *		.thread_size = sizeof(struct door),
 *		.subscriptions = (const struct td_subscription[]){
 *			{ .system = "house", .name = "door_open", .fields = { "nr" }, .handle = on_open },
 *			{ 0 },
 *		},
 *	};
 */
#pragma once

#include "model/quality.h"
#include "track/outbox.h"

#include <limits.h>

/** Where a thread last left the CPU. Zeros are unknown. */
struct td_switch_stack {
	uint32_t kernel_stack_id, user_stack_id;
	const char *blocked_function; // stored text that lasts until the trackers are freed
};

/** One lifetime of a thread. It stays at its address until thread_end(). */
struct td_thread {
	uint32_t utid; // from 1
	int32_t pid; // 0 for a CPU's idle thread; changes when a second thread calls exec
	int32_t tgid; // 0 while unknown
	const struct td_string *comm; // stored text, or NULL
	int64_t start_ts, end_ts; // TD_UNKNOWN until seen
	// Its time off the CPU so far, by td_switch_buffer()'s clock. It grows at each switch-in.
	int64_t off_cpu;
	// Cleared by each switch-out. Whoever sees that switch's stacks fills it in, for thread_state.
	struct td_switch_stack left_at;
};

/** The start of every tracker's own state. */
struct td_tracker {
	struct td_tracking *tracking;
	const struct td_tracking_options *options;
	const struct td_trace_info *info;
	size_t thread_offset;
	char *cpu_slots;
	size_t cpu_size;
	bool has_gaps; // so far, in any buffer
	bool keeps_all; // the import selects no times and no CPUs
};

enum {
	TD_SUBSCRIBED_FIELDS = 8,
};

/** A subscription as it applies to one type of event. */
struct td_binding {
	const struct td_field *fields[TD_SUBSCRIBED_FIELDS]; // NULL where the type lacks one
	int tag; // the subscription's
	const void *note; // the tracker's own, for what it works out once per type
};

/** An event, as a handler sees it. */
struct td_visit {
	struct td_event *event; // its utid and comm are filled in
	struct td_thread *thread; // the one that was running
	struct td_binding *binding;
};

typedef struct td_error *td_handler(struct td_tracker *tracker, const struct td_visit *visit);

struct td_subscription {
	const char *system; // NULL for any
	const char *name; // a glob; NULL ends the list
	const char *fields[TD_SUBSCRIBED_FIELDS]; // each a name, or "this|that" for the first that exists
	td_handler *handle;
	int tag;
	// A kind of event is derived from one buffer, so that nothing counts twice. This asks for the others
	// too.
	bool every_buffer;
	/** Optional, and called once for each type that matches: false declines it. It may change @binding.
	 */
	bool (*accept)(struct td_tracker *tracker, const struct td_event_type *type,
		       struct td_binding *binding);
};

/** A sched_switch of td_switch_buffer(). */
struct td_switch {
	const struct td_record *record;
	struct td_thread *prev, *next;
};

/** Any hook may be NULL. Trackers are called in the order of their table. */
struct td_tracker_class {
	size_t size; // of its state, which starts with a struct td_tracker and is zeroed
	size_t thread_size, cpu_size; // of its zeroed slot in each thread, and for each CPU
	const struct td_subscription *subscriptions;

	/** Before the first event, while nothing else reads the trace. */
	struct td_error *(*start)(struct td_tracker *tracker);
	/** For exactly one tracker: whose @record is, given who the switches put on its CPU. */
	struct td_error *(*find_current)(struct td_tracker *tracker, const struct td_record *record,
					 struct td_thread **thread);
	/** Before the first event at or after the time given to td_tracker_call_at(); at the end, with
	 * INT64_MAX. */
	struct td_error *(*due)(struct td_tracker *tracker, int64_t ts);
	/** After next->off_cpu has grown. */
	struct td_error *(*switched)(struct td_tracker *tracker, const struct td_switch *change);
	/** A gap begins in the stream of @record's buffer and CPU. td_lost_on_cpu() knows it already. */
	struct td_error *(*gap)(struct td_tracker *tracker, const struct td_record *record,
				const struct td_gap *gap);
	/**
	 * No event will name @thread again. Once for every thread: some time after its end, since its last
	 * stacks follow that, or else before finish().
	 */
	struct td_error *(*thread_end)(struct td_tracker *tracker, struct td_thread *thread);
	/** Release what a thread's slot owns: after thread_end(), or without it if the import failed. */
	void (*thread_free)(void *slot);
	struct td_error *(*finish)(struct td_tracker *tracker);
	/** See td_tracking_amend(). */
	struct td_error *(*amend)(struct td_tracker *tracker, struct sqlite3 *sqlite);
	/** Release what the state and the CPU slots own, even if start() failed or never ran. */
	void (*free)(struct td_tracker *tracker);
};

/** Every tracker, then NULL. One that is listed several times in a row runs once. */
extern const struct td_tracker_class *const td_trackers[];

static inline void *td_thread_slot(const struct td_tracker *tracker, struct td_thread *thread)
{
	return (char *)thread + tracker->thread_offset;
}

/** One for each CPU, shared by all buffers. */
static inline void *td_cpu_slot(const struct td_tracker *tracker, unsigned cpu)
{
	return tracker->cpu_slots + cpu * tracker->cpu_size;
}

/** The subscription's field number @field, or @otherwise if the record lacks it. */
static inline int64_t td_visit_number(const struct td_visit *visit, unsigned field, int64_t otherwise)
{
	return td_field_number(visit->binding->fields[field], &visit->event->record, otherwise);
}

/** Raw bytes; data is NULL if the record lacks the field. */
static inline struct td_bytes td_visit_string(const struct td_visit *visit, unsigned field)
{
	return td_field_string(visit->binding->fields[field], &visit->event->record);
}

/** No data for NULL. */
static inline struct td_bytes td_bytes_of(const char *text)
{
	return (struct td_bytes){ (const uint8_t *)text, text ? strlen(text) : 0 };
}

/** Raw @bytes as stored text that lasts until the trackers are freed. NULL when out of memory. */
const struct td_string *td_tracker_text(struct td_tracker *tracker, struct td_bytes bytes);
/** Set up the outbox of @table, whose name in SQL is @name. */
struct td_error *td_tracker_outbox(struct td_tracker *tracker, enum td_posted_table table, const char *name,
				   size_t row_size, td_row_writer_fn *write, struct td_outbox **outbox);
/** The state of another tracker, or NULL if it is not in the table. */
struct td_tracker *td_tracker_find(const struct td_tracker *tracker, const struct td_tracker_class *class);
/** For the one tracker that has due(): when to call it next. */
void td_tracker_call_at(struct td_tracker *tracker, int64_t ts);
/** The latest thread with @pid, which may have ended; NULL if there is none. */
struct td_thread *td_thread_find(const struct td_tracker *tracker, int32_t pid);

/** The times of the first event on the clock of the switches, and of the latest yet; or TD_UNKNOWN. */
int64_t td_first_ts(const struct td_tracker *tracker);
int64_t td_last_ts(const struct td_tracker *tracker);
/** Whether the file describes an event called @name. A text describes only those that occur in it. */
bool td_describes_event(const struct td_tracker *tracker, const char *name);

/** The buffer that switches are taken from. Its clock is that of threads and their scheduling. */
unsigned td_switch_buffer(const struct td_tracker *tracker);
/** Whether the times of two buffers compare. */
bool td_same_clock(const struct td_tracker *tracker, unsigned buffer, unsigned other);

#define TD_ANY_CPU UINT_MAX

/** What td_lost_on_cpu() does once there are gaps. */
bool td_overlaps_gap(const struct td_tracker *tracker, unsigned buffer, unsigned cpu, int64_t from,
		     int64_t to);

/** Whether @cpu's stream in @buffer lacks events between @from and @to. TD_UNKNOWN leaves an end open. */
static inline bool td_lost_on_cpu(const struct td_tracker *tracker, unsigned buffer, unsigned cpu,
				  int64_t from, int64_t to)
{
	return td_unlikely(tracker->has_gaps) && td_overlaps_gap(tracker, buffer, cpu, from, to);
}

static inline bool td_lost_anywhere(const struct td_tracker *tracker, unsigned buffer, int64_t from,
				    int64_t to)
{
	return td_lost_on_cpu(tracker, buffer, TD_ANY_CPU, from, to);
}

/** Whether an interval overlaps the import's window. @end is TD_UNKNOWN if it was not seen. */
static inline bool td_keeps_time(const struct td_tracker *tracker, int64_t ts, int64_t end)
{
	return td_likely(tracker->keeps_all) ||
	       (ts <= tracker->options->to && (end == TD_UNKNOWN || end >= tracker->options->from));
}

/** Whether the import's selection keeps a derived row. */
static inline bool td_keeps(const struct td_tracker *tracker, unsigned cpu, int64_t ts, int64_t end)
{
	return td_likely(tracker->keeps_all) ||
	       (td_keeps_time(tracker, ts, end) && td_ranges_hold(tracker->options->cpus, cpu));
}

/** NULL for NULL. */
static inline struct td_value td_string_value(const struct td_string *string)
{
	return string ? td_sized_text(string->text, string->size) : td_null();
}

/** A utid or a stack id; NULL for 0. */
static inline struct td_value td_id_value(uint32_t id)
{
	return id ? td_integer(id) : td_null();
}

/** The dur of an interval: never negative, though times can step back, and NULL if @end is TD_UNKNOWN. */
static inline struct td_value td_duration_value(int64_t ts, int64_t end)
{
	int64_t dur;
	if (end == TD_UNKNOWN || __builtin_sub_overflow(end, ts, &dur))
		return td_null();
	return td_integer(td_max(dur, 0));
}
