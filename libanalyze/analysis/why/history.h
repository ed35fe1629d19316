/* What threads and CPUs were doing, read from the derived tables. All times are on the scheduler's clock. */
#pragma once

#include "analysis/why/delay.h"
#include "base/arena.h"

enum {
	TD_FIRST_NORMAL_PRIORITY = 100, // the kernel's MAX_RT_PRIO
};

/** The statements that a history prepares on first use, and keeps. */
enum td_history_query {
	TD_QUERY_THREAD,
	TD_QUERY_STATES,
	TD_QUERY_WAIT,
	TD_QUERY_SLICES,
	TD_QUERY_MIGRATIONS,
	TD_QUERY_TARGET_CPU,
	TD_QUERY_SPAN,
	TD_QUERY_COMPLETION,
	TD_QUERY_INTERRUPTS,
	TD_QUERY_TIMERLAT,
	TD_HISTORY_QUERIES,
};

enum td_span_kind {
	TD_SPAN_NMI,
	TD_SPAN_IRQ,
	TD_SPAN_SOFTIRQ,
	TD_SPAN_TIMER,
	TD_SPAN_SYSCALL,
	TD_SPAN_LOCK,
	TD_SPAN_IRQSOFF,
	TD_SPAN_KINDS,
};

/** The events that are read from their own tables. */
enum td_history_event {
	TD_EVENT_SWITCH,
	TD_EVENT_WAKEUP,
	TD_EVENT_MIGRATE,
	TD_EVENT_BLOCK_COMPLETE,
	TD_EVENT_TIMERLAT,
	TD_EVENT_THREAD_NOISE,
	TD_HISTORY_EVENTS,
};

/** A stretch in which a CPU's events are missing. */
struct td_loss {
	int64_t cpu, ts, end;
};

struct td_slice {
	int64_t ts, end, utid, priority;
	bool cut;
};

struct td_cpu {
	int64_t number, first_ts;
	struct td_slice opening; // see td_history_opening()
	bool opening_read;
};

struct td_history {
	struct td_db *db;
	int64_t buffer_id; // that scheduling was taken from
	const char *same_clock; // SQL: "(0,2)", the buffers whose times compare with its times
	const char *buffer; // its name, if the trace has other clocks; else NULL
	int64_t first_ts, last_ts;
	bool ticks;
	bool has_slices, misses_switches;
	bool has_wakeups, has_wakings; // either event; sched_waking
	TD_VEC(struct td_cpu) cpus;
	TD_VEC(struct td_loss) losses;
	int64_t longest_span[TD_SPAN_KINDS]; // TD_UNKNOWN if there is no finished span of the kind
	const char *tables[TD_HISTORY_EVENTS]; // NULL where the trace has none
	sqlite3_stmt *queries[TD_HISTORY_QUERIES];
	struct td_strings texts;
	int64_t effort; // rows read so far, with a few more for each search
};

/** "nmi", "irq"...: the values of span.kind. */
extern const char *const td_span_kind_names[TD_SPAN_KINDS];

static inline bool td_is_realtime(int64_t priority)
{
	return priority != TD_UNKNOWN && priority < TD_FIRST_NORMAL_PRIORITY;
}

/** Bind @values to the prepared statement of @query. */
struct td_error *td_history_run(struct td_history *history, enum td_history_query query,
				const struct td_value *values, size_t count);
/** A column's text, kept until the history is closed; equal texts have one address. NULL for NULL. */
struct td_error *td_history_text(struct td_history *history, sqlite3_stmt *row, int column,
				 const char **text);
/** Whether the times of this buffer compare with the history's. */
bool td_history_shares_clock(const struct td_history *history, int64_t buffer_id);
/** Whether any CPU's events are missing between @from and @to. */
bool td_history_has_loss(const struct td_history *history, int64_t from, int64_t to);

struct td_who {
	int64_t utid, pid;
	const char *comm; // never NULL
	bool is_idle;
};

/** A thread, under the name that it had at @ts. */
struct td_error *td_history_who(struct td_history *history, int64_t utid, int64_t ts, struct td_who *who);

enum td_activity {
	TD_RUNNING,
	TD_RUNNABLE,
	TD_ASLEEP,
	TD_UNBORN, // its parent had yet to create it
	TD_UNSEEN, // the trace does not tell
};

struct td_state {
	enum td_activity activity;
	int64_t ts, end, cpu;
	int64_t waker; // the utid that ended a sleep or created the thread; or TD_UNKNOWN
	const char *name; // "S"; NULL for a sleep that began before the trace
	const char *blocked_function; // or NULL
	bool cut, inferred, open;
};

typedef TD_VEC(struct td_state) td_states;

/** Fill @states with the thread's states that overlap @from to @to. They are whole, and cover all of it. */
struct td_error *td_history_states(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				   td_states *states);
/** The state at @ts. */
struct td_error *td_history_state(struct td_history *history, int64_t utid, int64_t ts,
				  struct td_state *state);

/**
 * Work out the @prelude, whose times are set, that leads up to a thread's @first state (NULL if it has none):
 * it did not exist, it slept until its first wakeup, or it ran until its first switch.
 */
struct td_error *td_history_prelude(struct td_history *history, int64_t utid, const struct td_state *first,
				    struct td_state *prelude);

/** A row of sched_wait. */
struct td_wait {
	int64_t utid; // TD_UNKNOWN if there is no such row
	int64_t ts, end;
	int64_t due; // of the timer that woke it, if that is before ts; else ts
	int64_t queued; // its sched_wakeup, within ts and end; else ts
	int64_t pid, cpu, priority, waker, waker_cpu;
	const char *comm, *waker_context; // may be NULL
	bool preempted, by_timer, open, cut;
};

typedef TD_VEC(struct td_wait) td_waits;

#define TD_WAIT_COLUMNS                                                                             \
	"utid, ts, dur, expiry_ts, wakeup_ts, pid, cpu, priority, waker_cpu, comm, waker_context, " \
	"kind = 'preempt', quality = 'cut', waker_utid"

/** @row starts with TD_WAIT_COLUMNS. */
struct td_error *td_wait_read(struct td_history *history, sqlite3_stmt *row, struct td_wait *wait);
/** The thread's wait that starts at @ts. */
struct td_error *td_history_wait(struct td_history *history, int64_t utid, int64_t ts, struct td_wait *wait);

typedef TD_VEC(struct td_slice) td_slices;

/** The CPU's time before its first switch. Its utid is TD_UNKNOWN if the trace does not tell who had it. */
struct td_error *td_history_opening(struct td_history *history, struct td_cpu *cpu, struct td_slice *opening);
/** Fill @slices with those that overlap @from to @to, in time order. */
struct td_error *td_history_slices(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				   td_slices *slices);

/** The time that a waiting thread spent on one CPU's run queue. */
struct td_leg {
	int64_t cpu, ts, end;
	bool guessed; // it moved on at a time that was not recorded
};

typedef TD_VEC(struct td_leg) td_route;

/** Fill @route with legs that cover the wait, in time order. */
struct td_error *td_history_route(struct td_history *history, const struct td_wait *wait, td_route *route);

struct td_span {
	int64_t ts, end; // TD_UNKNOWN if there is no such span
	const char *name;
};

/** The innermost span that holds @ts: of the thread @owner for a syscall or a lock, else of the CPU @owner.
 */
struct td_error *td_history_span(struct td_history *history, enum td_span_kind kind, int64_t owner,
				 int64_t ts, struct td_span *span);
/** Whether a block request completed on @cpu between @from and @to. */
struct td_error *td_history_has_completion(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					   bool *found);
