/* Switches, as the moves that drive each CPU's slices and each thread's timeline. */
#include "track/sched/scheduling.h"

#include "base/times.h"
#include "model/amend.h"
#include "track/core/core.h"
#include "track/sched/cpus.h"
#include "track/sched/rows.h"
#include "track/sched/runqueues.h"
#include "track/sched/stops.h"
#include "track/sched/timer_sleeps.h"
#include "track/span/span.h"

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
	// No CPU stays idle this long with a thread queued on it.
	IDLE_WAKE_NS = 20000000,
};

bool td_scheduling_has_switches(const struct td_tracker *tracker)
{
	return td_scheduling_of(td_tracker_find(tracker, &td_scheduling_tracker))->switches;
}

struct td_timelines *td_scheduling_timelines(const struct td_tracker *tracker)
{
	return &td_scheduling_of(td_tracker_find(tracker, &td_scheduling_tracker))->timelines;
}

static void note_partner(struct td_scheduling *self, struct td_thread *thread, struct td_thread *partner)
{
	td_pid_filter_note_partner(thread, &td_timeline_of(&self->timelines, thread)->visibility, partner,
				   &td_timeline_of(&self->timelines, partner)->visibility);
}

static struct td_error *switch_out(struct td_scheduling *self, const struct td_record *record,
				   struct td_life *prev, const struct td_switch_side *side,
				   struct td_task_state state)
{
	struct td_tracking *tracking = self->base.tracking;
	const struct td_sched_cpu *cpu = td_cpu_slot(&self->base, record->cpu);
	const struct td_timeline *timeline = td_timeline_of(&self->timelines, &prev->thread);
	TD_TRY(td_cpus_reconcile(self, record->cpu, &prev->thread));
	TD_TRY(td_name_seen(tracking, prev, side->comm));
	if (td_unlikely(cpu->first_switch_ts == TD_UNKNOWN) && timeline->phase == TD_PHASE_UNKNOWN)
		TD_TRY(td_runqueue_add(self->timelines.runqueues, &prev->thread, td_first_ts(&self->base),
				       record->ts, record->cpu, TD_INFERRED));
	struct td_move move = { record->ts, record->cpu, .priority = side->priority, .state = state };
	if (!prev->thread.pid && move.state.letter != 'R')
		move.state = (struct td_task_state){ .letter = 'R' };
	TD_TRY(td_cpus_end_slice(self, record->cpu, &move));
	TD_TRY(td_timeline_leave(&self->timelines, &prev->thread, &move));
	if (!td_task_state_is_dead(move.state))
		return NULL;
	// Only a process's leader stays behind as a zombie.
	if (move.state.letter == 'Z' && !prev->thread.tgid && prev->group_utid == prev->thread.utid)
		prev->thread.tgid = prev->thread.pid;
	prev->dead = true;
	prev->thread.end_ts = timeline->since;
	td_threads_bury(tracking, prev);
	return NULL;
}

/* @prev is NULL if the record does not tell who left. */
static struct td_error *switch_in(struct td_scheduling *self, const struct td_record *record,
				  struct td_life *prev, const struct td_switch_side *side)
{
	struct td_tracking *tracking = self->base.tracking;
	struct td_sched_cpu *cpu = td_cpu_slot(&self->base, record->cpu);
	if (td_unlikely(cpu->first_switch_ts == TD_UNKNOWN))
		cpu->first_switch_ts = record->ts;
	if (td_unlikely(side->pid == TD_UNKNOWN))
		return NULL;
	if (td_unlikely(cpu->running))
		TD_TRY(td_cpus_assume_left(self, record->cpu));
	struct td_life *next;
	TD_TRY(td_threads_get(tracking, (int32_t)side->pid, record->cpu, &next));
	TD_TRY(td_name_seen(tracking, next, side->comm));
	if (prev) {
		note_partner(self, &prev->thread, &next->thread);
		note_partner(self, &next->thread, &prev->thread);
	}
	struct td_move move = { record->ts, record->cpu, .priority = side->priority,
				.idle_ts = cpu->idle_ts };
	if (!side->pid)
		cpu->idle_ts = record->ts;
	TD_TRY(td_cpus_arrive(self, &next->thread, &move));
	if (!prev)
		return NULL;
	const struct td_switch change = { record, &prev->thread, &next->thread };
	td_vec_each(watcher, &tracking->switch_watchers)
		TD_TRY(watcher->class->switched(watcher->state, &change));
	return NULL;
}

