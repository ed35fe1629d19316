#include "track/sched/timeline_rows.h"

#include "track/sched/rows.h"
#include "track/sched/runqueues.h"
#include "track/sched/stops.h"
#include "track/sched/timer_sleeps.h"

static const struct td_task_state running, runnable = { .letter = 'R' };
static const struct td_switch_stack no_stack;

/* A stretch of time in one state. */
struct stretch {
	int64_t ts, end; // the end may be TD_UNKNOWN
	int64_t cpu;
	enum td_quality quality;
};

static struct stretch stretch_of(const struct td_timelines *all, int64_t ts, int64_t end, int64_t cpu,
				 enum td_quality doubt)
{
	return (struct stretch){ ts, end, cpu, td_lost_between(all, ts, end) ? TD_CUT : doubt };
}

static struct td_posted_interval interval_of(const struct td_timelines *all, const struct td_thread *thread,
					     const struct stretch *stretch, int64_t id)
{
	return (struct td_posted_interval){ stretch->ts, stretch->end,	  id, stretch->cpu, thread->utid,
					    all->buffer, stretch->quality };
}

static struct td_error *append_state(struct td_timelines *all, const struct td_thread *thread,
				     const struct stretch *stretch, struct td_task_state state,
				     uint32_t waker_utid, const struct td_switch_stack *stack)
{
	int64_t id = all->next_id++;
	if (!td_keeps_time(all->tracker, stretch->ts, stretch->end))
		return NULL;
	struct td_posted_state *row = TD_NEED(td_outbox_post(all->states));
	*row = (struct td_posted_state){ interval_of(all, thread, stretch, id), *stack, waker_utid, state };
	return NULL;
}

/* @wake is NULL for a preemption. */
static struct td_error *append_wait(struct td_timelines *all, const struct td_thread *thread,
				    const struct stretch *wait, int64_t priority, const struct td_wake *wake)
{
	static const struct td_wake no_wake = { .expiry_ts = TD_UNKNOWN,
						.waking_ts = TD_UNKNOWN,
						.wakeup_ts = TD_UNKNOWN };
	int64_t id = all->next_id++;
	bool kept = wait->cpu == TD_UNKNOWN
			    ? td_keeps_time(all->tracker, wait->ts, wait->end)
			    : td_keeps(all->tracker, (unsigned)wait->cpu, wait->ts, wait->end);
	if (!kept || !thread->pid)
		return NULL;
	const char *kind = "preempt";
	if (wake)
		kind = wake->is_new ? "new" : "wakeup";
	else
		wake = &no_wake;
	struct td_posted_wait *row = TD_NEED(td_outbox_post(all->waits));
	*row = (struct td_posted_wait){
		.is = interval_of(all, thread, wait, id),
		.comm = thread->comm,
		.kind = kind,
		.priority = priority,
		.expiry_ts = wake->expiry_ts,
		.waking_ts = wake->waking_ts,
		.wakeup_ts = wake->wakeup_ts,
		.waker_cpu = wake->seen ? wake->waker_cpu : TD_UNKNOWN,
		.pid = thread->pid,
		.waker_utid = wake->waker_utid,
		.context = wake->context,
	};
	return NULL;
}

/* Switches that a filter has hidden since @ts may be this thread's. */
static enum td_quality filter_doubt(const struct td_timelines *all, struct td_thread *thread, int64_t ts)
{
	enum td_sight sight = td_sight_of(all, thread);
	if (sight == TD_SIGHT_FULL)
		return TD_EXACT;
	return all->filter.hole_ts > ts ? td_assumed_quality(sight) : TD_INFERRED;
}

__attribute__((flatten)) struct td_error *td_end_running(struct td_timelines *all, struct td_thread *thread,
							 int64_t end, enum td_quality doubt)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	doubt = td_max(doubt, td_max(filter_doubt(all, thread, timeline->since), timeline->doubt));
	struct stretch run = stretch_of(all, timeline->since, end, timeline->cpu, doubt);
	bool is_sure = !doubt && !td_lost_on_cpu(all->tracker, all->buffer, timeline->cpu, run.ts, end);
	TD_TRY(td_runqueue_add(all->runqueues, thread, run.ts, end, timeline->cpu,
			       is_sure ? TD_EXACT : TD_INFERRED));
	return append_state(all, thread, &run, running, 0, &no_stack);
}

