/* Timers that wake threads. */
#pragma once

#include "track/tracker.h"

extern const struct td_tracker_class td_wake_timer_tracker;

/** @visit wakes @woken. Set *@due_ts to when the timer whose handler does so was due, or to TD_UNKNOWN. */
struct td_error *td_wake_timers_note_wake(struct td_tracker *tracker, const struct td_visit *visit,
					  struct td_thread *woken, int64_t *due_ts);
/** Whether @visit's event comes from within a timer's handler. */
bool td_wake_timers_in_handler(const struct td_tracker *timers, const struct td_visit *visit);
