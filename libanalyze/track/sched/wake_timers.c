/* Which timer is waking a thread and when it was due, and which timers threads sleep on. */
#include "track/sched/wake_timers.h"

#include "base/times.h"
#include "track/core/core.h"
#include "track/sched/scheduling.h"
#include "track/sched/timer_clock.h"
#include "track/sched/timer_sleeps.h"
#include "track/span/labels.h"

enum field {
	HRTIMER,
	DUE = 1,
	NOW = 1,
	LATEST,
	FUNCTION,
};

struct armed_timer {
	struct td_sleep_timer timer;
	const struct td_string *function;
	uint32_t starter_utid;
	int32_t starter_pid; // 0 unless a thread set it for itself
	bool is_fresh; // it was initialised just before, as the timer of a single sleep is
	struct armed_timer *next_unused;
};

/* A timer's handler that is running. */
struct expiry {
	uint32_t utid; // of the thread under it; 0 if there is none
	int64_t ts;
	bool knows_timer;
	bool has_sleep; // td_timer_sleep has it already
	struct armed_timer armed;
	int64_t now, offset; // the kernel's last reading of a timer's clock, and that clock's offset
};

struct timer_cpu {
	struct armed_timer dequeued; // the kernel reports a timer as cancelled just before it runs it
	struct expiry hard, soft;
	uint64_t initialised; // the address of the latest
};

struct wake_timers {
	struct td_tracker base;
	struct td_timelines *timelines;
	struct td_map armed; // by address
	struct armed_timer *unused;
	td_label_cache functions;
	const struct td_string *sleeper; // the kernel's handler for a sleep, hrtimer_wakeup
	struct td_timer_clocks clocks;
	bool has_exits;
};

static struct wake_timers *timers_of(struct td_tracker *tracker)
{
	return (struct wake_timers *)tracker;
}

static struct expiry *expiry_at(const struct td_tracker *tracker, const struct td_record *record)
{
	struct timer_cpu *cpu = td_cpu_slot(tracker, record->cpu);
	return td_record_context(record) >= TD_CONTEXT_IRQ ? &cpu->hard : &cpu->soft;
}

static bool is_nameless(const struct td_string *function)
{
	return function && !strncmp(function->text, "0x", 2);
}

/* NULL if no thread set the timer, or that thread has ended. */
static struct td_thread *starter_of(const struct td_tracker *tracker, const struct armed_timer *armed)
{
	struct td_thread *thread = armed->starter_pid ? td_thread_find(tracker, armed->starter_pid) : NULL;
	return thread && thread->utid == armed->starter_utid ? thread : NULL;
}

static struct td_error *on_init(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct timer_cpu *cpu = td_cpu_slot(tracker, visit->event->record.cpu);
	cpu->initialised = (uint64_t)td_visit_number(visit, HRTIMER, 0);
	return NULL;
}

/* Whether the thread that sets this timer goes to sleep on it at once. */
static bool begins_sleep(const struct wake_timers *timers, struct td_thread *thread,
			 const struct armed_timer *armed)
{
	if (armed->function == timers->sleeper)
		return armed->is_fresh || !is_nameless(armed->function);
	return td_timeline_is_yielding(timers->timelines, thread) && armed->function &&
	       (is_nameless(armed->function) || !strcmp(armed->function->text, "dl_task_timer"));
}

static struct td_error *note_starter(struct wake_timers *timers, const struct td_visit *visit,
				     struct armed_timer *armed)
{
	struct td_tracker *tracker = &timers->base;
	const struct td_record *record = &visit->event->record;
	struct timer_cpu *cpu = td_cpu_slot(tracker, record->cpu);
	struct td_sleep_timer *timer = &armed->timer;
	int64_t latest = td_visit_number(visit, LATEST, TD_UNKNOWN);
	timer->slack = latest == TD_UNKNOWN ? TD_UNKNOWN : td_max(td_time_sub(latest, timer->due), 0);
	armed->starter_pid = visit->thread->pid;
	armed->is_fresh = cpu->initialised == timer->address;
	cpu->initialised = 0;
	TD_TRY(td_label_of_function(tracker, &timers->functions, visit, FUNCTION, &armed->function));
	// The tick is the CPU's, whoever restarts it.
	if (armed->function && !strncmp(armed->function->text, "tick_", strlen("tick_")))
		armed->starter_pid = 0;
	if (!begins_sleep(timers, visit->thread, armed))
		return NULL;
	const struct td_buffer_info *buffer = &tracker->info->buffers.at[record->buffer];
	timer->due_ts = td_timer_clocks_place(&timers->clocks, buffer, timer->due, record->ts);
	timer->is_due_borrowed = !td_is_timer_clock(buffer->clock);
	return td_timer_sleep_begin(timers->timelines->timer_sleeps, visit, visit->thread, timer);
}

