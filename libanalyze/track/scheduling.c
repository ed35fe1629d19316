/* Switches and wakeups: who is on each CPU, its sched_slice rows, and the moves that drive each timeline. */
#include "store/sql.h"
#include "track/core.h"
#include "track/timeline.h"

enum field {
	PID,
	COMM,
	PRIORITY,
	TARGET_CPU,
	PREV_PID = 3,
	PREV_COMM,
	PREV_PRIORITY,
	PREV_STATE,
};

enum {
	// No CPU stays idle this long with a thread queued on it.
	IDLE_WAKE_NS = 20000000,
};

static const struct td_anomaly missing_switch = {
	"missing_switch",
	"Threads that came onto a CPU or left it with no sched_switch, and no loss to explain it"
};

struct cpu {
	struct td_thread *running; // NULL if unknown
	bool in_slice; // a switch put it there
	int64_t since, priority;
	int64_t slices;
};

struct scheduling {
	struct td_tracker base;
	struct td_timelines timelines;
	struct td_tracker *timers;
	struct td_sink *slice_sink;
	int64_t switches;
};

static struct scheduling *scheduling_of(struct td_tracker *tracker)
{
	return (struct scheduling *)tracker;
}

bool td_scheduling_has_switches(const struct td_tracker *scheduling)
{
	return ((const struct scheduling *)scheduling)->switches;
}

/* @end is NULL if the trace ends first. */
static struct td_error *end_slice(struct scheduling *self, unsigned number, const struct td_move *end)
{
	struct td_timelines *all = &self->timelines;
	struct cpu *cpu = td_cpu_slot(&self->base, number);
	struct td_thread *thread = td_take(cpu->running);
	if (!cpu->in_slice)
		return NULL;
	cpu->in_slice = false;
	cpu->slices++;
	int64_t ts = cpu->since;
	int64_t end_ts = end ? td_max(end->ts, ts) : TD_UNKNOWN;
	cpu->since = td_max(ts, end_ts);
	if (!td_keeps(&self->base, number, ts, end_ts))
		return NULL;

	const struct td_timeline *timeline = td_timeline_of(all, thread);
	enum td_quality quality = TD_EXACT;
	if (td_lost_on_cpu(&self->base, all->buffer, number, ts, end_ts))
		quality = TD_CUT;
	else if (end ? end->assumed : td_timeline_is_filtered_out(all, timeline))
		quality = td_assumed_quality(all, timeline);
	else if ((end && end->ts < ts) || td_timeline_is_filtered_out(all, timeline))
		quality = TD_INFERRED;
	return td_sink_append(self->slice_sink,
			      TD_ROW(td_integer(number), td_integer(ts), td_integer(cpu->slices),
				     td_duration_value(ts, end_ts), td_integer(thread->utid),
				     end && !end->assumed ? td_state_value(&end->state) : td_null(),
				     td_integer_if_known(cpu->priority), td_quality_value(quality),
				     td_integer(all->buffer)));
}

/* By default trace-cmd leaves out the switches between its own threads, which hides nothing else. */
static bool is_recorder(const struct td_thread *thread)
{
	return thread->comm && !strcmp(thread->comm->text, "trace-cmd");
}

/* A switch of @thread is missing, some time after @since. */
static void note_missing_switch(struct scheduling *self, struct td_thread *thread, int64_t since)
{
	struct td_timelines *all = &self->timelines;
	int64_t now = self->base.tracking->now;
	if (td_lost_anywhere(&self->base, all->buffer, since, now))
		return;
	struct td_timeline *timeline = td_timeline_of(all, thread);
	timeline->elusive = !timeline->followed;
	if (all->hole_ts == now || is_recorder(thread))
		return;
	td_stats_add(self->base.options->stats, &missing_switch, 1);
	all->hole_ts = now;
	all->filter_holes += timeline->elusive;
}

/* The thread that was thought to be on the CPU left it unseen; presumably to sleep. */
static struct td_error *assume_left(struct scheduling *self, unsigned number)
{
	struct cpu *cpu = td_cpu_slot(&self->base, number);
	struct td_thread *thread = cpu->running;
	struct td_move move = {
		.ts = self->base.tracking->now,
		.cpu = number,
		.assumed = true,
		.priority = cpu->priority,
		.state.letter = thread->pid ? 'S' : 'R',
	};
	note_missing_switch(self, thread, td_timeline_of(&self->timelines, thread)->since);
	TD_TRY(end_slice(self, number, &move));
	return td_timeline_leave(&self->timelines, thread, &move);
}