/* Now and then perf saves a record twice, which would look as if a switch between the two were missing. */
static inline bool is_repeat(struct td_tracker *tracker, const struct td_record *record, int64_t next_pid,
			     int64_t prev_pid)
{
	const struct td_sched_cpu *cpu = td_cpu_slot(tracker, record->cpu);
	return td_unlikely(record->ts == cpu->switch_ts) && cpu->running && cpu->running->pid == next_pid &&
	       prev_pid != next_pid;
}

__attribute__((flatten)) static struct td_error *on_switch(struct td_tracker *tracker,
							   const struct td_visit *visit)
{
	struct td_scheduling *self = td_scheduling_of(tracker);
	const struct td_record *record = &visit->event->record;
	const struct td_switch_side in = { td_visit_number(visit, NEXT_PID, TD_UNKNOWN),
					   td_visit_string(visit, NEXT_COMM),
					   td_visit_number(visit, NEXT_PRIORITY, TD_UNKNOWN) };
	const struct td_switch_side out = { (int32_t)td_visit_number(visit, PREV_PID, record->pid),
					    td_visit_string(visit, PREV_COMM),
					    td_visit_number(visit, PREV_PRIORITY, TD_UNKNOWN) };
	if (in.pid == TD_UNKNOWN || is_repeat(tracker, record, in.pid, out.pid))
		return NULL;
	self->switches++;

	struct td_life *prev = td_life_of(visit->thread);
	if (td_unlikely(prev->key != out.pid || prev->dead))
		TD_TRY(td_threads_get(tracker->tracking, (int32_t)out.pid, record->cpu, &prev));
	TD_TRY(switch_out(self, record, prev, &out,
			  td_task_state_decode(&tracker->tracking->survey.states,
					       (uint64_t)td_visit_number(visit, PREV_STATE, 0), out.comm)));
	if (out.pid == record->pid)
		td_life_stamp(prev, visit->event);
	return switch_in(self, record, prev, &in);
}

struct td_error *td_scheduling_take_switch(const struct td_tracker *tracker, const struct td_record *record,
					   struct td_switch_side prev, struct td_task_state state,
					   struct td_switch_side next)
{
	struct td_scheduling *self = td_scheduling_of(td_tracker_find(tracker, &td_scheduling_tracker));
	struct td_life *leaving = NULL;
	self->switches++;
	if (prev.pid == TD_RELEASED_PID) {
		leaving = td_life_of(((struct td_sched_cpu *)td_cpu_slot(&self->base, record->cpu))->running);
		state = (struct td_task_state){ .letter = 'X' };
	} else if (prev.pid != TD_UNKNOWN) {
		TD_TRY(td_threads_get(tracker->tracking, (int32_t)prev.pid, record->cpu, &leaving));
	}
	if (leaving)
		TD_TRY(switch_out(self, record, leaving, &prev, state));
	// The CPU's next event may be by the same thread as its last, and must still be checked.
	tracker->tracking->threads.latest[record->cpu] = &tracker->tracking->threads.nobody;
	return switch_in(self, record, leaving, &next);
}

/* A filter can hide all of a thread's switches, and leave no other mark than wakeups that seem to be ignored.
 */
