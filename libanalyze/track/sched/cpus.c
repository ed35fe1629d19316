#include "track/sched/cpus.h"

#include "track/core/core.h"
#include "track/sched/rows.h"

static enum td_quality slice_quality(const struct td_scheduling *self, unsigned number,
				     const struct td_move *end)
{
	const struct td_sched_cpu *cpu = td_cpu_slot(&self->base, number);
	enum td_sight sight = td_sight_of(&self->timelines, cpu->running);
	if (td_lost_on_cpu(&self->base, self->timelines.buffer, number, cpu->since,
			   end ? end->ts : TD_UNKNOWN))
		return TD_CUT;
	if (end ? end->assumed : sight != TD_SIGHT_FULL)
		return td_assumed_quality(sight);
	return sight != TD_SIGHT_FULL || (end && end->ts < cpu->since) ? TD_INFERRED : TD_EXACT;
}

struct td_error *td_cpus_end_slice(struct td_scheduling *self, unsigned number, const struct td_move *end)
{
	struct td_sched_cpu *cpu = td_cpu_slot(&self->base, number);
	if (!cpu->in_slice) {
		cpu->running = NULL;
		return NULL;
	}
	enum td_quality quality = slice_quality(self, number, end);
	const struct td_thread *thread = td_take(cpu->running);
	int64_t ts = cpu->since;
	int64_t end_ts = end ? td_max(end->ts, ts) : TD_UNKNOWN;
	cpu->in_slice = false;
	cpu->since = td_max(ts, end_ts);
	cpu->slices++;
	if (!td_keeps(&self->base, number, ts, end_ts))
		return NULL;
	struct td_posted_slice *row = TD_NEED(td_outbox_post(self->slices));
	*row = (struct td_posted_slice){
		.is = { ts, end_ts, cpu->slices, number, thread->utid, self->timelines.buffer, quality },
		.priority = cpu->priority,
		.end_state = end && !end->assumed ? end->state : (struct td_task_state){ 0 },
	};
	return NULL;
}

/* The CPU's stream lacks a switch of @thread since the last one that it has. */
static void note_missing_switch(struct td_scheduling *self, unsigned number, struct td_thread *thread)
{
	struct td_timelines *all = &self->timelines;
	const struct td_sched_cpu *cpu = td_cpu_slot(&self->base, number);
	int64_t now = self->base.tracking->now;
	const struct td_task_log *tasks = self->base.info->tasks;
	if ((td_is_by_perf(self->base.info) && cpu->switch_ts == TD_UNKNOWN) ||
	    (tasks && now > tasks->last_ts[number]))
		return; // perf turns the CPUs on and off one after another
	if (self->scope == TD_SCOPE_MACHINE &&
	    !td_lost_on_cpu(&self->base, all->buffer, number, cpu->switch_ts, now))
		td_pid_filter_note_hole(&all->filter, thread, &td_timeline_of(all, thread)->visibility, now);
}

struct td_error *td_cpus_assume_left(struct td_scheduling *self, unsigned number)
{
	struct td_sched_cpu *cpu = td_cpu_slot(&self->base, number);
	struct td_thread *thread = cpu->running;
	struct td_move move = {
		.ts = self->base.tracking->now,
		.cpu = number,
		.assumed = true,
		.priority = cpu->priority,
		.state.letter = thread->pid ? 'S' : 'R',
	};
	note_missing_switch(self, number, thread);
	TD_TRY(td_cpus_end_slice(self, number, &move));
	return td_timeline_leave(&self->timelines, thread, &move);
}

struct td_error *td_cpus_arrive(struct td_scheduling *self, struct td_thread *thread,
				const struct td_move *move)
{
	struct td_timeline *timeline = td_timeline_of(&self->timelines, thread);
	if (timeline->phase == TD_PHASE_ON_CPU)
		TD_TRY(td_cpus_assume_left(self, timeline->cpu));
	TD_TRY(td_timeline_arrive(&self->timelines, thread, move));
	struct td_sched_cpu *cpu = td_cpu_slot(&self->base, move->cpu);
	cpu->running = thread;
	cpu->in_slice = !move->assumed;
	cpu->since = td_max(cpu->since, move->ts);
	if (!move->assumed)
		cpu->switch_ts = move->ts;
	cpu->priority = move->priority;
	return NULL;
}