static struct td_error *arrive(struct scheduling *self, struct td_thread *thread, const struct td_move *move)
{
	struct td_timeline *timeline = td_timeline_of(&self->timelines, thread);
	if (timeline->phase == TD_PHASE_ON_CPU)
		TD_TRY(assume_left(self, timeline->cpu));
	TD_TRY(td_timeline_arrive(&self->timelines, thread, move));
	struct cpu *cpu = td_cpu_slot(&self->base, move->cpu);
	cpu->running = thread;
	cpu->in_slice = !move->assumed;
	cpu->since = cpu->slices ? td_max(cpu->since, move->ts) : move->ts;
	cpu->priority = move->priority;
	return NULL;
}

/* An event shows that @thread is on the CPU, whatever the switches said. */
static struct td_error *reconcile(struct scheduling *self, unsigned number, struct td_thread *thread)
{
	const struct cpu *cpu = td_cpu_slot(&self->base, number);
	const struct td_timeline *timeline = td_timeline_of(&self->timelines, thread);
	if (td_likely(cpu->running == thread))
		return NULL;
	if (timeline->phase == TD_PHASE_OFF_CPU)
		note_missing_switch(self, thread, timeline->since);
	else if (cpu->running)
		note_missing_switch(self, thread, cpu->since);
	if (cpu->running)
		TD_TRY(assume_left(self, number));
	// A thread's states begin with its first switch, or its birth.
	bool was_born = timeline->wake.seen && timeline->wake.is_new;
	if (!self->switches || (timeline->phase == TD_PHASE_UNKNOWN && !was_born))
		return NULL;
	struct td_move move = {
		.ts = self->base.tracking->now, .cpu = number, .assumed = true, .priority = TD_UNKNOWN
	};
	return arrive(self, thread, &move);
}

/* A thread that calls exec waits for its process's leader to exit, and then goes on under that pid. */
static bool took_leaders_pid(const struct td_thread *running, const struct td_life *leader, int32_t pid)
{
	return running && running->pid && running != &leader->thread && (leader->exiting || leader->dead) &&
	       leader->thread.pid == pid && (!running->tgid || running->tgid == pid) &&
	       (!leader->thread.tgid || leader->thread.tgid == pid);
}

struct td_error *td_scheduling_find_current(struct td_tracker *scheduling, const struct td_record *record,
					    struct td_life **life)
{
	struct scheduling *self = scheduling_of(scheduling);
	const struct cpu *cpu = td_cpu_slot(scheduling, record->cpu);
	*life = td_life_of(cpu->running);
	if (td_likely(*life && (*life)->key == record->pid))
		return NULL;

	struct td_life *named = td_life_of(td_thread_find(scheduling, record->pid));
	if (*life && named && (*life)->key != TD_UNKNOWN &&
	    took_leaders_pid(cpu->running, named, record->pid) && !self->timelines.filter_holes &&
	    !td_lost_on_cpu(scheduling, self->timelines.buffer, record->cpu, cpu->since, record->ts))
		return td_threads_take_pid(scheduling->tracking, *life, named);

	TD_TRY(td_threads_get(scheduling->tracking, record->pid, record->cpu, life));
	// Only within one stream is the order of events certain.
	return record->buffer == self->timelines.buffer ? reconcile(self, record->cpu, &(*life)->thread)
							: NULL;
}

/* A recorded switch has a followed thread on one side at least, and a pid filter never follows the idle one.
 */
static void note_partners(struct scheduling *self, struct td_thread *thread, struct td_thread *partner)
{
	struct td_timeline *timeline = td_timeline_of(&self->timelines, thread);
	if (!timeline->followed && thread->pid && !timeline->elusive)
		timeline->followed = !partner->pid || td_timeline_of(&self->timelines, partner)->elusive;
}

static struct td_error *switch_out(struct scheduling *self, const struct td_visit *visit,
				   struct td_life *prev)
{
	struct td_tracking *tracking = self->base.tracking;
	const struct td_record *record = &visit->event->record;
	struct td_bytes comm = td_visit_string(visit, PREV_COMM);
	TD_TRY(td_name_seen(tracking, prev, comm));
	struct td_move move = {
		.ts = record->ts,
		.cpu = record->cpu,
		.priority = td_visit_number(visit, PREV_PRIORITY, TD_UNKNOWN),
		.state = td_task_state_decode(&tracking->survey.states,
					      (uint64_t)td_visit_number(visit, PREV_STATE, 0), comm),
	};
	if (!prev->thread.pid && move.state.letter != 'R')
		move.state = (struct td_task_state){ .letter = 'R' };
	TD_TRY(end_slice(self, record->cpu, &move));
	TD_TRY(td_timeline_leave(&self->timelines, &prev->thread, &move));
	if (!td_task_state_is_dead(move.state))
		return NULL;
	// Only a process's leader stays behind as a zombie.
	if (move.state.letter == 'Z' && !prev->thread.tgid && prev->group_utid == prev->thread.utid)
		prev->thread.tgid = prev->thread.pid;
	prev->dead = true;
	prev->thread.end_ts = td_timeline_of(&self->timelines, &prev->thread)->since;
	td_threads_bury(tracking, prev);
	return NULL;
}

