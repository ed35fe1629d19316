/*
 * What threads and CPUs were doing. Where the rows of the model leave the edges of a trace open, a history
 * fills in what the events imply. All times are on the scheduler's clock.
 */
#pragma once

#include "base/times.h"
#include "model/database/db.h"
#include "model/facts.h"
#include "model/spans.h"

enum {
	TD_FIRST_NORMAL_PRIORITY = 100, // the kernel's MAX_RT_PRIO
	TD_DEFAULT_PRIORITY = 120,
};

/** The events that are read from their own tables. */
enum td_history_event {
	TD_EVENT_SWITCH,
	TD_EVENT_WAKEUP,
	TD_EVENT_MIGRATE,
	TD_EVENT_WAKING,
	TD_EVENT_BLOCK_QUEUE,
	TD_EVENT_BLOCK_INSERT,
	TD_EVENT_BLOCK_ISSUE,
	TD_EVENT_BLOCK_COMPLETE,
	TD_EVENT_BOOST,
	TD_EVENT_TIMER_START,
	TD_EVENT_SLACK_START, // of a timer that has slack
	TD_EVENT_TIMER_EXPIRE,
	TD_EVENT_IDLE,
	TD_EVENT_SOFTIRQ_RAISE,
	TD_EVENT_SYS_ENTER,
	TD_EVENT_FUTEX,
	TD_EVENT_PAGE_FAULT,
	TD_EVENT_DIRTY_PAUSE,
	TD_EVENT_DIRTY_FOLIO,
	TD_EVENT_DIRTY_PAGE, // its name before Linux 5.16
	TD_EVENT_WRITE_BACK,
	TD_EVENT_TIMERLAT,
	TD_EVENT_THREAD_NOISE,
	TD_EVENT_NOISE,
	TD_HISTORY_EVENTS,
};

struct td_slice {
	int64_t ts, end, utid, priority;
	const char *end_state; // or NULL
	bool cut;
	bool is_opening; // no switch began it, so its priority is the one at its end
};

/** A stretch in which a thread did some work of the kernel's. */
struct td_chore {
	int64_t utid, ts, end;
	const char *name;
};

typedef TD_VEC(struct td_chore) td_chores;

/** The handler of a timer that gives throttled threads new time to run. */
struct td_refill {
	int64_t ts, cpu, timer; // the timer's address
	const char *name;
};

typedef TD_VEC(struct td_refill) td_refills;

/** Inheritance has changed a thread's priority. */
struct td_boost {
	int64_t pid, ts, before, after;
};

typedef TD_VEC(struct td_boost) td_boosts;

struct td_cpu {
	int64_t number, first_ts;
	struct td_slice opening; // see td_history_opening()
	bool opening_read;
	int64_t host_utid; // the host's thread that runs this virtual CPU; or TD_UNKNOWN
};

/** One serves any number of questions; close it before its database. Texts last until then. */
struct td_history {
	struct td_db *db;
	struct td_model *model;
	struct td_meta meta;
	int64_t buffer_id; // that scheduling was taken from
	const char
		*on_clock; // an SQL condition, which holds for the rows of the buffers that share its clock
	const char *buffer; // its name, if the trace has other clocks; else NULL
	int64_t first_ts, last_ts;
	bool ticks;
	bool has_slices, misses_switches;
	bool has_wakeups, has_wakings; // either event; sched_waking
	TD_VEC(struct td_cpu) cpus;
	TD_VEC(struct td_gap_row) losses; // of that buffer, by start
	struct td_span_summary spans[TD_SPAN_KIND_COUNT];
	const char *tables[TD_HISTORY_EVENTS]; // NULL where the trace has none
	bool has_fair_server; // the kernel is 6.12 or later
	bool names_timers; // timers' handlers were recorded, and have names
	bool has_stops; // whether td_stop has any rows
	bool has_timer_sleeps; // whether the import derived td_timer_sleep
	struct td_history *host; // see model/host.h; or NULL

	struct td_reading lock; // see td_model_hold()
	struct td_map names; // by utid: the thread under the name that it was last asked for
	struct td_arena arena;

	// Read by model/evidence.c on first use.
	const char *selects[TD_HISTORY_EVENTS];
	td_chores reclaims, policy_calls;
	td_refills refills;
	td_boosts boosts;
	bool reclaims_read, policy_calls_read, refills_read, boosts_read;
};

struct td_error *td_history_open(struct td_db *db, struct td_history **history);
/** NULL is fine. */
void td_history_close(struct td_history *history);
TD_DEFINE_DROP(history, struct td_history, td_history_close)

static inline bool td_is_realtime(int64_t priority)
{
	return priority != TD_UNKNOWN && priority < TD_FIRST_NORMAL_PRIORITY;
}

/** Whether the times of this buffer compare with the history's. */
static inline bool td_history_shares_clock(const struct td_history *history, int64_t buffer_id)
{
	return td_model_on_main_clock(history->model, buffer_id);
}

/** Whether any CPU's events are missing between @from and @to. */
static inline bool td_history_has_loss(const struct td_history *history, int64_t from, int64_t to)
{
	for (size_t i = 0; i < history->losses.count && history->losses.at[i].ts < to; i++)
		if (history->losses.at[i].end > from)
			return true;
	return false;
}

/** NULL if the scheduler's buffer has no such CPU. */
struct td_cpu *td_history_cpu(const struct td_history *history, int64_t number);

/** Whether the trace has a finished span of @kind. */
static inline bool td_history_has_spans(const struct td_history *history, enum td_span_kind kind)
{
	return history->spans[kind].max_dur != TD_UNKNOWN;
}

/** Append the spans of @kind that overlap @from to @to on @cpu, or on any if that is TD_UNKNOWN. */
static inline struct td_error *td_cpu_spans(struct td_history *history, enum td_span_kind kind, int64_t from,
					    int64_t to, int64_t cpu, td_span_list *spans)
{
	return td_model_spans(history->model, &(struct td_span_search){ kind, from, to, TD_UNKNOWN, cpu },
			      spans);
}

/** Likewise for one thread's. */
static inline struct td_error *td_thread_spans(struct td_history *history, enum td_span_kind kind,
					       int64_t from, int64_t to, int64_t utid, td_span_list *spans)
{
	return td_model_spans(history->model, &(struct td_span_search){ kind, from, to, utid, TD_UNKNOWN },
			      spans);
}

/** The work done so far, in rows read, for searches that bound theirs. */
int64_t td_history_effort(const struct td_history *history);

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
	int64_t kernel_stack_id, user_stack_id; // where it left the CPU; or TD_UNKNOWN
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

/** Whether @state is an uninterruptible sleep. Kernels before 4.14 print an idle kernel thread as D|N. */
static inline bool td_is_d_state(const struct td_state *state)
{
	return state->activity == TD_ASLEEP && state->name && state->name[0] == 'D' &&
	       !strchr(state->name, 'N');
}

/** A wait for a CPU. */
struct td_wait {
	int64_t utid; // TD_UNKNOWN if there is no such wait
	int64_t ts, end;
	int64_t due; // of the timer that woke it, if that is before ts; else ts
	int64_t queued; // its sched_wakeup, within ts and end; else ts
	int64_t pid, cpu, priority, waker, waker_cpu;
	const char *comm, *waker_context; // may be NULL
	bool preempted, by_timer, open, cut;
	bool lacks_wakeup; // no sched_wakeup tells when the thread was queued
};

typedef TD_VEC(struct td_wait) td_waits;

struct td_wait_row;

struct td_wait td_wait_of_row(const struct td_wait_row *row);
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
