/* The events that make a thread runnable or move it to another queue, as input to its timeline. */
#include "base/times.h"
#include "track/core/core.h"
#include "track/sched/scheduling.h"

enum field {
	PID,
	TARGET_CPU,
	COMM,
	PRIORITY,
};

enum {
	// How long a thread's last steps may take, once it reports itself dead.
	LAST_STEPS_NS = 100000000,
};

struct wakeups {
	struct td_tracker base;
	struct td_timelines *timelines;
	const struct td_tracker *timers;
};

static struct td_error *start(struct td_tracker *tracker)
{
	struct wakeups *self = (struct wakeups *)tracker;
	self->timelines = td_scheduling_timelines(tracker);
	self->timers = td_tracker_find(tracker, &td_wake_timer_tracker);
	return NULL;
}

/* A dying thread that blocks on a lock, as happens on real-time kernels, is already reported as X or Z. */
static void revive_if_dying(const struct wakeups *self, const struct td_visit *visit, int32_t pid)
{
	struct td_life *life = td_life_of(td_thread_find(&self->base, pid));
	int64_t ts = visit->event->record.ts;
	if (life && life->dead && td_name_is(life, td_visit_string(visit, COMM)) &&
	    td_time_sub(ts, life->thread.end_ts) < LAST_STEPS_NS &&
	    !td_lost_anywhere(&self->base, self->timelines->buffer, life->thread.end_ts, ts))
		life->dead = false;
}

static struct td_error *find_woken(const struct wakeups *self, const struct td_visit *visit, int32_t pid,
				   struct td_life **life)
{
	struct td_tracking *tracking = self->base.tracking;
	const struct td_record *record = &visit->event->record;
	if (visit->binding->tag != TD_SCHED_WAKEUP_NEW || pid == record->pid) {
		revive_if_dying(self, visit, pid);
		return td_threads_get(tracking, pid, record->cpu, life);
	}
	TD_TRY(td_threads_announce(tracking, pid, TD_BIRTH_WAKEUP, life));
	if (!(*life)->parent_utid)
		(*life)->parent_utid = visit->thread->utid;
	return NULL;
}

static struct td_wake describe_wake(const struct wakeups *self, const struct td_visit *visit,
				    const struct td_thread *woken)
{
	const struct td_record *record = &visit->event->record;
	enum td_wake_event event = (enum td_wake_event)visit->binding->tag;
	enum td_context context = td_record_context(record);
	return (struct td_wake){
		.seen = true,
		.is_new = event == TD_SCHED_WAKEUP_NEW,
		.context = context,
		// An idle CPU only finishes the wakeups that others queued on it.
		.waker_utid = context == TD_CONTEXT_TASK && visit->thread->pid ? visit->thread->utid : 0,
		.waker_cpu = record->cpu,
		.expiry_ts = td_wake_timer_due(self->timers, visit, woken),
		.waking_ts = event == TD_SCHED_WAKING ? record->ts : TD_UNKNOWN,
		.wakeup_ts = event == TD_SCHED_WAKING ? TD_UNKNOWN : record->ts,
	};
}

static int64_t target_cpu(const struct td_tracker *tracker, const struct td_visit *visit)
{
	int64_t cpu = td_visit_number(visit, TARGET_CPU, -1);
	return cpu >= 0 && cpu < tracker->info->cpu_count ? cpu : TD_UNKNOWN;
}

static struct td_error *on_wake(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct wakeups *self = (struct wakeups *)tracker;
	struct td_timelines *all = self->timelines;
	all->has_wakes[visit->binding->tag] = true;
	all->wake_buffers[visit->binding->tag] = visit->event->record.buffer;
	int32_t pid = (int32_t)td_visit_number(visit, PID, 0);
	if (!pid)
		return NULL;

	struct td_life *life;
	TD_TRY(find_woken(self, visit, pid, &life));
	struct td_timeline *timeline = td_timeline_of(all, &life->thread);
	// The waker may read the name while a running thread changes it; the next switch tells for sure.
	if (life->name.guessed || timeline->phase != TD_PHASE_ON_CPU) {
		TD_TRY(td_name_seen(tracker->tracking, life, td_visit_string(visit, COMM)));
		td_life_stamp(td_life_of(visit->thread), visit->event);
	}

	struct td_wake wake = describe_wake(self, visit, &life->thread);
	td_timeline_wake(all, &life->thread, &wake);
	timeline->priority = td_visit_number(visit, PRIORITY, TD_UNKNOWN);
	timeline->wanted_cpu = target_cpu(tracker, visit);
	return NULL;
}

static struct td_error *on_migrate(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_thread *thread = td_thread_find(tracker, (int32_t)td_visit_number(visit, PID, 0));
	if (thread)
		td_timeline_of(((struct wakeups *)tracker)->timelines, thread)->wanted_cpu =
			target_cpu(tracker, visit);
	return NULL;
}

static const struct td_subscription subscriptions[] = {
	TD_TIMED("sched", "sched_waking", on_wake, TD_SCHED_WAKING, "pid", "target_cpu", "comm", "prio"),
	TD_TIMED("sched", "sched_wakeup", on_wake, TD_SCHED_WAKEUP, "pid", "target_cpu", "comm", "prio"),
	TD_TIMED("sched", "sched_wakeup_new", on_wake, TD_SCHED_WAKEUP_NEW, "pid", "target_cpu", "comm",
		 "prio"),
	TD_TIMED("sched", "sched_migrate_task", on_migrate, 0, "pid", "dest_cpu"),
	{ 0 },
};

const struct td_tracker_class td_wakeup_tracker = {
	.size = sizeof(struct wakeups),
	.subscriptions = subscriptions,
	.start = start,
};
