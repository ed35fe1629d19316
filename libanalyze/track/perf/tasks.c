/* Threads from perf's log of tasks, and their scheduling from its switch records. */
#include "format/fields.h"
#include "track/core/core.h"
#include "track/perf/perf.h"
#include "track/sched/scheduling.h"

enum field {
	IS_OUT,
	PREEMPTED,
	OTHER_PID,
	PREV_STATE = 0,
	PREV_COMM,
	PREV_PRIORITY,
};

struct tasks {
	struct td_tracker base;
	size_t next_change;
	bool tells_preemption;
};

struct task {
	bool is_on_cpu, has_state; // the state is from a sched_switch just before its switch record
	uint32_t cpu;
	struct td_task_state state;
	int64_t priority;
};

struct cpu {
	bool expects;
	int64_t expected_pid; // whom the latest switch away named
};

static struct td_error *take_fork(struct td_tracking *tracking, struct td_life *known,
				  const struct td_task_change *change)
{
	// Each event that tracks tasks reports it.
	if (known && known->birth == TD_BIRTH_RECORD && !known->has_run && !known->exiting)
		return NULL;
	struct td_life *child, *parent = NULL;
	if (change->parent_pid > 0)
		TD_TRY(td_threads_get(tracking, change->parent_pid, 0, &parent));
	TD_TRY(td_threads_announce(tracking, change->pid, TD_BIRTH_RECORD, &child));
	child->thread.tgid = change->tgid;
	child->parent_utid = parent ? parent->thread.utid : 0;
	return td_name_seen(tracking, child, td_bytes_of(change->comm));
}

static struct td_error *take_exit(struct td_tracker *tracker, struct td_life *life, int64_t ts)
{
	struct task *task = td_thread_slot(tracker, &life->thread);
	if (!life->exiting)
		life->thread.end_ts = ts;
	life->exiting = true;
	if (!td_scheduling_has_switches(tracker))
		td_threads_bury(tracker->tracking, life);
	if (!task->is_on_cpu || tracker->info->tasks->scope != TD_SCOPE_TASKS)
		return NULL;
	// A task's events end here, so its last switch is not recorded.
	task->is_on_cpu = false;
	return td_scheduling_switch(tracker, &(struct td_record){ .ts = ts, .cpu = task->cpu },
				    life->thread.pid, (struct td_task_state){ .letter = 'X' }, TD_UNKNOWN);
}

static struct td_error *take_change(struct td_tracker *tracker, const struct td_task_change *change)
{
	struct td_tracking *tracking = tracker->tracking;
	struct td_life *life = td_life_of(td_thread_find(tracker, change->pid));
	tracking->now = change->ts;
	if (change->kind == TD_TASK_FORK)
		return take_fork(tracking, life, change);
	if (life && life->exiting) {
		// At an exec, another thread has taken its pid. Tracepoints tell which, where there are any.
		bool is_followed =
			td_scheduling_has_switches(tracker) && !tracker->info->tasks->uses_switch_records;
		if (change->kind != TD_TASK_EXEC || is_followed)
			return change->kind == TD_TASK_EXIT && !life->dead
				       ? take_exit(tracker, life, change->ts)
				       : NULL;
		life->dead = true;
	}
	TD_TRY(td_threads_get(tracking, change->pid, 0, &life));
	life->thread.tgid = change->tgid ?: life->thread.tgid;
	if (life->name.guessed)
		TD_TRY(change->old_comm ? td_name_seen(tracking, life, td_bytes_of(change->old_comm))
		       : change->comm	? td_name_withdraw_guess(tracking, life)
					: NULL);
	if (change->kind == TD_TASK_EXIT)
		return take_exit(tracker, life, change->ts);
	return td_name_seen(tracking, life, td_bytes_of(change->comm));
}

/** After the last event, a change only tells what a thread was called until then, or ends one that runs. */
static struct td_error *take_late_change(struct td_tracker *tracker, const struct td_task_change *change)
{
	struct td_life *life = td_life_of(td_thread_find(tracker, change->pid));
	if (!life || change->kind == TD_TASK_FORK)
		return NULL;
	if (change->kind == TD_TASK_EXIT && tracker->info->tasks->scope == TD_SCOPE_TASKS)
		return take_change(tracker, change);
	return life->name.guessed ? td_name_seen(tracker->tracking, life, td_bytes_of(change->old_comm))
				  : NULL;
}

