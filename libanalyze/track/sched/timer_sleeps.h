/* td_timer_sleep: each thread's sleeps on timers that it set itself, and when it went on after each. */
#pragma once

#include "track/sched/absence.h"

extern const struct td_tracker_class td_timer_sleep_tracker;

/** A timer that a thread set. */
struct td_sleep_timer {
	uint64_t address; // 0 if a text hides it
	int64_t ts; // when the sleep began
	int64_t due; // on the timer's own clock
	int64_t due_ts, slack; // or TD_UNKNOWN
	bool is_due_borrowed; // due_ts rests on the reading of another timer, on a clock that is not the
			      // trace's
};

/** @thread is going to sleep on @timer. @visit is the event that shows it. */
struct td_error *td_timer_sleep_begin(struct td_tracker *sleeps, const struct td_visit *visit,
				      struct td_thread *thread, const struct td_sleep_timer *timer);
/** @timer's handler begins at @ts. False if @thread does not sleep on that timer. */
bool td_timer_sleep_fire(struct td_tracker *sleeps, struct td_thread *thread,
			 const struct td_sleep_timer *timer, int64_t ts);
/** That handler ends, or the thread cancels the timer, at @ts, while the thread is on @cpu. */
void td_timer_sleep_go_on(struct td_tracker *sleeps, struct td_thread *thread, uint64_t address, int64_t ts,
			  unsigned cpu, int64_t priority);
/** @stop_asked_ts is TD_UNKNOWN unless the absence was a stop. */
struct td_error *td_timer_sleeps_note_absence(struct td_tracker *sleeps, struct td_thread *thread,
					      const struct td_absence *absence, int64_t stop_asked_ts);
