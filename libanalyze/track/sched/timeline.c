#include "track/sched/timeline.h"

#include "base/times.h"
#include "track/sched/runqueues.h"
#include "track/span/open.h"

enum {
	// A migration that follows sched_waking this soon, on the waker's CPU, is that wakeup's choice of
	// CPU.
	PLACEMENT_NS = 200000,
};

static bool is_waiting(const struct td_timeline *timeline)
{
	return td_is_preempted(timeline) || (timeline->phase != TD_PHASE_ON_CPU && timeline->wake.seen);
}

/* Before its first switch, a thread that has had an event of its own is on a CPU. */
static bool is_on_cpu(const struct td_timeline *timeline, struct td_thread *thread)
{
	return timeline->phase == TD_PHASE_ON_CPU ||
	       (timeline->phase == TD_PHASE_UNKNOWN && td_life_of(thread)->has_run);
}

/*
 * Some kernels report as R a thread that is frozen, waits for a real-time kernel's spinlock, or is being
 * woken already. None of them sends a wakeup for a thread that left in a true R.
 */
static void correct_runnable(const struct td_timelines *all, struct td_thread *thread,
			     const struct td_wake *wake)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	if (timeline->phase != TD_PHASE_OFF_CPU || timeline->state.letter != 'R' ||
	    timeline->state.preempted || timeline->doubt != TD_EXACT || !all->marks_preemption ||
	    all->lacks_cpus || td_pid_filter_may_hide(&all->filter, thread, &timeline->visibility) ||
	    td_lost_between(all, timeline->since, td_wake_start(wake)))
		return;
	bool is_second_half = wake->waking_ts == TD_UNKNOWN && all->has_wakes[TD_SCHED_WAKING];
	if (is_second_half && !timeline->left_while_waking)
		return;
	timeline->wake.seen = is_second_half;
	timeline->state.letter = is_second_half ? 'W' : 'D';
	timeline->shown_as_runnable = true;
}

void td_timeline_wake(struct td_timelines *all, struct td_thread *thread, const struct td_wake *wake)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	struct td_wake *first = &timeline->wake;
	correct_runnable(all, thread, wake);
	if (!is_waiting(timeline))
		timeline->is_queue_known = false;
	timeline->is_queue_known |= wake->waking_ts == TD_UNKNOWN;
	if (td_wake_is_under_way(first) && wake->waking_ts == TD_UNKNOWN) {
		first->wakeup_ts = wake->wakeup_ts;
		return;
	}
	bool on_cpu = is_on_cpu(timeline, thread);
	// A second wakeup shows that an early one merely kept the thread running.
	bool repeated = first->seen && !on_cpu && !(first->early && td_wake_is_under_way(first));
	// The first one counts, unless a filter may have hidden that the thread ran in between.
	if (!repeated || td_pid_filter_may_hide(&all->filter, thread, &timeline->visibility)) {
		*first = *wake;
		first->early = on_cpu;
	}
	first->repeated = repeated;
}

static enum td_quality move_doubt(const struct td_timelines *all, struct td_thread *thread,
				  const struct td_move *move)
{
	return move->assumed ? td_assumed_quality(td_sight_of(all, thread)) : TD_EXACT;
}

static bool is_placement(const struct td_timelines *all, const struct td_timeline *timeline,
			 const struct td_record *record)
{
	const struct td_wake *wake = &timeline->wake;
	if (td_is_preempted(timeline) || timeline->is_queue_known)
		return false;
	return all->has_wakes[TD_SCHED_WAKEUP] ||
	       (record->cpu == wake->waker_cpu &&
		td_time_sub(record->ts, td_wake_start(wake)) < PLACEMENT_NS);
}

struct td_error *td_timeline_migrate(struct td_timelines *all, struct td_thread *thread,
				     const struct td_record *record, int64_t cpu)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	if (is_waiting(timeline) && !is_placement(all, timeline, record)) {
		int64_t ts = timeline->phase == TD_PHASE_OFF_CPU ? timeline->since : TD_UNKNOWN;
		if (!td_is_preempted(timeline))
			ts = td_max(ts, td_wake_start(&timeline->wake));
		TD_TRY(td_end_queueing(all, thread, ts, record->ts));
		timeline->migrated_ts = record->ts;
	}
	timeline->wanted_cpu = cpu;
	timeline->is_queue_known = true;
	return NULL;
}

bool td_timeline_is_yielding(const struct td_timelines *all, struct td_thread *thread)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	const struct td_open_span *call =
		timeline->priority == TD_DEADLINE_PRIORITY ? td_open_syscall(all->syscalls, thread) : NULL;
	return call && call->id != timeline->yield_id && !strcmp(call->name->text, "sched_yield");
}

