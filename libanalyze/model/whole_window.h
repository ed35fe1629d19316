/*
 * All the rows of a window, one at a time through td_reading_next(), for a program that draws a whole trace.
 * The window includes both of its ends. Finding what began before it takes a scan, as the drawing does.
 */
#pragma once

#include "model/scheduling.h"
#include "model/spans.h"

/** Gives a td_span_row for each span of @kind, by start and outer first. Its end is not set. */
struct td_error *td_model_read_all_spans(struct td_model *model, enum td_span_kind kind, int64_t from,
					 int64_t to, struct td_reading *reading);

/** The start of a wait that is no preemption. */
struct td_wakeup_row {
	int64_t ts, dur, pid, cpu, priority, waker_utid, waker_cpu;
	const char *comm;
	bool at_switch_out; // the thread left its CPU at this very time
};

struct td_error *td_model_read_wakeups(struct td_model *model, int64_t from, int64_t to,
				       struct td_reading *reading);
/** Gives a td_state_row for each state off a CPU that a loss overlaps, by thread and time. */
struct td_error *td_model_read_cut_states(struct td_model *model, int64_t from, int64_t to,
					  struct td_reading *reading);

struct td_error *td_model_has_slices(struct td_model *model, bool *has);

/** The thread that left @cpu at @ts, and its state. Its utid is TD_UNKNOWN if no event tells. */
struct td_leaving_row {
	int64_t utid, priority;
	const char *state;
};

struct td_error *td_model_leaving(struct td_model *model, int64_t cpu, int64_t ts,
				  struct td_leaving_row *row);

struct td_eid_row {
	int64_t eid;
};

typedef TD_VEC(struct td_eid_row) td_eid_list;

/** Append, in order, the sched_waking events that began no wait, as their thread had not gone to sleep. */
struct td_error *td_model_idle_wakings(struct td_model *model, td_eid_list *events);

/** How many events of a buffer come before the one with this key, and how many of its gaps have ended by @ts.
 */
struct td_error *td_model_count_earlier_events(struct td_model *model, int64_t buffer_id, int64_t ts,
					       int64_t eid, int64_t *count);
struct td_error *td_model_count_ended_gaps(struct td_model *model, int64_t buffer_id, int64_t ts,
					   int64_t *count);
