/* The rows of sched_slice, thread_state and sched_wait as they are posted. Integers may be TD_UNKNOWN. */
#pragma once

#include "format/task_state.h"
#include "track/context.h"
#include "track/tracker.h"

/** What all three have. */
struct td_posted_interval {
	int64_t ts, end, id, cpu;
	uint32_t utid, buffer;
	enum td_quality quality;
};

struct td_posted_slice {
	struct td_posted_interval is;
	int64_t priority;
	struct td_task_state end_state; // no letter if it is unknown
};

struct td_posted_state {
	struct td_posted_interval is;
	struct td_switch_stack stack;
	uint32_t waker_utid;
	struct td_task_state state; // no letter for Running
};

struct td_posted_wait {
	struct td_posted_interval is;
	const struct td_string *comm;
	const char *kind;
	int64_t priority, expiry_ts, waking_ts, wakeup_ts, waker_cpu;
	int32_t pid;
	uint32_t waker_utid;
	enum td_context context;
};

td_row_writer_fn td_write_slices, td_write_states, td_write_waits;
