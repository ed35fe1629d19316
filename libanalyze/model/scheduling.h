/*
 * Slices, thread states and waits. Each has an end, which is the main buffer's if dur is not known. A row
 * overlaps the window @from to @to if it starts before @to, and ends after @from or starts at or after it.
 * Rows are appended whole, in time order, and each search is a seek.
 */
#pragma once

#include "model/rows.h"

struct td_slice_row {
	int64_t ts, dur, end, cpu, utid, priority;
	const char *end_state;
	enum td_quality quality;
};

struct td_state_row {
	int64_t ts, dur, end, utid, cpu, waker_utid, kernel_stack_id, user_stack_id;
	const char *state, *blocked_function;
	enum td_quality quality;
};

struct td_wait_row {
	int64_t ts, dur, end, utid, pid, cpu, priority, expiry_ts, wakeup_ts, waker_utid, waker_cpu;
	const char *comm, *kind, *waker_context;
	enum td_quality quality;
};

typedef TD_VEC(struct td_slice_row) td_slice_list;
typedef TD_VEC(struct td_state_row) td_state_list;

struct td_error *td_model_slices(struct td_model *model, int64_t cpu, int64_t from, int64_t to,
				 td_slice_list *slices);
struct td_error *td_model_states(struct td_model *model, int64_t utid, int64_t from, int64_t to,
				 td_state_list *states);
/** The thread's wait that starts at @ts. Its utid is TD_UNKNOWN if there is none. */
struct td_error *td_model_wait(struct td_model *model, int64_t utid, int64_t ts, struct td_wait_row *wait);

/** The same rows one at a time, through td_reading_next(), for a window that may hold millions. The
 * reading's wants() sees the times, a slice's priority, and a wait's utid, priority, expiry_ts and
 * waker_utid. */
struct td_error *td_model_read_slices(struct td_model *model, int64_t cpu, int64_t from, int64_t to,
				      struct td_reading *reading);
/** The waits, of any thread, that start in the window. */
struct td_error *td_model_read_waits(struct td_model *model, int64_t from, int64_t to,
				     struct td_reading *reading);
struct td_error *td_model_read_states(struct td_model *model, int64_t utid, int64_t from, int64_t to,
				      struct td_reading *reading);