static struct td_error *on_start(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct wake_timers *timers = timers_of(tracker);
	uint64_t address = (uint64_t)td_visit_number(visit, HRTIMER, 0);
	struct armed_timer *armed = td_map_get(&timers->armed, address);
	if (!armed) {
		armed = timers->unused ? timers->unused
				       : td_arena_alloc(&tracker->tracking->arena, sizeof(*armed));
		TD_TRY(armed ? td_map_put(&timers->armed, address, armed) : td_error_nomem());
		timers->unused = armed->next_unused;
	}
	*armed = (struct armed_timer){
		.timer = { address, visit->event->record.ts, td_visit_number(visit, DUE, TD_UNKNOWN),
			   TD_UNKNOWN, TD_UNKNOWN },
		.starter_utid = visit->thread->utid,
	};
	bool by_thread = visit->thread->pid && td_record_context(&visit->event->record) <= TD_CONTEXT_TASK;
	return by_thread ? note_starter(timers, visit, armed) : NULL;
}

/* If the thread that set the timer is on a CPU now, it has no switch-in to wait for. */
static void let_starter_go_on(struct wake_timers *timers, const struct armed_timer *armed, int64_t ts)
{
	struct td_thread *thread = starter_of(&timers->base, armed);
	const struct td_timeline *timeline = thread ? td_timeline_of(timers->timelines, thread) : NULL;
	if (timeline && timeline->phase == TD_PHASE_ON_CPU)
		td_timer_sleep_go_on(timers->timelines->timer_sleeps, thread, armed->timer.address, ts,
				     timeline->cpu, timeline->priority);
}

static struct td_error *on_dequeue(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct wake_timers *timers = timers_of(tracker);
	struct armed_timer *armed =
		td_map_remove(&timers->armed, (uint64_t)td_visit_number(visit, HRTIMER, 0));
	if (!armed)
		return NULL;
	let_starter_go_on(timers, armed, visit->event->record.ts);
	((struct timer_cpu *)td_cpu_slot(tracker, visit->event->record.cpu))->dequeued = *armed;
	armed->next_unused = timers->unused;
	timers->unused = armed;
	return NULL;
}

/* The newest kernels do not queue a timer that is due already, and the thread goes on at once. */
static struct td_error *on_already_due(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct wake_timers *timers = timers_of(tracker);
	const struct armed_timer *armed =
		td_map_get(&timers->armed, (uint64_t)td_visit_number(visit, HRTIMER, 0));
	if (armed && armed->timer.address)
		td_timer_sleep_fire(timers->timelines->timer_sleeps, visit->thread, &armed->timer,
				    visit->event->record.ts);
	return on_dequeue(tracker, visit);
}

/* No event says that a deadline thread is runnable again in its next period. Its timer's handler does it. */
static void end_yield(struct wake_timers *timers, const struct td_record *record, struct td_thread *thread,
		      int64_t due_ts)
{
	const struct td_timeline *timeline = td_timeline_of(timers->timelines, thread);
	if (timeline->phase != TD_PHASE_OFF_CPU || timeline->state.letter != TD_YIELDED)
		return;
	td_timeline_wake(timers->timelines, thread,
			 &(struct td_wake){ .seen = true,
					    .context = TD_CONTEXT_IRQ,
					    .waker_cpu = record->cpu,
					    .expiry_ts = due_ts,
					    .waking_ts = record->ts,
					    .wakeup_ts = record->ts });
}

static struct td_error *on_expire_entry(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct wake_timers *timers = timers_of(tracker);
	const struct td_record *record = &visit->event->record;
	TD_TRY(on_dequeue(tracker, visit));
	struct timer_cpu *cpu = td_cpu_slot(tracker, record->cpu);
	struct expiry *expiry = expiry_at(tracker, record);
	struct td_sleep_timer *timer = &expiry->armed.timer;
	expiry->armed = cpu->dequeued;
	cpu->dequeued.timer.address = 0;

	int64_t now = td_visit_number(visit, NOW, TD_UNKNOWN);
	if (now != expiry->now)
		expiry->offset = td_timer_clocks_read(
			&timers->clocks, &tracker->info->buffers.at[record->buffer], now, record->ts);
	expiry->now = now;
	expiry->ts = record->ts;
	expiry->has_sleep = false;
	expiry->utid = visit->thread->utid;
	expiry->knows_timer = timer->address &&
			      timer->address == (uint64_t)td_visit_number(visit, HRTIMER, 0) &&
			      !td_lost_anywhere(tracker, record->buffer, timer->ts, record->ts);
	if (!expiry->knows_timer)
		return NULL;
	bool is_placed = expiry->offset != TD_UNKNOWN && timer->due != TD_UNKNOWN && timer->due <= now;
	timer->due_ts = is_placed ? td_time_add(timer->due, expiry->offset) : TD_UNKNOWN;
	struct td_thread *starter = starter_of(tracker, &expiry->armed);
	expiry->has_sleep =
		starter && td_timer_sleep_fire(timers->timelines->timer_sleeps, starter, timer, record->ts);
	if (expiry->has_sleep)
		end_yield(timers, record, starter, timer->due_ts);
	return NULL;
}

