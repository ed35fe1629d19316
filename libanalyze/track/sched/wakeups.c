/* The events that make a thread runnable or move it to another queue, as input to its timeline. */
#include "base/times.h"
#include "track/core/core.h"
#include "track/sched/scheduling.h"
#include "track/sched/stops.h"
#include "track/sched/wake_timers.h"
#include "track/span/labels.h"
#include "track/span/open.h"

enum field {
	PID,
	TARGET_CPU,
	COMM,
	PRIORITY,
	SUCCESS,
	CALLER = 1,
};

enum {
	// How long a thread's last steps may take, once it reports itself dead.
	LAST_STEPS_NS = 100000000,
};

struct wakeups {
	struct td_tracker base;
	struct td_timelines *timelines;
	struct td_tracker *timers, *interrupts;
	td_label_cache callers;
};

static struct td_error *start(struct td_tracker *tracker)
{
	struct wakeups *self = (struct wakeups *)tracker;
	self->timelines = td_scheduling_timelines(tracker);
	self->timers = td_tracker_find(tracker, &td_wake_timer_tracker);
	self->interrupts = td_tracker_find(tracker, &td_interrupt_tracker);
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

static struct td_wake describe_wake(const struct wakeups *self, const struct td_visit *visit)
{
	const struct td_record *record = &visit->event->record;
	enum td_wake_event event = (enum td_wake_event)visit->binding->tag;
	enum td_context context = td_visit_context(self->interrupts, visit);
	if (!record->type->flags && context <= TD_CONTEXT_TASK &&
	    td_wake_timers_in_handler(self->timers, visit))
		context = TD_CONTEXT_IRQ;
	return (struct td_wake){
		.seen = true,
		.is_new = event == TD_SCHED_WAKEUP_NEW,
		.context = context,
		// An idle CPU only finishes the wakeups that others queued on it.
		.waker_utid = context == TD_CONTEXT_TASK && visit->thread->pid ? visit->thread->utid : 0,
		.waker_cpu = record->cpu,
		.waking_ts = event == TD_SCHED_WAKING || event == TD_OTHER_WAKE ? record->ts : TD_UNKNOWN,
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
	if (visit->binding->tag == TD_OTHER_WAKE)
		all->other_wake_event = visit->event->record.type->name;
	// Before Linux 4.3, there is an event for a thread that needed no waking too.
	if (!pid || !td_visit_number(visit, SUCCESS, 1))
		return NULL;

	struct td_life *life;
	TD_TRY(find_woken(self, visit, pid, &life));
	struct td_timeline *timeline = td_timeline_of(all, &life->thread);
	// The waker may read the name while a running thread changes it; the next switch tells for sure.
	if (life->name.guessed || timeline->phase != TD_PHASE_ON_CPU) {
		TD_TRY(td_name_seen(tracker->tracking, life, td_visit_string(visit, COMM)));
		td_life_stamp(td_life_of(visit->thread), visit->event);
	}

	struct td_wake wake = describe_wake(self, visit);
	TD_TRY(td_wake_timers_note_wake(self->timers, visit, &life->thread, &wake.expiry_ts));
	if (wake.waker_utid)
		td_stops_note_wake(all->stops, visit, &life->thread);
	td_timeline_wake(all, &life->thread, &wake);
	if (visit->binding->fields[PRIORITY] || timeline->phase == TD_PHASE_UNKNOWN)
		timeline->priority = td_visit_number(visit, PRIORITY, TD_UNKNOWN);
	timeline->wanted_cpu = target_cpu(tracker, visit);
	return NULL;
}

static struct td_error *on_migrate(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_thread *thread = td_thread_find(tracker, (int32_t)td_visit_number(visit, PID, 0));
	return thread ? td_timeline_migrate(((struct wakeups *)tracker)->timelines, thread,
					    &visit->event->record, target_cpu(tracker, visit))
		      : NULL;
}

/* Android names the function in which a thread blocks: as it is woken, or in newer kernels as it leaves. */
static struct td_error *on_blocked_reason(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct wakeups *self = (struct wakeups *)tracker;
	struct td_thread *thread = td_thread_find(tracker, (int32_t)td_visit_number(visit, PID, 0));
	const struct td_string *caller;
	TD_TRY(td_label_of_function(tracker, &self->callers, visit, CALLER, &caller));
	if (!thread || !caller || !strcmp(caller->text, "0x0"))
		return NULL;
	TD_TRY(td_label_from_bytes(tracker, caller->text, strcspn(caller->text, "+"), &caller));
	struct td_timeline *timeline = td_timeline_of(self->timelines, thread);
	if (timeline->phase != TD_PHASE_OFF_CPU && thread == visit->thread)
		timeline->blocked_function = caller->text;
	else if (!thread->left_at.blocked_function)
		thread->left_at.blocked_function = caller->text;
	return NULL;
}

static void free_wakeups(struct td_tracker *tracker)
{
	td_map_free(&((struct wakeups *)tracker)->callers);
}

/* The wakeup tracer's own record serves only if no event tells the same. */
static bool accept_tracer_wake(struct td_tracker *tracker, const struct td_event_type *type,
			       struct td_binding *binding)
{
	const bool *has_wakes = ((struct wakeups *)tracker)->timelines->has_wakes;
	return !has_wakes[TD_SCHED_WAKING] && !has_wakes[TD_SCHED_WAKEUP] &&
	       td_accept_on_switch_clock(tracker, type, binding);
}

static const struct td_subscription subscriptions[] = {
	TD_TIMED("sched", "sched_waking", on_wake, TD_SCHED_WAKING, "pid", "target_cpu", "comm", "prio"),
	TD_TIMED("sched", "sched_wakeup", on_wake, TD_SCHED_WAKEUP, "pid", "target_cpu", "comm", "prio",
		 "success"),
	TD_TIMED("sched", "sched_wakeup_new", on_wake, TD_SCHED_WAKEUP_NEW, "pid", "target_cpu", "comm",
		 "prio"),
	TD_TIMED("sched", "sched_migrate_task", on_migrate, 0, "pid", "dest_cpu"),
	TD_TIMED(NULL, "sched_blocked_reason", on_blocked_reason, 0, "pid", "caller"),
	TD_TIMED(NULL, "cobalt_thread_resume", on_wake, TD_OTHER_WAKE, "pid", NULL, "name"),
	TD_TIMED(NULL, "evl_wakeup_thread", on_wake, TD_OTHER_WAKE, "pid", NULL, "name"),
	{ "ftrace",
	  "wakeup",
	  { "next_pid", "next_cpu", NULL, "next_prio" },
	  on_wake,
	  TD_OTHER_WAKE,
	  .accept = accept_tracer_wake },
	{ 0 },
};

const struct td_tracker_class td_wakeup_tracker = {
	.size = sizeof(struct wakeups),
	.subscriptions = subscriptions,
	.start = start,
	.free = free_wakeups,
};
