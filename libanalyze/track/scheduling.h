/* The trackers of threads and their scheduling, as the dispatcher and each other see them. */
#pragma once

#include "track/context.h"
#include "track/threads.h"

extern const struct td_tracker_class td_lifetime_tracker, td_wake_timer_tracker, td_wakeup_tracker,
	td_scheduling_tracker;

/** The thread of @record, which is on the clock of the switches, given who they put on its CPU. */
struct td_error *td_scheduling_find_current(struct td_tracker *scheduling, const struct td_record *record,
					    struct td_life **life);
/** Whether any sched_switch has come yet. */
bool td_scheduling_has_switches(const struct td_tracker *scheduling);

/** When the timer whose handler wakes @woken in @visit was due; TD_UNKNOWN if none is known to. */
int64_t td_wake_timer_due(const struct td_tracker *tracker, const struct td_visit *visit,
			  const struct td_thread *woken);