struct td_error *td_cpus_reconcile(struct td_scheduling *self, unsigned number, struct td_thread *thread)
{
	const struct td_sched_cpu *cpu = td_cpu_slot(&self->base, number);
	const struct td_timeline *timeline = td_timeline_of(&self->timelines, thread);
	if (td_likely(cpu->running == thread))
		return NULL;
	if (cpu->running || timeline->phase == TD_PHASE_OFF_CPU)
		note_missing_switch(self, number, thread);
	if (cpu->running)
		TD_TRY(td_cpus_assume_left(self, number));
	// A thread's states begin with its first switch, or its birth.
	bool was_born = timeline->wake.seen && timeline->wake.is_new;
	if (!self->switches || (timeline->phase == TD_PHASE_UNKNOWN && !was_born))
		return NULL;
	struct td_move move = {
		.ts = self->base.tracking->now, .cpu = number, .assumed = true, .priority = TD_UNKNOWN
	};
	return td_cpus_arrive(self, thread, &move);
}

/* A thread that calls exec waits for its process's leader to exit, and then swaps pids with it. */
static bool may_swap_pids(const struct td_life *caller, const struct td_life *leader)
{
	int32_t tgid = leader->thread.pid;
	return caller != leader && caller->thread.pid && !caller->exiting && !caller->buried &&
	       (leader->exiting || leader->dead) && leader->key == tgid &&
	       (!caller->thread.tgid || caller->thread.tgid == tgid) &&
	       (!leader->thread.tgid || leader->thread.tgid == tgid);
}

/* @record has another pid than @running, which is on its CPU. An exec may be why. */
static struct td_error *follow_exec(struct td_scheduling *self, const struct td_record *record,
				    struct td_life *running)
{
	const struct td_sched_cpu *cpu = td_cpu_slot(&self->base, record->cpu);
	struct td_life *named = td_life_of(td_thread_find(&self->base, record->pid));
	if (!named || running->key == TD_UNKNOWN)
		return NULL;
	if (running->thread.pid &&
	    td_field_number(td_type_field(record->type, "old_pid"), record, 0) == running->key &&
	    !strcmp(record->type->name, "sched_process_exec"))
		return td_threads_take_pid(self->base.tracking, running, named);
	if (self->timelines.filter.holes ||
	    td_lost_on_cpu(&self->base, self->timelines.buffer, record->cpu, cpu->switch_ts, record->ts))
		return NULL;
	if (may_swap_pids(running, named))
		return td_threads_take_pid(self->base.tracking, running, named);
	if (may_swap_pids(named, running) &&
	    td_timeline_of(&self->timelines, &named->thread)->phase == TD_PHASE_ON_CPU)
		return td_threads_take_pid(self->base.tracking, named, running);
	return NULL;
}

struct td_error *td_cpus_find_current(struct td_tracker *scheduling, const struct td_record *record,
				      struct td_thread **thread)
{
	struct td_scheduling *self = td_scheduling_of(scheduling);
	const struct td_sched_cpu *cpu = td_cpu_slot(scheduling, record->cpu);
	struct td_life *life = td_life_of(cpu->running);
	if (life && life->key != record->pid)
		TD_TRY(follow_exec(self, record, life));
	if (!life || life->key != record->pid)
		TD_TRY(td_threads_get(scheduling->tracking, record->pid, record->cpu, &life));
	*thread = &life->thread;
	// Only within one stream is the order of events certain.
	if (record->buffer != self->timelines.buffer || self->scope == TD_SCOPE_TASKS)
		return NULL;
	struct td_timeline *timeline = td_timeline_of(&self->timelines, *thread);
	if (timeline->phase == TD_PHASE_UNKNOWN)
		timeline->cpu = record->cpu;
	td_pid_filter_note_event(&timeline->visibility, record);
	return td_cpus_reconcile(self, record->cpu, *thread);
}