/* Count @wait in the queue that the thread has been in since it last migrated. */
static struct td_error *count_in_queue(struct td_timelines *all, struct td_thread *thread,
				       struct stretch wait)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	int64_t cpu = timeline->is_queue_known && timeline->wanted_cpu != TD_UNKNOWN ? timeline->wanted_cpu
										     : wait.cpu;
	if (cpu == TD_UNKNOWN || (wait.quality == TD_CUT && wait.end == TD_UNKNOWN))
		return NULL;
	bool is_sure = wait.quality == TD_EXACT && cpu == wait.cpu;
	return td_runqueue_add(all->runqueues, thread, timeline->migrated_ts ?: wait.ts, wait.end,
			       (uint32_t)cpu, is_sure ? TD_EXACT : TD_INFERRED);
}

struct td_error *td_end_queueing(struct td_timelines *all, struct td_thread *thread, int64_t ts, int64_t end)
{
	return count_in_queue(all, thread,
			      stretch_of(all, ts, end, td_timeline_of(all, thread)->wanted_cpu, TD_EXACT));
}

/* How sure it is that the wait began with the wakeup that was seen. */
static enum td_quality wake_doubt(const struct td_timelines *all, const struct td_timeline *timeline)
{
	const struct td_wake *wake = &timeline->wake;
	if (wake->repeated)
		return TD_INFERRED;
	if (wake->is_new)
		return TD_EXACT;
	bool asleep = timeline->phase == TD_PHASE_OFF_CPU;
	bool lacks_waking = wake->waking_ts == TD_UNKNOWN;
	if (asleep ? timeline->doubt != TD_EXACT : wake->early)
		return TD_INFERRED;
	if (lacks_waking && all->has_wakes[TD_SCHED_WAKING])
		return TD_INFERRED;
	int64_t sure_since = lacks_waking ? timeline->ran_since : timeline->since;
	return td_lost_between(all, asleep ? sure_since : TD_UNKNOWN, td_wake_start(wake)) ? TD_INFERRED
											   : TD_EXACT;
}

/* Append the row of the state in which the thread left the CPU, if it was seen to. */
static struct td_error *end_sleep(struct td_timelines *all, struct td_thread *thread, int64_t end,
				  enum td_quality doubt, struct td_absence *absence)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	if (timeline->phase != TD_PHASE_OFF_CPU)
		return NULL;
	if (timeline->shown_as_runnable)
		doubt = td_max(doubt, TD_INFERRED);
	doubt = td_max(doubt, filter_doubt(all, thread, timeline->since));
	struct stretch sleep =
		stretch_of(all, timeline->since, end, timeline->cpu, td_max(doubt, timeline->doubt));
	absence->woken_ts = end;
	absence->quality = sleep.quality;
	return append_state(all, thread, &sleep, timeline->state, 0, &thread->left_at);
}

static int64_t awaited_cpu(const struct td_timeline *timeline, const struct td_move *end)
{
	return end->ts == TD_UNKNOWN ? timeline->wanted_cpu : end->cpu;
}

/* On a CPU that was not watched, the thread may have run long ago. */
static enum td_quality unwatched_doubt(const struct td_timelines *all, const struct td_timeline *timeline,
				       const struct td_move *end)
{
	if (td_likely(!all->lacks_cpus))
		return TD_EXACT;
	int64_t since = td_is_preempted(timeline) ? timeline->since : td_wake_start(&timeline->wake);
	bool strayed = end->idle_ts > since || timeline->migrated_ts || timeline->wake.repeated ||
		       (timeline->is_queue_known && timeline->wanted_cpu != end->cpu) ||
		       (td_is_preempted(timeline) && timeline->wake.seen);
	return strayed || end->ts == TD_UNKNOWN ? TD_CUT : TD_INFERRED;
}

