/* The trackers of threads and their scheduling, as they see each other. */
#pragma once

#include "track/sched/timeline.h"

extern const struct td_tracker_class td_lifetime_tracker, td_wake_timer_tracker, td_wakeup_tracker,
	td_scheduling_tracker;

/** What the scheduling tracker keeps. Any @tracker may ask. */
struct td_timelines *td_scheduling_timelines(const struct td_tracker *tracker);
/** Whether any sched_switch has come yet. */
bool td_scheduling_has_switches(const struct td_tracker *tracker);

/** When the timer whose handler wakes @woken in @visit was due; TD_UNKNOWN if none is known to. */
int64_t td_wake_timer_due(const struct td_tracker *tracker, const struct td_visit *visit,
			  const struct td_thread *woken);
