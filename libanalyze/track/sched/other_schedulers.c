/*
 * Switches that are no sched_switch. Xenomai's co-kernels, Cobalt and EVL, take a CPU from Linux, which they
 * know as the thread ROOT with pid 0. The wakeup tracers record the one switch that they measure.
 */
#include "track/core/core.h"
#include "track/sched/scheduling.h"

enum field {
	NEXT_PID,
	NEXT_COMM,
	NEXT_PRIORITY,
	PREV_PID,
	PREV_COMM,
	PREV_PRIORITY,
	PREV_STATE,
};

enum {
	// The bit of a thread's state that says that it is still runnable.
	COBALT_READY = 0x8,
	EVL_READY = 0x10,
	HIGHEST_RT_PRIORITY = 99,
};

/* The Linux thread that a co-kernel's threads have displaced from one CPU. */
struct displaced {
	bool is_known;
	int32_t pid;
	int64_t priority;
};

/* A co-kernel counts as sched_setscheduler() does, where higher wins. */
static int64_t kernel_priority(int64_t priority)
{
	return priority < 0 ? TD_UNKNOWN : td_max(HIGHEST_RT_PRIORITY - priority, 0);
}

static struct td_switch_side side_of(const struct td_visit *visit, enum field pid)
{
	return (struct td_switch_side){ td_visit_number(visit, pid, TD_UNKNOWN),
					td_visit_string(visit, pid + 1),
					td_visit_number(visit, pid + 2, TD_UNKNOWN) };
}

static struct td_error *on_cokernel_switch(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_record *record = &visit->event->record;
	struct displaced *displaced = td_cpu_slot(tracker, record->cpu);
	struct td_switch_side prev = side_of(visit, PREV_PID), next = side_of(visit, NEXT_PID);
	if (prev.pid == TD_UNKNOWN || next.pid == TD_UNKNOWN)
		return NULL;
	prev.priority = kernel_priority(prev.priority);
	next.priority = kernel_priority(next.priority);
	bool runnable = !prev.pid || (td_visit_number(visit, PREV_STATE, 0) & visit->binding->tag);
	if (!prev.pid) {
		const struct td_timeline *timeline =
			td_timeline_of(td_scheduling_timelines(tracker), visit->thread);
		*displaced = (struct displaced){ true, record->pid,
						 timeline->phase == TD_PHASE_ON_CPU ? timeline->priority
										    : TD_UNKNOWN };
		prev = (struct td_switch_side){ displaced->pid, .priority = displaced->priority };
	}
	if (!next.pid) {
		next = (struct td_switch_side){ displaced->is_known ? displaced->pid : TD_UNKNOWN,
						.priority = displaced->priority };
		displaced->is_known = false;
	}
	return td_scheduling_take_switch(tracker, record, prev,
					 (struct td_task_state){ runnable ? 'R' : 'S', runnable }, next);
}

static struct td_error *on_tracer_switch(struct td_tracker *tracker, const struct td_visit *visit)
{
	return td_scheduling_take_switch(tracker, &visit->event->record, side_of(visit, PREV_PID),
					 (struct td_task_state){ .letter = '?' }, side_of(visit, NEXT_PID));
}

static struct td_error *on_gap(struct td_tracker *tracker, const struct td_record *record,
			       const struct td_gap *gap)
{
	(void)gap;
	((struct displaced *)td_cpu_slot(tracker, record->cpu))->is_known = false;
	return NULL;
}

#define FIELDS "next_pid", "next_name", "next_prio", "prev_pid", "prev_name", "prev_prio", "prev_state"

const struct td_tracker_class td_other_scheduler_tracker = {
	.size = sizeof(struct td_tracker),
	.cpu_size = sizeof(struct displaced),
	.subscriptions =
		(const struct td_subscription[]){
			TD_TIMED(NULL, "cobalt_switch_context", on_cokernel_switch, COBALT_READY, FIELDS),
			TD_TIMED(NULL, "evl_switch_context", on_cokernel_switch, EVL_READY, FIELDS),
			{ "ftrace",
			  "context_switch",
			  { FIELDS },
			  on_tracer_switch,
			  .accept = td_accept_without_switches },
			{ 0 },
		},
	.gap = on_gap,
};