static struct td_error *on_expire_exit(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct expiry *expiry = expiry_at(tracker, &visit->event->record);
	timers_of(tracker)->has_exits = true;
	if (expiry->has_sleep)
		let_starter_go_on(timers_of(tracker), &expiry->armed, visit->event->record.ts);
	expiry->has_sleep = false;
	expiry->utid = 0;
	return NULL;
}

static struct td_error *on_gap(struct td_tracker *tracker, const struct td_record *record,
			       const struct td_gap *gap)
{
	(void)gap;
	*(struct timer_cpu *)td_cpu_slot(tracker, record->cpu) = (struct timer_cpu){ 0 };
	return NULL;
}

/* A timerfd or an interval timer is set long before the thread waits for it. Only the wakeup shows the sleep.
 */
static struct td_error *add_late_sleep(struct wake_timers *timers, const struct td_visit *visit,
				       struct td_thread *woken, struct expiry *expiry)
{
	const struct td_timeline *timeline = td_timeline_of(timers->timelines, woken);
	struct td_tracker *sleeps = timers->timelines->timer_sleeps;
	struct td_sleep_timer timer = expiry->armed.timer;
	if (is_nameless(expiry->armed.function) && expiry->armed.is_fresh)
		timers->sleeper = expiry->armed.function;
	timer.ts = timeline->phase == TD_PHASE_OFF_CPU ? timeline->since : visit->event->record.ts;
	TD_TRY(td_timer_sleep_begin(sleeps, visit, woken, &timer));
	expiry->has_sleep = td_timer_sleep_fire(sleeps, woken, &timer, expiry->ts);
	let_starter_go_on(timers, &expiry->armed, visit->event->record.ts);
	return NULL;
}

struct td_error *td_wake_timers_note_wake(struct td_tracker *tracker, const struct td_visit *visit,
					  struct td_thread *woken, int64_t *due_ts)
{
	struct wake_timers *timers = timers_of(tracker);
	struct expiry *expiry = expiry_at(tracker, &visit->event->record);
	*due_ts = TD_UNKNOWN;
	if (expiry->utid != visit->thread->utid || !expiry->knows_timer)
		return NULL;
	bool wakes_starter = expiry->armed.starter_utid == woken->utid;
	// Where the handler's end is not seen, only the first wakeup of the thread that set the timer is its
	// doing.
	if (!timers->has_exits && !wakes_starter)
		return NULL;
	if (!timers->has_exits)
		expiry->utid = 0;
	*due_ts = expiry->armed.timer.due_ts;
	return wakes_starter && expiry->armed.starter_pid && !expiry->has_sleep
		       ? add_late_sleep(timers, visit, woken, expiry)
		       : NULL;
}

bool td_wake_timers_in_handler(const struct td_tracker *timers, const struct td_visit *visit)
{
	return ((const struct wake_timers *)timers)->has_exits &&
	       expiry_at(timers, &visit->event->record)->utid == visit->thread->utid;
}

static struct td_error *start(struct td_tracker *tracker)
{
	timers_of(tracker)->timelines = td_scheduling_timelines(tracker);
	return td_label_printf(tracker, &timers_of(tracker)->sleeper, "hrtimer_wakeup");
}

static void free_timers(struct td_tracker *tracker)
{
	td_map_free(&timers_of(tracker)->armed);
	td_map_free(&timers_of(tracker)->functions);
}

static const struct td_subscription subscriptions[] = {
	TD_TIMED("timer", "hrtimer_init", on_init, 0, "hrtimer"),
	TD_TIMED("timer", "hrtimer_setup", on_init, 0, "hrtimer"),
	TD_TIMED("timer", "hrtimer_start", on_start, 0, "hrtimer", "softexpires|expires", "expires",
		 "function"),
	TD_TIMED("timer", "hrtimer_start_expired", on_already_due, 0, "hrtimer"),
	TD_TIMED("timer", "hrtimer_cancel", on_dequeue, 0, "hrtimer"),
	TD_TIMED("timer", "hrtimer_expire_entry", on_expire_entry, 0, "hrtimer", "now"),
	TD_TIMED("timer", "hrtimer_expire_exit", on_expire_exit, 0, "hrtimer"),
	{ 0 },
};

const struct td_tracker_class td_wake_timer_tracker = {
	.size = sizeof(struct wake_timers),
	.cpu_size = sizeof(struct timer_cpu),
	.subscriptions = subscriptions,
	.start = start,
	.gap = on_gap,
	.free = free_timers,
};
