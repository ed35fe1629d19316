/* One thread's passage from running to sleeping to waiting and back. */
#pragma once

#include "track/sched/timeline_rows.h"

/** Take one of the events of a wakeup, which has set the matching time in @wake. */
void td_timeline_wake(struct td_timelines *all, struct td_thread *thread, const struct td_wake *wake);
/** @thread's queue is now that of @cpu, which may be TD_UNKNOWN. */
struct td_error *td_timeline_migrate(struct td_timelines *all, struct td_thread *thread,
				     const struct td_record *record, int64_t cpu);
/** Whether @thread is a deadline thread in a sched_yield() that has not yet taken it off the CPU. */
bool td_timeline_is_yielding(const struct td_timelines *all, struct td_thread *thread);
/** @thread is on a CPU. */
struct td_error *td_timeline_leave(struct td_timelines *all, struct td_thread *thread,
				   const struct td_move *move);
/** @thread is on none. */
struct td_error *td_timeline_arrive(struct td_timelines *all, struct td_thread *thread,
				    const struct td_move *move);
/** Append what is still open. With @in_doubt, a wait that is still open probably ended unseen. */
struct td_error *td_timeline_end(struct td_timelines *all, struct td_thread *thread, bool in_doubt);
