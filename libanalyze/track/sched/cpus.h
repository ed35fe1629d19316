/* Who is on each CPU, whether a switch or only another event shows it, and the rows of sched_slice. */
#pragma once

#include "read/task_log.h"
#include "track/sched/timeline.h"

struct td_sched_cpu {
	struct td_thread *running; // NULL if unknown
	bool in_slice; // a switch put it there
	int64_t since, priority; // of that slice
	int64_t slices;
	int64_t idle_ts; // when it last switched to its idle thread, or 0
	int64_t first_switch_ts, switch_ts; // the first and the latest, or TD_UNKNOWN
};

struct td_scheduling {
	struct td_tracker base;
	struct td_timelines timelines;
	struct td_outbox *slices;
	int64_t switches;
	enum td_recording_scope scope;
};

static inline struct td_scheduling *td_scheduling_of(struct td_tracker *tracker)
{
	return (struct td_scheduling *)tracker;
}

/** @end is NULL if the trace ends first. */
struct td_error *td_cpus_end_slice(struct td_scheduling *self, unsigned number, const struct td_move *end);
/** The thread that was thought to be on the CPU left it unseen; presumably to sleep. */
struct td_error *td_cpus_assume_left(struct td_scheduling *self, unsigned number);
/** @thread comes onto a CPU, and leaves any other that it was thought to be on. */
struct td_error *td_cpus_arrive(struct td_scheduling *self, struct td_thread *thread,
				const struct td_move *move);
/** An event shows that @thread is on the CPU, whatever the switches said. */
struct td_error *td_cpus_reconcile(struct td_scheduling *self, unsigned number, struct td_thread *thread);
/** The tracker's find_current(). */
struct td_error *td_cpus_find_current(struct td_tracker *scheduling, const struct td_record *record,
				      struct td_thread **thread);
