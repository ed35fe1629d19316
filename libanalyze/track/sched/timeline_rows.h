/* What is known of each thread's current phase, and the rows that are appended when that phase ends. */
#pragma once

#include "format/task_state.h"
#include "track/context.h"
#include "track/core/threads.h"
#include "track/sched/pid_filter.h"

enum {
	TD_DEADLINE_PRIORITY = -1,
};

enum td_wake_event {
	TD_SCHED_WAKING,
	TD_SCHED_WAKEUP,
	TD_SCHED_WAKEUP_NEW,
	TD_OTHER_WAKE, // the one event of a co-kernel or a wakeup tracer
	TD_WAKE_EVENTS,
};

/** One wakeup, by what its events say. */
struct td_wake {
	bool seen;
	bool is_new;
	bool early; // it began while the thread was still on its CPU
	bool repeated; // the thread was woken twice and not seen to run in between
	enum td_context context;
	uint32_t waker_utid, waker_cpu;
	int64_t expiry_ts, waking_ts, wakeup_ts; // or TD_UNKNOWN
};

enum td_phase {
	TD_PHASE_UNKNOWN,
	TD_PHASE_ON_CPU,
	TD_PHASE_OFF_CPU,
};

/** Rows are appended when a phase ends, by when its stacks and its wakeup are known. */
struct td_timeline {
	enum td_phase phase;
	enum td_quality doubt; // of the event that began the phase
	struct td_task_state state; // in which it left the CPU
	bool shown_as_runnable; // the switch said R, and a later event has corrected the state
	bool left_while_waking; // after a sched_waking and before its sched_wakeup
	bool is_queue_known; // an event has said that it waits on wanted_cpu
	uint32_t cpu; // that it is on, or left
	int64_t since, ran_since; // when the phase began, and when the last one on a CPU did
	struct td_wake wake;
	int64_t wanted_cpu, priority; // the latest that were seen, or TD_UNKNOWN
	int64_t migrated_ts; // when it last moved to another CPU's queue; 0 if it has not in this wait
	int64_t yield_id; // of the last sched_yield() that took it off the CPU
	const char *blocked_function; // that an event has named before the switch-out
	struct td_visibility visibility;
};

/** What the timelines of all threads share. */
struct td_timelines {
	struct td_tracker *tracker, *runqueues, *stops, *timer_sleeps, *syscalls;
	struct td_outbox *states, *waits;
	int64_t next_id;
	unsigned buffer; // of the switches
	bool has_wakes[TD_WAKE_EVENTS];
	unsigned wake_buffers[TD_WAKE_EVENTS];
	const char *other_wake_event; // its name
	bool marks_preemption; // R+ is known to be told from R
	bool lacks_cpus; // the recorder watched only some
	struct td_pid_filter filter;
};

/** A thread comes onto a CPU or leaves it. */
struct td_move {
	int64_t ts;
	uint32_t cpu;
	bool assumed; // no switch shows it
	int64_t priority; // or TD_UNKNOWN
	struct td_task_state state; // of one that leaves
	int64_t idle_ts; // for one that arrives: when the CPU last went idle, or 0
};

static inline struct td_timeline *td_timeline_of(const struct td_timelines *all, struct td_thread *thread)
{
	return td_thread_slot(all->tracker, thread);
}

static inline enum td_sight td_sight_of(const struct td_timelines *all, struct td_thread *thread)
{
	return td_pid_filter_sight(&all->filter, thread, &td_timeline_of(all, thread)->visibility);
}

static inline int64_t td_wake_start(const struct td_wake *wake)
{
	return wake->waking_ts != TD_UNKNOWN ? wake->waking_ts : wake->wakeup_ts;
}

/** Whether its sched_waking has come, and its sched_wakeup not yet. */
static inline bool td_wake_is_under_way(const struct td_wake *wake)
{
	return wake->seen && wake->wakeup_ts == TD_UNKNOWN;
}

static inline bool td_is_preempted(const struct td_timeline *timeline)
{
	return timeline->phase == TD_PHASE_OFF_CPU && timeline->state.letter == 'R';
}

/** Whether switches or wakeups may have been lost. */
static inline bool td_lost_between(const struct td_timelines *all, int64_t from, int64_t to)
{
	if (td_likely(!all->tracker->has_gaps))
		return false;
	for (size_t event = 0; event < TD_WAKE_EVENTS; event++)
		if (all->wake_buffers[event] != all->buffer &&
		    td_lost_anywhere(all->tracker, all->wake_buffers[event], from, to))
			return true;
	return td_lost_anywhere(all->tracker, all->buffer, from, to);
}

/** @doubt is that of the end. */
struct td_error *td_end_running(struct td_timelines *all, struct td_thread *thread, int64_t end,
				enum td_quality doubt);
/** Append the rows of a thread's time off the CPU. A wait gets one unless it ended unseen. */
struct td_error *td_end_absence(struct td_timelines *all, struct td_thread *thread, const struct td_move *end,
				enum td_quality doubt);
/** @thread, which has waited since @ts, leaves its queue for another at @end. */
struct td_error *td_end_queueing(struct td_timelines *all, struct td_thread *thread, int64_t ts, int64_t end);