static struct td_error *take_due_changes(struct td_tracker *tracker, int64_t ts)
{
	struct tasks *self = (struct tasks *)tracker;
	const struct td_task_log *log = tracker->info->tasks;
	for (; log && self->next_change < log->changes.count; self->next_change++) {
		const struct td_task_change *change = &log->changes.at[self->next_change];
		if (change->ts > ts) {
			td_tracker_call_at(tracker, change->ts);
			break;
		}
		TD_TRY(ts == INT64_MAX ? take_late_change(tracker, change) : take_change(tracker, change));
	}
	return NULL;
}

static struct td_error *start(struct td_tracker *tracker)
{
	unsigned release = td_release_of(tracker->info->kernel);
	((struct tasks *)tracker)->tells_preemption = !release || release >= TD_RELEASE(4, 17);
	if (tracker->info->tasks && tracker->info->tasks->changes.count)
		td_tracker_call_at(tracker, tracker->info->tasks->changes.at[0].ts);
	return NULL;
}

static struct td_error *on_sched_switch(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct task *task = td_thread_slot(tracker, visit->thread);
	task->has_state = true;
	task->priority = td_visit_number(visit, PREV_PRIORITY, TD_UNKNOWN);
	task->state = td_task_state_decode(&tracker->tracking->survey.states,
					   (uint64_t)td_visit_number(visit, PREV_STATE, 0),
					   td_visit_string(visit, PREV_COMM));
	return NULL;
}

/** A switch record tells only whether the thread was still runnable, so S stands for any sleep. */
static struct td_task_state state_of(const struct tasks *self, const struct td_visit *visit)
{
	const struct td_thread *thread = visit->thread;
	if (!thread->pid || td_visit_number(visit, PREEMPTED, 0))
		return (struct td_task_state){ .letter = 'R' };
	if (thread->pid == TD_RELEASED_PID || td_life_of(visit->thread)->exiting)
		return (struct td_task_state){ .letter = thread->pid == thread->tgid ? 'Z' : 'X' };
	return (struct td_task_state){ .letter = self->tells_preemption ? 'S' : '?' };
}

static struct td_error *on_switch_record(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_record *record = &visit->event->record;
	struct task *task = td_thread_slot(tracker, visit->thread), before = *task;
	struct cpu *cpu = td_cpu_slot(tracker, record->cpu);
	int64_t other = td_visit_number(visit, OTHER_PID, TD_UNKNOWN);
	bool is_out = td_visit_number(visit, IS_OUT, 0);
	bool was_told = cpu->expects && cpu->expected_pid == record->pid;
	*task = (struct task){ .is_on_cpu = !is_out, .cpu = record->cpu };
	*cpu = (struct cpu){ is_out && other != TD_UNKNOWN, other };
	if (is_out)
		return td_scheduling_take_switch(
			tracker, record,
			(struct td_switch_side){ record->pid, .priority = before.has_state ? before.priority
											   : TD_UNKNOWN },
			before.has_state ? before.state : state_of((struct tasks *)tracker, visit),
			(struct td_switch_side){ other, .priority = TD_UNKNOWN });
	return was_told ? NULL
			: td_scheduling_switch(tracker, record, other,
					       (struct td_task_state){ .letter = other ? '?' : 'R' },
					       record->pid);
}

const struct td_tracker_class td_perf_task_tracker = {
	.size = sizeof(struct tasks),
	.thread_size = sizeof(struct task),
	.cpu_size = sizeof(struct cpu),
	.subscriptions =
		(const struct td_subscription[]){
			{ "perf",
			  "context_switch",
			  { "is_out", "preempted", "other_pid" },
			  on_switch_record,
			  .accept = td_accept_with_switch_records },
			{ "sched",
			  "sched_switch",
			  { "prev_state", "prev_comm", "prev_prio" },
			  on_sched_switch,
			  .accept = td_accept_with_switch_records },
			{ 0 },
		},
	.start = start,
	.due = take_due_changes,
};
