#include "track/timeline.h"

static const struct td_task_state runnable = { .letter = 'R' };

/* A stretch of time in one state. */
struct stretch {
	int64_t ts, end; // the end may be TD_UNKNOWN
	int64_t cpu;
	enum td_quality quality;
};

static bool lost_between(const struct td_timelines *all, int64_t from, int64_t to)
{
	if (td_lost_anywhere(all->tracker, all->buffer, from, to))
		return true;
	for (size_t event = 0; event < TD_WAKE_EVENTS; event++)
		if (all->wake_buffers[event] != all->buffer &&
		    td_lost_anywhere(all->tracker, all->wake_buffers[event], from, to))
			return true;
	return false;
}

static struct stretch stretch_of(const struct td_timelines *all, int64_t ts, int64_t end, int64_t cpu,
				 enum td_quality doubt)
{
	return (struct stretch){ ts, end, cpu, lost_between(all, ts, end) ? TD_CUT : doubt };
}

static struct td_error *append_state(struct td_timelines *all, const struct td_thread *thread,
				     const struct stretch *stretch, struct td_value state,
				     uint32_t waker_utid, const struct td_switch_stack *stack)
{
	static const struct td_switch_stack no_stack;
	int64_t id = all->next_id++;
	if (!td_keeps_time(all->tracker, stretch->ts, stretch->end))
		return NULL;
	stack = stack ? stack : &no_stack;
	return td_sink_append(all->state_sink,
			      TD_ROW(td_integer(thread->utid), td_integer(stretch->ts), td_integer(id),
				     td_duration_value(stretch->ts, stretch->end), state,
				     td_integer_if_known(stretch->cpu), td_id_value(waker_utid),
				     td_id_value(stack->kernel_stack_id), td_id_value(stack->user_stack_id),
				     td_text(stack->blocked_function), td_quality_value(stretch->quality),
				     td_integer(all->buffer)));
}

static struct td_value context_value(enum td_context context)
{
	static const char *const names[] = {
		[TD_CONTEXT_TASK] = "task",
		[TD_CONTEXT_SOFTIRQ] = "softirq",
		[TD_CONTEXT_IRQ] = "irq",
		[TD_CONTEXT_NMI] = "nmi",
	};
	return td_text(names[context]);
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
	struct td_value kind = td_text("preempt");
	if (wake)
		kind = wake->is_new ? td_text("new") : td_text("wakeup");
	else
		wake = &no_wake;
	return td_sink_append(
		all->wait_sink,
		TD_ROW(td_integer(wait->ts), td_integer(id), td_duration_value(wait->ts, wait->end),
		       td_integer(thread->utid), td_integer(thread->pid), td_string_value(thread->comm),
		       td_integer_if_known(wait->cpu), td_integer_if_known(priority), kind,
		       td_integer_if_known(wake->expiry_ts), td_integer_if_known(wake->waking_ts),
		       td_integer_if_known(wake->wakeup_ts), td_id_value(wake->waker_utid),
		       context_value(wake->context), wake->seen ? td_integer(wake->waker_cpu) : td_null(),
		       td_quality_value(wait->quality), td_integer(all->buffer)));
}

static int64_t wake_start(const struct td_wake *wake)
{
	return wake->waking_ts != TD_UNKNOWN ? wake->waking_ts : wake->wakeup_ts;
}

/* Whether its sched_waking has come, and its sched_wakeup not yet. */
static bool is_under_way(const struct td_wake *wake)
{
	return wake->seen && wake->wakeup_ts == TD_UNKNOWN;
}

