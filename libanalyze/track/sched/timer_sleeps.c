#include "track/sched/timer_sleeps.h"

#include "model/amend.h"

struct wait_key {
	int64_t ts, id;
};

/* A thread's latest. Its row is written when the next begins. */
struct sleep {
	struct td_sleep_timer timer;
	int64_t id; // 0 if it has had none
	int64_t fired_ts, run_ts, cpu, priority; // or TD_UNKNOWN
	struct wait_key wait; // that has its expiry; the id is TD_UNKNOWN if none does
	bool left_cpu; // run_ts is a switch-in
	enum td_quality quality;
};

struct timer_sleeps {
	struct td_tracker base;
	struct td_sink *sink;
	TD_VEC(struct wait_key) overtaken; // waits after which a stop kept the thread from its work
};

static struct td_error *write_row(struct td_tracker *tracker, const struct td_thread *thread,
				  const struct sleep *sleep, int64_t next_ts)
{
	const struct td_sleep_timer *timer = &sleep->timer;
	bool kept = sleep->cpu == TD_UNKNOWN ? td_keeps_time(tracker, timer->ts, next_ts)
					     : td_keeps(tracker, (unsigned)sleep->cpu, timer->ts, next_ts);
	if (!sleep->id || !kept)
		return NULL;
	unsigned buffer = td_switch_buffer(tracker);
	bool cut =
		td_lost_anywhere(tracker, buffer, timer->ts, next_ts == TD_UNKNOWN ? sleep->run_ts : next_ts);
	enum td_quality doubt = timer->is_due_borrowed || !timer->address ? TD_INFERRED : TD_EXACT;
	return td_sink_append(((struct timer_sleeps *)tracker)->sink,
			      TD_ROW(td_integer(thread->utid), td_integer(timer->ts), td_integer(sleep->id),
				     td_integer_if_known(timer->due_ts), td_integer_if_known(timer->slack),
				     td_integer_if_known(sleep->fired_ts), td_integer_if_known(sleep->run_ts),
				     td_integer_if_known(next_ts), td_integer(sleep->wait.id != TD_UNKNOWN),
				     td_integer_if_known(sleep->cpu), td_integer_if_known(sleep->priority),
				     td_quality_value(cut ? TD_CUT : td_max(doubt, sleep->quality)),
				     td_integer(buffer)));
}

struct td_error *td_timer_sleep_begin(struct td_tracker *sleeps, const struct td_visit *visit,
				      struct td_thread *thread, const struct td_sleep_timer *timer)
{
	struct sleep *sleep = td_thread_slot(sleeps, thread);
	// After a signal, a stop or a needless wakeup, the call starts over for the same time.
	if (sleep->id && sleep->fired_ts == TD_UNKNOWN && sleep->timer.due == timer->due) {
		sleep->timer.address = timer->address;
		sleep->run_ts = TD_UNKNOWN;
		sleep->left_cpu = false;
		return NULL;
	}
	TD_TRY(write_row(sleeps, thread, sleep, td_max(timer->ts, sleep->timer.ts)));
	*sleep = (struct sleep){
		.timer = *timer,
		.id = visit->event->eid,
		.fired_ts = TD_UNKNOWN,
		.run_ts = TD_UNKNOWN,
		.cpu = TD_UNKNOWN,
		.priority = TD_UNKNOWN,
		.wait.id = TD_UNKNOWN,
	};
	return NULL;
}

bool td_timer_sleep_fire(struct td_tracker *sleeps, struct td_thread *thread,
			 const struct td_sleep_timer *timer, int64_t ts)
{
	struct sleep *sleep = td_thread_slot(sleeps, thread);
	if (!sleep->id || sleep->timer.address != timer->address || sleep->fired_ts != TD_UNKNOWN)
		return false;
	sleep->fired_ts = ts;
	if (timer->due_ts != TD_UNKNOWN)
		sleep->timer.due_ts = timer->due_ts;
	sleep->timer.is_due_borrowed &= timer->due_ts == TD_UNKNOWN;
	return true;
}

void td_timer_sleep_go_on(struct td_tracker *sleeps, struct td_thread *thread, uint64_t address, int64_t ts,
			  unsigned cpu, int64_t priority)
{
	struct sleep *sleep = td_thread_slot(sleeps, thread);
	if (!address || sleep->timer.address != address || sleep->left_cpu)
		return;
	sleep->run_ts = ts;
	sleep->cpu = cpu;
	sleep->priority = priority;
}

static bool ends_sleep(const struct sleep *sleep, const struct td_absence *absence)
{
	if (sleep->run_ts != TD_UNKNOWN)
		return false;
	// With no address, the handler goes unseen. It has most likely run if the thread leaves only after
	// that time.
	if (!sleep->timer.address && absence->left_ts > sleep->timer.due_ts)
		return false;
	// A thread can be preempted on its way to sleep, and then the timer may fire meanwhile.
	return absence->state.letter != 'R' || sleep->fired_ts != TD_UNKNOWN;
}

struct td_error *td_timer_sleeps_note_absence(struct td_tracker *sleeps, struct td_thread *thread,
					      const struct td_absence *absence, int64_t stop_asked_ts)
{
	struct sleep *sleep = td_thread_slot(sleeps, thread);
	if (td_likely(!sleep->id))
		return NULL;
	bool by_timer = absence->wait_id != TD_UNKNOWN && absence->expiry_ts != TD_UNKNOWN &&
			absence->expiry_ts == sleep->timer.due_ts && sleep->wait.id == TD_UNKNOWN;
	// A stop that is pending when the thread wakes takes it before it is back in user space.
	bool overtaken = stop_asked_ts != TD_UNKNOWN && sleep->run_ts >= stop_asked_ts;
	if (!by_timer && !overtaken && !ends_sleep(sleep, absence))
		return NULL;
	if (overtaken && sleep->wait.id != TD_UNKNOWN)
		TD_TRY(td_vec_push(&((struct timer_sleeps *)sleeps)->overtaken, sleep->wait));
	sleep->wait = (struct wait_key){ absence->woken_ts, by_timer ? absence->wait_id : TD_UNKNOWN };
	sleep->run_ts = absence->back_ts;
	sleep->left_cpu = true;
	sleep->cpu = absence->back_ts == TD_UNKNOWN ? TD_UNKNOWN : absence->cpu;
	sleep->priority = absence->priority;
	sleep->quality = td_max(sleep->quality, absence->quality);
	return NULL;
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	return write_row(tracker, thread, td_thread_slot(tracker, thread), TD_UNKNOWN);
}

static struct td_error *amend(struct td_tracker *tracker, sqlite3 *sqlite)
{
	td_vec_each(wait, &((struct timer_sleeps *)tracker)->overtaken)
		TD_TRY(td_amend_expiry(sqlite, wait->ts, wait->id));
	return NULL;
}

static struct td_error *start(struct td_tracker *tracker)
{
	return td_loader_sink(tracker->options->loader, "td_timer_sleep",
			      &((struct timer_sleeps *)tracker)->sink);
}

static void free_sleeps(struct td_tracker *tracker)
{
	td_vec_free(&((struct timer_sleeps *)tracker)->overtaken);
}

const struct td_tracker_class td_timer_sleep_tracker = {
	.size = sizeof(struct timer_sleeps),
	.thread_size = sizeof(struct sleep),
	.start = start,
	.thread_end = thread_end,
	.amend = amend,
	.free = free_sleeps,
};