static struct td_error *on_switch(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct scheduling *self = scheduling_of(tracker);
	struct td_tracking *tracking = tracker->tracking;
	const struct td_record *record = &visit->event->record;
	int64_t next_pid = td_visit_number(visit, PID, TD_UNKNOWN);
	int32_t prev_pid = (int32_t)td_visit_number(visit, PREV_PID, record->pid);
	if (next_pid == TD_UNKNOWN)
		return NULL;
	self->switches++;

	struct td_life *prev = td_life_of(visit->thread);
	if (td_unlikely(prev->key != prev_pid || prev->dead))
		TD_TRY(td_threads_get(tracking, prev_pid, record->cpu, &prev));
	TD_TRY(reconcile(self, record->cpu, &prev->thread));
	TD_TRY(switch_out(self, visit, prev));
	if (prev_pid == record->pid)
		td_life_stamp(prev, visit->event);

	struct td_life *next;
	TD_TRY(td_threads_get(tracking, (int32_t)next_pid, record->cpu, &next));
	TD_TRY(td_name_seen(tracking, next, td_visit_string(visit, COMM)));
	note_partners(self, &prev->thread, &next->thread);
	note_partners(self, &next->thread, &prev->thread);
	struct td_move move = { record->ts, record->cpu,
				.priority = td_visit_number(visit, PRIORITY, TD_UNKNOWN) };
	TD_TRY(arrive(self, &next->thread, &move));
	TD_TRY_HOOK(tracking, switched, &(struct td_switch){ record, &prev->thread, &next->thread });
	return NULL;
}

static struct td_wake describe_wake(const struct scheduling *self, const struct td_visit *visit,
				    const struct td_thread *woken)
{
	const struct td_record *record = &visit->event->record;
	enum td_wake_event event = (enum td_wake_event)visit->binding->tag;
	enum td_context context = td_record_context(record);
	return (struct td_wake){
		.seen = true,
		.is_new = event == TD_SCHED_WAKEUP_NEW,
		.context = context,
		// An idle CPU finishes the wakeups that others queued on it.
		.waker_utid = context == TD_CONTEXT_TASK && visit->thread->pid ? visit->thread->utid : 0,
		.waker_cpu = record->cpu,
		.expiry_ts = td_wake_timer_due(self->timers, visit, woken),
		.waking_ts = event == TD_SCHED_WAKING ? record->ts : TD_UNKNOWN,
		.wakeup_ts = event == TD_SCHED_WAKING ? TD_UNKNOWN : record->ts,
	};
}

static void note_wanted_cpu(struct scheduling *self, const struct td_visit *visit, struct td_thread *thread)
{
	int64_t cpu = td_visit_number(visit, TARGET_CPU, -1);
	td_timeline_of(&self->timelines, thread)->wanted_cpu =
		cpu >= 0 && cpu < self->base.info->cpu_count ? cpu : TD_UNKNOWN;
}

static struct td_error *on_wake(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct scheduling *self = scheduling_of(tracker);
	struct td_timelines *all = &self->timelines;
	const struct td_record *record = &visit->event->record;
	enum td_wake_event event = (enum td_wake_event)visit->binding->tag;
	int32_t pid = (int32_t)td_visit_number(visit, PID, 0);
	all->has_wakes[event] = true;
	all->wake_buffers[event] = record->buffer;
	if (!pid)
		return NULL;

	struct td_life *life;
	if (event == TD_SCHED_WAKEUP_NEW && pid != record->pid) {
		TD_TRY(td_threads_announce(tracker->tracking, pid, TD_BIRTH_WAKEUP, &life));
		life->parent_utid = life->parent_utid ? life->parent_utid : visit->thread->utid;
	} else {
		TD_TRY(td_threads_get(tracker->tracking, pid, record->cpu, &life));
	}
	// The waker may read the name while a running thread changes it; the next switch tells for sure.
	struct td_timeline *timeline = td_timeline_of(all, &life->thread);
	if (life->name.guessed || timeline->phase != TD_PHASE_ON_CPU) {
		TD_TRY(td_name_seen(tracker->tracking, life, td_visit_string(visit, COMM)));
		td_life_stamp(td_life_of(visit->thread), visit->event);
	}

	struct td_wake wake = describe_wake(self, visit, &life->thread);
	td_timeline_wake(all, &life->thread, &wake);
	timeline->priority = td_visit_number(visit, PRIORITY, TD_UNKNOWN);
	note_wanted_cpu(self, visit, &life->thread);
	return NULL;
}