void td_timeline_wake(struct td_timelines *all, struct td_thread *thread, const struct td_wake *wake)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	struct td_wake *first = &timeline->wake;
	if (is_under_way(first) && wake->waking_ts == TD_UNKNOWN) {
		first->wakeup_ts = wake->wakeup_ts;
		return;
	}
	// Before its first switch, a thread that has had an event of its own is on a CPU.
	bool on_cpu =
		timeline->phase == TD_PHASE_ON_CPU || (timeline->phase == TD_PHASE_UNKNOWN && !wake->is_new &&
						       td_life_of(thread)->active_ts != TD_UNKNOWN);
	// A second wakeup shows that an early one merely kept the thread running.
	if (first->seen && !on_cpu && !(first->early && is_under_way(first))) {
		first->repeated = true;
		return;
	}
	*first = *wake;
	first->early = on_cpu;
}

static struct td_error *end_running(struct td_timelines *all, struct td_thread *thread, int64_t end,
				    enum td_quality doubt)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	struct stretch run =
		stretch_of(all, timeline->since, end, timeline->cpu, td_max(doubt, timeline->doubt));
	return append_state(all, thread, &run, td_text("Running"), 0, NULL);
}

struct td_error *td_timeline_leave(struct td_timelines *all, struct td_thread *thread,
				   const struct td_move *move)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	enum td_quality doubt = move->assumed ? td_assumed_quality(all, timeline) : TD_EXACT;
	struct td_wake *wake = &timeline->wake;
	int64_t ts = move->ts;
	if (timeline->phase == TD_PHASE_ON_CPU) {
		// If it left unseen, it did so before its last wakeup.
		if (move->assumed && wake->seen)
			ts = td_min(ts, wake_start(wake));
		ts = td_max(ts, timeline->since);
		TD_TRY(end_running(all, thread, ts, doubt));
	} else {
		timeline->ran_since = TD_UNKNOWN;
	}
	wake->seen = wake->seen && (move->assumed || (is_under_way(wake) && move->state.letter != 'R'));
	wake->early = !move->assumed;
	wake->repeated = false;
	timeline->phase = td_task_state_is_dead(move->state) ? TD_PHASE_UNKNOWN : TD_PHASE_OFF_CPU;
	wake->seen = wake->seen && timeline->phase == TD_PHASE_OFF_CPU;
	timeline->doubt = doubt;
	timeline->state = move->state;
	timeline->since = ts;
	timeline->cpu = move->cpu;
	timeline->wanted_cpu = move->cpu;
	timeline->priority = move->priority;
	thread->left_at = (struct td_switch_stack){ 0 };
	return NULL;
}

/* How sure it is that the thread's wakeup is the first one since it went to sleep, and began when it seems
 * to. */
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
	return lost_between(all, asleep ? sure_since : TD_UNKNOWN, wake_start(wake)) ? TD_INFERRED : TD_EXACT;
}

/* Switches that are missing without a loss may be this thread's. */
static enum td_quality hole_doubt(const struct td_timelines *all, const struct td_timeline *timeline,
				  int64_t ts)
{
	if (!td_timeline_is_filtered_out(all, timeline))
		return TD_EXACT;
	return all->hole_ts > ts ? td_assumed_quality(all, timeline) : TD_INFERRED;
}