static bool is_ignored(const struct td_scheduling *self, const struct td_timeline *timeline)
{
	if (td_pid_filter_follows(&timeline->visibility) || !timeline->wake.seen)
		return false;
	if (timeline->wake.repeated || timeline->wanted_cpu == TD_UNKNOWN)
		return timeline->wake.repeated;
	const struct td_tracking *tracking = self->base.tracking;
	const struct td_sched_cpu *cpu = td_cpu_slot(&self->base, (unsigned)timeline->wanted_cpu);
	const struct td_thread *running =
		cpu->running ? cpu->running : &tracking->threads.latest[timeline->wanted_cpu]->thread;
	int64_t woken = td_max(timeline->wake.waking_ts, timeline->wake.wakeup_ts);
	return !running->pid && td_time_sub(tracking->now, woken) > IDLE_WAKE_NS;
}

/* A thread that never switched had the CPU of its events all along, if that CPU has no switch either. */
static struct td_error *count_unswitched(struct td_scheduling *self, struct td_thread *thread)
{
	unsigned number = td_timeline_of(&self->timelines, thread)->cpu;
	const struct td_sched_cpu *cpu = td_cpu_slot(&self->base, number);
	if (cpu->first_switch_ts != TD_UNKNOWN ||
	    &self->base.tracking->threads.latest[number]->thread != thread)
		return NULL;
	return td_runqueue_add(self->timelines.runqueues, thread, td_first_ts(&self->base), TD_UNKNOWN,
			       number, TD_INFERRED);
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	struct td_scheduling *self = td_scheduling_of(tracker);
	const struct td_timeline *timeline = td_timeline_of(&self->timelines, thread);
	if (!self->switches)
		return NULL;
	if (timeline->phase == TD_PHASE_ON_CPU && td_life_of(thread)->buried)
		TD_TRY(td_cpus_assume_left(self, timeline->cpu));
	else if (timeline->phase == TD_PHASE_ON_CPU)
		TD_TRY(td_cpus_end_slice(self, timeline->cpu, NULL));
	else if (timeline->phase == TD_PHASE_UNKNOWN && td_life_of(thread)->has_run)
		TD_TRY(count_unswitched(self, thread));
	td_pid_filter_note_end(&self->timelines.filter, thread, &timeline->visibility);
	return td_timeline_end(&self->timelines, thread, is_ignored(self, timeline));
}

static bool is_filtered(const struct td_scheduling *self)
{
	return self->timelines.filter.holes || self->scope != TD_SCOPE_MACHINE;
}

static struct td_error *finish(struct td_tracker *tracker)
{
	const struct td_scheduling *self = td_scheduling_of(tracker);
	// A single hole may be an accident.
	bool lacks_threads = self->timelines.filter.holes > 1 || self->scope == TD_SCOPE_TASKS;
	for (unsigned number = 0; self->switches && number < tracker->info->cpu_count; number++) {
		const struct td_sched_cpu *cpu = td_cpu_slot(tracker, number);
		const struct td_threads *threads = &tracker->tracking->threads;
		if (cpu->first_switch_ts != TD_UNKNOWN || threads->latest[number] != &threads->nobody)
			td_runqueue_cover(self->timelines.runqueues, number,
					  lacks_threads ? TD_UNKNOWN : cpu->first_switch_ts,
					  lacks_threads ? TD_CUT : TD_INFERRED);
	}
	return NULL;
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct td_scheduling *self = td_scheduling_of(tracker);
	struct td_timelines *all = &self->timelines;
	all->tracker = tracker;
	all->runqueues = td_tracker_find(tracker, &td_runqueue_tracker);
	all->stops = td_tracker_find(tracker, &td_stop_tracker);
	all->timer_sleeps = td_tracker_find(tracker, &td_timer_sleep_tracker);
	all->syscalls = td_tracker_find(tracker, &td_syscall_tracker);
	all->buffer = td_switch_buffer(tracker);
	self->scope = tracker->info->tasks ? tracker->info->tasks->scope : TD_SCOPE_MACHINE;
	all->lacks_cpus = self->scope == TD_SCOPE_CPUS;
	for (unsigned number = 0; number < tracker->info->cpu_count; number++)
		*(struct td_sched_cpu *)td_cpu_slot(tracker, number) = (struct td_sched_cpu){
			.since = TD_UNKNOWN, .first_switch_ts = TD_UNKNOWN, .switch_ts = TD_UNKNOWN
		};
	TD_TRY(td_pid_filter_start(&all->filter, tracker));
	for (size_t event = 0; event < TD_WAKE_EVENTS; event++)
		all->wake_buffers[event] = all->buffer;
	TD_TRY(td_tracker_outbox(tracker, TD_POSTED_SLICES, "sched_slice", sizeof(struct td_posted_slice),
				 td_write_slices, &self->slices));
	TD_TRY(td_tracker_outbox(tracker, TD_POSTED_STATES, "thread_state", sizeof(struct td_posted_state),
				 td_write_states, &all->states));
	return td_tracker_outbox(tracker, TD_POSTED_WAITS, "sched_wait", sizeof(struct td_posted_wait),
				 td_write_waits, &all->waits);
}

