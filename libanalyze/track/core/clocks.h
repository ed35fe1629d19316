/*
 * Which buffers share a clock. trace-cmd gives every buffer the top one's clock name, so names are checked
 * against events: a buffer with switches knows who was on each CPU, and one on the same clock must agree.
 */
#pragma once

#include "track/tracking.h"

struct td_clock_check {
	const struct td_trace_info *info;
	struct td_checked_buffer *buffers;
	TD_VEC(struct td_witness) witnesses;
	struct td_arena arena;
};

/** Start with a zeroed @check. */
struct td_error *td_clock_check_start(struct td_clock_check *check, const struct td_trace_info *info);
void td_clock_check_free(struct td_clock_check *check);

/** Take every event and gap, in merge order... */
void td_clock_check_record(struct td_clock_check *check, const struct td_record *record);
/** ...and then each sched_switch once more. */
struct td_error *td_clock_check_switch(struct td_clock_check *check, const struct td_record *record,
				       int64_t next_pid);

/** Give each buffer its id, and warn of wrong names. A buffer with no evidence goes with @switch_buffer. */
void td_clock_check_judge(struct td_clock_check *check, unsigned switch_buffer,
			  const struct td_tracking_options *options, unsigned *clock_ids);
