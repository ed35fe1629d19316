/* When the timer that is waking a thread was due, on the trace's clock. */
#include "track/core/core.h"
#include "track/sched/scheduling.h"

enum field {
	HRTIMER,
	DUE = 1,
	NOW = 1,
};

enum {
	// A handler starts this soon after the kernel read the time, if the timer is on the trace's clock.
	SAME_CLOCK_NS = 50000000,
};

struct armed_timer {
	uint64_t address;
	int64_t due; // on the timer's own clock
	int64_t start_ts;
	uint32_t starter_utid;
	struct armed_timer *next_unused;
};

/* A timer's handler that is running. */
struct expiry {
	uint32_t utid; // of the thread under it; 0 if there is none
	uint32_t starter_utid;
	int64_t due_ts;
	int64_t now,
		now_ts; // the kernel's last reading of a timer's clock, and the first event that showed it
};

struct timer_cpu {
	struct armed_timer dequeued; // the kernel reports a timer as cancelled just before it runs it
	struct expiry hard, soft;
};

struct wake_timers {
	struct td_tracker base;
	struct td_map armed; // by address
	struct armed_timer *unused;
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

static struct td_error *on_start(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct wake_timers *timers = timers_of(tracker);
	uint64_t address = (uint64_t)td_visit_number(visit, HRTIMER, 0);
	struct armed_timer *timer = td_map_get(&timers->armed, address);
	if (!timer) {
		timer = timers->unused ? timers->unused
				       : td_arena_alloc(&tracker->tracking->arena, sizeof(*timer));
		TD_TRY(timer ? td_map_put(&timers->armed, address, timer) : td_error_nomem());
		timers->unused = timer->next_unused;
	}
	*timer = (struct armed_timer){ address, td_visit_number(visit, DUE, TD_UNKNOWN),
				       visit->event->record.ts, visit->thread->utid };
	return NULL;
}

static struct td_error *on_dequeue(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct wake_timers *timers = timers_of(tracker);
	struct armed_timer *timer =
		td_map_remove(&timers->armed, (uint64_t)td_visit_number(visit, HRTIMER, 0));
	if (timer) {
		((struct timer_cpu *)td_cpu_slot(tracker, visit->event->record.cpu))->dequeued = *timer;
		timer->next_unused = timers->unused;
		timers->unused = timer;
	}
	return NULL;
}

static bool is_timer_clock(const char *clock)
{
	return clock && (!strcmp(clock, "mono") || !strcmp(clock, "boot") || !strcmp(clock, "tai"));
}

/* Exact on the timer's own clock. On another, the kernel's reading is taken to be at the event that shows it.
 */
static int64_t due_on_trace_clock(const struct td_buffer_info *buffer, const struct expiry *expiry,
				  int64_t due)
{
	int64_t late;
	int64_t now_ts;
	if (buffer->ticks || __builtin_sub_overflow(expiry->now, due, &late) || late < 0)
		return TD_UNKNOWN;
	if (!is_timer_clock(buffer->clock) ||
	    __builtin_add_overflow(expiry->now, buffer->ts_offset, &now_ts) ||
	    (uint64_t)expiry->now_ts - (uint64_t)now_ts > SAME_CLOCK_NS)
		now_ts = expiry->now_ts;
	int64_t due_ts;
	return __builtin_sub_overflow(now_ts, late, &due_ts) ? TD_UNKNOWN : due_ts;
}

static struct td_error *on_expire_entry(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_record *record = &visit->event->record;
	TD_TRY(on_dequeue(tracker, visit));
	struct timer_cpu *cpu = td_cpu_slot(tracker, record->cpu);
	struct armed_timer timer = cpu->dequeued;
	cpu->dequeued.address = 0;

	struct expiry *expiry = expiry_at(tracker, record);
	int64_t now = td_visit_number(visit, NOW, TD_UNKNOWN);
	if (now != expiry->now)
		*expiry = (struct expiry){ .now = now, .now_ts = record->ts };
	expiry->utid = 0;
	if (!timer.address || timer.address != (uint64_t)td_visit_number(visit, HRTIMER, 0) ||
	    td_lost_anywhere(tracker, record->buffer, timer.start_ts, record->ts))
		return NULL;
	expiry->utid = visit->thread->utid;
	expiry->starter_utid = timer.starter_utid;
	expiry->due_ts = due_on_trace_clock(&tracker->info->buffers.at[record->buffer], expiry, timer.due);
	return NULL;
}

static struct td_error *on_expire_exit(struct td_tracker *tracker, const struct td_visit *visit)
{
	timers_of(tracker)->has_exits = true;
	expiry_at(tracker, &visit->event->record)->utid = 0;
	return NULL;
}

static struct td_error *on_gap(struct td_tracker *tracker, const struct td_record *record,
			       const struct td_gap *gap)
{
	(void)gap;
	*(struct timer_cpu *)td_cpu_slot(tracker, record->cpu) = (struct timer_cpu){ 0 };
	return NULL;
}

int64_t td_wake_timer_due(const struct td_tracker *tracker, const struct td_visit *visit,
			  const struct td_thread *woken)
{
	struct expiry *expiry = expiry_at(tracker, &visit->event->record);
	if (expiry->utid != visit->thread->utid)
		return TD_UNKNOWN;
	if (((const struct wake_timers *)tracker)->has_exits)
		return expiry->due_ts;
	// Where the handler's end is not seen, only the first wakeup of the thread that set the timer is its
	// doing.
	if (expiry->starter_utid != woken->utid)
		return TD_UNKNOWN;
	expiry->utid = 0;
	return expiry->due_ts;
}

static void free_timers(struct td_tracker *tracker)
{
	td_map_free(&timers_of(tracker)->armed);
}

static const struct td_subscription subscriptions[] = {
	TD_TIMED("timer", "hrtimer_start", on_start, 0, "hrtimer", "softexpires|expires"),
	TD_TIMED("timer", "hrtimer_cancel", on_dequeue, 0, "hrtimer"),
	TD_TIMED("timer", "hrtimer_expire_entry", on_expire_entry, 0, "hrtimer", "now"),
	TD_TIMED("timer", "hrtimer_expire_exit", on_expire_exit, 0, "hrtimer"),
	{ 0 },
};

const struct td_tracker_class td_wake_timer_tracker = {
	.size = sizeof(struct wake_timers),
	.cpu_size = sizeof(struct timer_cpu),
	.subscriptions = subscriptions,
	.gap = on_gap,
	.free = free_timers,
};
