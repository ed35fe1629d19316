/* td_runqueue: the stretches in which threads ran on a CPU or waited for it, summed up over time. */
#pragma once

#include "track/tracker.h"

extern const struct td_tracker_class td_runqueue_tracker;

/** Add a stretch of @thread. Those of one thread come in order; those of different ones need not. */
struct td_error *td_runqueue_add(struct td_tracker *runqueues, struct td_thread *thread, int64_t ts,
				 int64_t end, uint32_t cpu, enum td_quality quality);
/** No stretch of @thread will follow on from its last. Saying so is optional, and saves sorting. */
struct td_error *td_runqueue_leave(struct td_tracker *runqueues, struct td_thread *thread);
/** @cpu is to have rows. Those before @first_switch_ts, or all for TD_UNKNOWN, are at least in @doubt. */
void td_runqueue_cover(struct td_tracker *runqueues, unsigned cpu, int64_t first_switch_ts,
		       enum td_quality doubt);
