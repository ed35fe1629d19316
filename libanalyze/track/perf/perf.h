/* The trackers of what only perf.data has. */
#pragma once

#include "track/tracker.h"

extern const struct td_tracker_class td_perf_task_tracker, td_perf_sample_tracker;

/** Whether @type is that of perf's own switch records. */
static inline bool td_is_switch_record(const struct td_event_type *type)
{
	return type->is_sample && td_type_field(type, "is_out");
}

/** A subscription's accept(), where scheduling comes from those records and not from sched_switch. */
static inline bool td_accept_with_switch_records(struct td_tracker *tracker, const struct td_event_type *type,
						 struct td_binding *binding)
{
	(void)binding;
	return tracker->info->tasks && tracker->info->tasks->uses_switch_records &&
	       (!type->is_sample || td_is_switch_record(type));
}
