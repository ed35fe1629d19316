/* One stay of a thread off the CPU, as its timeline tells it to the trackers that build on it. */
#pragma once

#include "format/task_state.h"
#include "track/tracker.h"

struct td_absence {
	struct td_task_state state; // in which it left
	bool shown_as_runnable; // the switch said R, and only a later wakeup showed that it slept
	int64_t left_ts;
	int64_t state_id; // of that state's row in thread_state
	enum td_quality quality; // of that row

	int64_t woken_ts; // the end of that row; TD_UNKNOWN if it was not seen
	uint32_t waker_utid; // or 0
	int64_t expiry_ts; // when the timer that woke it was due, or TD_UNKNOWN
	int64_t wait_id; // of the row in sched_wait that begins at woken_ts, or TD_UNKNOWN

	int64_t back_ts; // TD_UNKNOWN if it did not come back; then the next two mean nothing
	int64_t cpu, priority;
};