static struct td_error *end_preemption(struct td_timelines *all, struct td_thread *thread,
				       const struct td_move *end, enum td_quality doubt)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	doubt = td_max(doubt, filter_doubt(all, thread, timeline->since));
	doubt = td_max(doubt, unwatched_doubt(all, timeline, end));
	if (timeline->wake.seen && td_sight_of(all, thread) != TD_SIGHT_FULL)
		doubt = TD_CUT; // most likely it ran unseen, and slept
	struct stretch wait = stretch_of(all, timeline->since, end->ts, awaited_cpu(timeline, end),
					 td_max(doubt, timeline->doubt));
	TD_TRY(count_in_queue(all, thread, wait));
	TD_TRY(append_state(all, thread, &wait, timeline->state, 0, &thread->left_at));
	return end->assumed ? NULL : append_wait(all, thread, &wait, end->priority, NULL);
}

static struct td_error *end_woken(struct td_timelines *all, struct td_thread *thread,
				  const struct td_move *end, enum td_quality doubt,
				  struct td_absence *absence)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	const struct td_wake *wake = &timeline->wake;
	int64_t ts = td_wake_start(wake);
	enum td_quality start_doubt = wake_doubt(all, timeline);
	if (end->ts != TD_UNKNOWN && ts > end->ts) {
		ts = end->ts;
		start_doubt = TD_INFERRED;
	}
	if (timeline->phase == TD_PHASE_OFF_CPU)
		ts = td_max(ts, timeline->since);
	doubt = td_max(doubt, td_max(filter_doubt(all, thread, ts), unwatched_doubt(all, timeline, end)));
	struct stretch wait =
		stretch_of(all, ts, end->ts, awaited_cpu(timeline, end), td_max(doubt, start_doubt));

	// An early wakeup ends the sleep only if no later one went missing.
	TD_TRY(end_sleep(all, thread, ts, wake->early && wait.quality != TD_EXACT ? TD_INFERRED : start_doubt,
			 absence));
	TD_TRY(count_in_queue(all, thread, wait));
	TD_TRY(append_state(all, thread, &wait, runnable, wake->waker_utid, &no_stack));
	absence->woken_ts = ts;
	absence->waker_utid = wake->waker_utid;
	absence->expiry_ts = wake->expiry_ts;
	if (end->assumed)
		return NULL;
	absence->wait_id = all->next_id;
	return append_wait(all, thread, &wait, end->priority, wake);
}

__attribute__((flatten)) struct td_error *td_end_absence(struct td_timelines *all, struct td_thread *thread,
							 const struct td_move *end, enum td_quality doubt)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	struct td_absence absence = {
		.state = timeline->state,
		.shown_as_runnable = timeline->shown_as_runnable,
		.left_ts = timeline->since,
		.state_id = all->next_id,
		.woken_ts = TD_UNKNOWN,
		.expiry_ts = TD_UNKNOWN,
		.wait_id = TD_UNKNOWN,
		.back_ts = end->ts,
		.cpu = end->cpu,
		.priority = end->priority,
	};
	if (td_is_preempted(timeline))
		TD_TRY(end_preemption(all, thread, end, doubt));
	else if (timeline->wake.seen)
		TD_TRY(end_woken(all, thread, end, doubt, &absence));
	else // with no wakeup, a sleep that ends includes the wait after it
		TD_TRY(end_sleep(all, thread, end->ts,
				 end->ts == TD_UNKNOWN ? doubt : td_max(doubt, TD_INFERRED), &absence));
	if (!thread->pid)
		return NULL;
	int64_t stop_asked_ts = TD_UNKNOWN;
	if (timeline->phase == TD_PHASE_OFF_CPU)
		TD_TRY(td_stops_note_absence(all->stops, thread, &absence, &stop_asked_ts));
	return td_timer_sleeps_note_absence(all->timer_sleeps, thread, &absence, stop_asked_ts);
}
