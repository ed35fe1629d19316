/* The scheduling tracker, as the others in sched/ and those of perf.data see it. Any @tracker may call these.
 */
#pragma once

#include "track/sched/timeline.h"

extern const struct td_tracker_class td_lifetime_tracker, td_wakeup_tracker, td_scheduling_tracker,
	td_other_scheduler_tracker;

enum {
	TD_RELEASED_PID = -1, // of a thread that has exited: whichever is on the CPU
};

/** The thread that leaves in a switch, or the one that arrives. */
struct td_switch_side {
	int64_t pid; // TD_UNKNOWN if the record does not tell of this side
	struct td_bytes comm; // may have no data
	int64_t priority; // or TD_UNKNOWN
};

/** Take a switch that another event than sched_switch tells of. @prev leaves in @state. */
struct td_error *td_scheduling_take_switch(const struct td_tracker *tracker, const struct td_record *record,
					   struct td_switch_side prev, struct td_task_state state,
					   struct td_switch_side next);

/** The same, with no names or priorities. */
static inline struct td_error *td_scheduling_switch(const struct td_tracker *tracker,
						    const struct td_record *record, int64_t prev_pid,
						    struct td_task_state state, int64_t next_pid)
{
	return td_scheduling_take_switch(tracker, record,
					 (struct td_switch_side){ prev_pid, .priority = TD_UNKNOWN }, state,
					 (struct td_switch_side){ next_pid, .priority = TD_UNKNOWN });
}

struct td_timelines *td_scheduling_timelines(const struct td_tracker *tracker);
/** Whether any switch has come yet. */
bool td_scheduling_has_switches(const struct td_tracker *tracker);
/** A subscription's accept(), for a tracer's own record of what sched_switch would tell better. */
bool td_accept_without_switches(struct td_tracker *tracker, const struct td_event_type *type,
				struct td_binding *binding);