static struct td_error *on_migrate(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_thread *thread = td_thread_find(tracker, (int32_t)td_visit_number(visit, PID, 0));
	if (thread)
		note_wanted_cpu(scheduling_of(tracker), visit, thread);
	return NULL;
}

/* A filter can hide all of a thread's switches and leave no other mark than a CPU that seems to ignore it. */
static bool is_ignored(const struct scheduling *self, const struct td_timeline *timeline)
{
	if (timeline->followed || !timeline->wake.seen || timeline->wanted_cpu == TD_UNKNOWN)
		return false;
	const struct td_tracking *tracking = self->base.tracking;
	const struct cpu *cpu = td_cpu_slot(&self->base, (unsigned)timeline->wanted_cpu);
	const struct td_thread *running =
		cpu->running ? cpu->running : &tracking->threads.latest[timeline->wanted_cpu]->thread;
	int64_t woken = td_max(timeline->wake.waking_ts, timeline->wake.wakeup_ts);
	return !running->pid && tracking->now > woken &&
	       (uint64_t)tracking->now - (uint64_t)woken > IDLE_WAKE_NS;
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	struct scheduling *self = scheduling_of(tracker);
	const struct td_timeline *timeline = td_timeline_of(&self->timelines, thread);
	if (!self->switches)
		return NULL;
	if (timeline->phase == TD_PHASE_ON_CPU && td_life_of(thread)->buried)
		TD_TRY(assume_left(self, timeline->cpu));
	else if (timeline->phase == TD_PHASE_ON_CPU)
		TD_TRY(end_slice(self, timeline->cpu, NULL));
	return td_timeline_end(&self->timelines, thread, is_ignored(self, timeline));
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct scheduling *self = scheduling_of(tracker);
	struct td_timelines *all = &self->timelines;
	self->timers = td_tracker_find(tracker, &td_wake_timer_tracker);
	*all = (struct td_timelines){ .tracker = tracker,
				      .buffer = td_switch_buffer(tracker),
				      .hole_ts = TD_UNKNOWN };
	for (size_t event = 0; event < TD_WAKE_EVENTS; event++)
		all->wake_buffers[event] = all->buffer;
	TD_TRY(td_loader_sink(tracker->options->loader, "sched_slice", &self->slice_sink));
	TD_TRY(td_loader_sink(tracker->options->loader, "thread_state", &all->state_sink));
	return td_loader_sink(tracker->options->loader, "sched_wait", &all->wait_sink);
}

static struct td_error *amend(struct td_tracker *tracker, sqlite3 *sqlite)
{
	const struct scheduling *self = scheduling_of(tracker);
	const struct td_timelines *all = &self->timelines;
	if (!self->switches)
		return NULL;
	const char *start_event = all->has_wakes[TD_SCHED_WAKEUP] ? "sched_wakeup" : NULL;
	return td_sql_exec(
		sqlite,
		"INSERT OR REPLACE INTO meta VALUES ('sched_buffer_id', %u), ('sched_wait_start', %Q), "
		"('sched_filtered', %d)",
		all->buffer, all->has_wakes[TD_SCHED_WAKING] ? "sched_waking" : start_event,
		all->filter_holes > 0);
}

static const struct td_subscription subscriptions[] = {
	TD_TIMED("sched", "sched_switch", on_switch, 0, "next_pid", "next_comm", "next_prio", "prev_pid",
		 "prev_comm", "prev_prio", "prev_state"),
	TD_TIMED("sched", "sched_waking", on_wake, TD_SCHED_WAKING, "pid", "comm", "prio", "target_cpu"),
	TD_TIMED("sched", "sched_wakeup", on_wake, TD_SCHED_WAKEUP, "pid", "comm", "prio", "target_cpu"),
	TD_TIMED("sched", "sched_wakeup_new", on_wake, TD_SCHED_WAKEUP_NEW, "pid", "comm", "prio",
		 "target_cpu"),
	TD_TIMED("sched", "sched_migrate_task", on_migrate, 0, "pid", "comm", "prio", "dest_cpu"),
	{ 0 },
};

const struct td_tracker_class td_scheduling_tracker = {
	.size = sizeof(struct scheduling),
	.thread_size = sizeof(struct td_timeline),
	.cpu_size = sizeof(struct cpu),
	.subscriptions = subscriptions,
	.start = start,
	.thread_end = thread_end,
	.amend = amend,
};