static struct td_error *amend(struct td_tracker *tracker, sqlite3 *sqlite)
{
	const struct td_scheduling *self = td_scheduling_of(tracker);
	const struct td_timelines *all = &self->timelines;
	if (!self->switches)
		return NULL;
	TD_TRY(td_pid_filter_amend(&all->filter, sqlite));
	const char *start_event = all->has_wakes[TD_SCHED_WAKEUP] ? "sched_wakeup" : all->other_wake_event;
	TD_TRY(td_meta_set(sqlite, "sched_buffer_id", td_integer(all->buffer)));
	TD_TRY(td_meta_set(sqlite, "sched_wait_start",
			   td_text(all->has_wakes[TD_SCHED_WAKING] ? "sched_waking" : start_event)));
	return td_meta_set(sqlite, "sched_filtered", td_integer(is_filtered(self)));
}

static void free_scheduling(struct td_tracker *tracker)
{
	td_pid_filter_free(&td_scheduling_of(tracker)->timelines.filter);
}

/* Of chosen tasks, perf records the sched_switch that takes them off a CPU, but not the one that runs them.
 */
static bool accept_switch(struct td_tracker *tracker, const struct td_event_type *type,
			  struct td_binding *binding)
{
	const struct td_task_log *tasks = tracker->info->tasks;
	// Some programs print R+ as R.
	td_scheduling_of(tracker)->timelines.marks_preemption |= type->format != NULL;
	return !(tasks && (tasks->uses_switch_records || tasks->scope == TD_SCOPE_TASKS)) &&
	       td_accept_on_switch_clock(tracker, type, binding);
}

bool td_accept_without_switches(struct td_tracker *tracker, const struct td_event_type *type,
				struct td_binding *binding)
{
	// Only a text's list of events says which of them occur.
	bool has_switches = type->format ? td_scheduling_has_switches(tracker)
					 : td_describes_event(tracker, "sched_switch");
	return !has_switches && td_accept_on_switch_clock(tracker, type, binding);
}

static const struct td_subscription subscriptions[] = {
	{ "sched",
	  "sched_switch",
	  { "next_pid", "next_comm", "next_prio", "prev_pid", "prev_comm", "prev_prio", "prev_state" },
	  on_switch,
	  .accept = accept_switch },
	{ 0 },
};

const struct td_tracker_class td_scheduling_tracker = {
	.size = sizeof(struct td_scheduling),
	.thread_size = sizeof(struct td_timeline),
	.cpu_size = sizeof(struct td_sched_cpu),
	.subscriptions = subscriptions,
	.start = start,
	.find_current = td_cpus_find_current,
	.thread_end = thread_end,
	.finish = finish,
	.amend = amend,
	.free = free_scheduling,
};