struct td_error *td_timeline_leave(struct td_timelines *all, struct td_thread *thread,
				   const struct td_move *move)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	struct td_wake *wake = &timeline->wake;
	enum td_quality doubt = move_doubt(all, thread, move);
	// If it left unseen, it did so before its last wakeup.
	int64_t ts = move->assumed && wake->seen ? td_min(move->ts, td_wake_start(wake)) : move->ts;
	if (timeline->phase == TD_PHASE_ON_CPU) {
		if (ts < timeline->since) {
			ts = timeline->since;
			doubt = td_max(doubt, TD_INFERRED);
		}
		TD_TRY(td_end_running(all, thread, ts, doubt));
	} else {
		timeline->ran_since = TD_UNKNOWN;
	}
	timeline->state = move->state;
	timeline->priority = move->priority;
	all->marks_preemption |= move->state.preempted;
	if (move->state.letter == 'R' && !move->state.preempted && td_timeline_is_yielding(all, thread)) {
		timeline->state.letter = TD_YIELDED;
		timeline->yield_id = td_open_syscall(all->syscalls, thread)->id;
	}
	bool sleeps = move->state.letter != 'R' && !td_task_state_is_dead(move->state);
	timeline->left_while_waking = td_wake_is_under_way(wake);
	wake->seen = wake->seen && sleeps && (move->assumed || td_wake_is_under_way(wake));
	wake->early = !move->assumed;
	wake->repeated = false;
	timeline->phase = TD_PHASE_OFF_CPU;
	timeline->doubt = doubt;
	timeline->shown_as_runnable = false;
	timeline->is_queue_known = !sleeps;
	timeline->migrated_ts = 0;
	timeline->since = ts;
	timeline->wanted_cpu = timeline->cpu = move->cpu;
	thread->left_at = (struct td_switch_stack){ .blocked_function = td_take(timeline->blocked_function) };
	return td_is_preempted(timeline) ? NULL : td_runqueue_leave(all->runqueues, thread);
}

/* Without system calls, the stack of the switch can show a deadline thread's yield. */
static void correct_by_stack(struct td_timeline *timeline, const struct td_thread *thread)
{
	const char *function = thread->left_at.blocked_function;
	if (function && td_is_preempted(timeline) && !timeline->state.preempted &&
	    timeline->priority == TD_DEADLINE_PRIORITY && strstr(function, "sched_yield"))
		timeline->state.letter = TD_YIELDED;
}

struct td_error *td_timeline_arrive(struct td_timelines *all, struct td_thread *thread,
				    const struct td_move *move)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	struct td_move end = *move;
	enum td_quality doubt = move_doubt(all, thread, move);
	if (timeline->phase == TD_PHASE_OFF_CPU) {
		if (end.ts < timeline->since) {
			end.ts = timeline->since;
			doubt = td_max(doubt, TD_INFERRED);
		}
		thread->off_cpu = td_time_add(thread->off_cpu, td_time_sub(end.ts, timeline->since));
	}
	correct_by_stack(timeline, thread);
	TD_TRY(td_end_absence(all, thread, &end, doubt));
	timeline->phase = TD_PHASE_ON_CPU;
	timeline->doubt = doubt;
	timeline->since = timeline->ran_since = end.ts;
	timeline->cpu = move->cpu;
	timeline->priority = move->priority;
	timeline->wake.seen = false;
	return NULL;
}

struct td_error *td_timeline_end(struct td_timelines *all, struct td_thread *thread, bool in_doubt)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	struct td_wake *wake = &timeline->wake;
	if (timeline->phase == TD_PHASE_OFF_CPU && td_task_state_is_dead(timeline->state) && !wake->seen)
		return NULL;
	// A buried thread has ended, so whatever it seems to be doing ended unseen.
	in_doubt = in_doubt || td_life_of(thread)->buried || td_sight_of(all, thread) != TD_SIGHT_FULL;
	enum td_quality doubt = in_doubt ? TD_CUT : TD_EXACT;
	if (timeline->phase == TD_PHASE_ON_CPU)
		return td_end_running(all, thread, TD_UNKNOWN, doubt);

	bool unconfirmed = wake->early && td_wake_is_under_way(wake) && !all->has_wakes[TD_SCHED_WAKEUP];
	if (unconfirmed || is_on_cpu(timeline, thread))
		wake->seen = false;
	struct td_move end = { .ts = TD_UNKNOWN, .priority = timeline->priority };
	correct_by_stack(timeline, thread);
	return td_end_absence(all, thread, &end, doubt);
}