/* Append the rows of a thread's time off the CPU, until @end. A wait needs a switch to end it. */
static struct td_error *end_absence(struct td_timelines *all, struct td_thread *thread,
				    const struct td_move *end, enum td_quality doubt)
{
	const struct td_timeline *timeline = td_timeline_of(all, thread);
	const struct td_wake *wake = &timeline->wake;
	bool left = timeline->phase == TD_PHASE_OFF_CPU;
	int64_t cpu = end->ts == TD_UNKNOWN ? timeline->wanted_cpu : end->cpu;
	struct td_value state = td_state_value(&timeline->state);
	if (left && timeline->state.letter == 'R') {
		doubt = td_max(doubt, thread->pid ? hole_doubt(all, timeline, timeline->since) : TD_EXACT);
		struct stretch wait =
			stretch_of(all, timeline->since, end->ts, cpu, td_max(doubt, timeline->doubt));
		TD_TRY(append_state(all, thread, &wait, state, 0, &thread->left_at));
		return end->assumed ? NULL : append_wait(all, thread, &wait, end->priority, NULL);
	}
	if (!wake->seen) {
		// With no wakeup, a sleep that ends includes the wait after it.
		doubt = td_max(doubt, end->ts == TD_UNKNOWN ? TD_EXACT : TD_INFERRED);
		struct stretch sleep = stretch_of(all, timeline->since, end->ts, timeline->cpu,
						  td_max(doubt, timeline->doubt));
		return left ? append_state(all, thread, &sleep, state, 0, &thread->left_at) : NULL;
	}

	int64_t ts = wake_start(wake);
	enum td_quality start_doubt = wake_doubt(all, timeline);
	if (end->ts != TD_UNKNOWN && ts > end->ts) {
		ts = end->ts;
		start_doubt = TD_INFERRED;
	}
	ts = left ? td_max(ts, timeline->since) : ts;
	doubt = td_max(doubt, hole_doubt(all, timeline, ts));
	struct stretch wait = stretch_of(all, ts, end->ts, cpu, td_max(doubt, start_doubt));
	if (left) {
		// An early wakeup stands only if no later one was lost.
		if (wake->early && wait.quality != TD_EXACT)
			start_doubt = TD_INFERRED;
		start_doubt = td_max(start_doubt, hole_doubt(all, timeline, timeline->since));
		struct stretch sleep = stretch_of(all, timeline->since, ts, timeline->cpu,
						  td_max(start_doubt, timeline->doubt));
		TD_TRY(append_state(all, thread, &sleep, state, 0, &thread->left_at));
	}
	TD_TRY(append_state(all, thread, &wait, td_state_value(&runnable), wake->waker_utid, NULL));
	return end->assumed ? NULL : append_wait(all, thread, &wait, end->priority, wake);
}

struct td_error *td_timeline_arrive(struct td_timelines *all, struct td_thread *thread,
				    const struct td_move *move)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	struct td_move end = *move;
	enum td_quality doubt = move->assumed ? td_assumed_quality(all, timeline) : TD_EXACT;
	if (timeline->phase == TD_PHASE_OFF_CPU) {
		if (end.ts < timeline->since) {
			end.ts = timeline->since;
			doubt = td_max(doubt, TD_INFERRED);
		}
		thread->off_cpu =
			(int64_t)((uint64_t)thread->off_cpu + (uint64_t)end.ts - (uint64_t)timeline->since);
	}
	TD_TRY(end_absence(all, thread, &end, doubt));
	timeline->phase = TD_PHASE_ON_CPU;
	timeline->doubt = doubt;
	timeline->since = timeline->ran_since = end.ts;
	timeline->cpu = move->cpu;
	timeline->wake.seen = false;
	return NULL;
}

struct td_error *td_timeline_end(struct td_timelines *all, struct td_thread *thread, bool in_doubt)
{
	struct td_timeline *timeline = td_timeline_of(all, thread);
	const struct td_life *life = td_life_of(thread);
	struct td_wake *wake = &timeline->wake;
	// A buried thread has ended, so whatever it seems to be doing ended unseen.
	enum td_quality doubt =
		in_doubt || life->buried || td_timeline_is_filtered_out(all, timeline) ? TD_CUT : TD_EXACT;
	if (timeline->phase == TD_PHASE_ON_CPU)
		return end_running(all, thread, TD_UNKNOWN, doubt);

	bool on_cpu = timeline->phase == TD_PHASE_UNKNOWN && !wake->is_new && life->active_ts != TD_UNKNOWN;
	bool unconfirmed = wake->early && is_under_way(wake) && !all->has_wakes[TD_SCHED_WAKEUP];
	if (on_cpu || unconfirmed)
		wake->seen = false;
	struct td_move end = { .ts = TD_UNKNOWN, .priority = timeline->priority };
	return end_absence(all, thread, &end, doubt);
}
