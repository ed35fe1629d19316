/* td_stop: the sleeps that were stops by a signal or a debugger, or by the freezer. */
#pragma once

#include "track/sched/absence.h"

extern const struct td_tracker_class td_stop_tracker;

/** @visit, an event of a task, wakes @woken. */
void td_stops_note_wake(struct td_tracker *stops, const struct td_visit *visit, struct td_thread *woken);
/** Write @absence's row, if it was a stop. Then *@asked_ts is when that was asked for, if known. */
struct td_error *td_stops_note_absence(struct td_tracker *stops, struct td_thread *thread,
				       const struct td_absence *absence, int64_t *asked_ts);
