/* The table of trackers. Those that tell threads apart come first, so that the others see the result. */
#include "track/guests.h"
#include "track/perf/perf.h"
#include "track/power/power.h"
#include "track/sched/runqueues.h"
#include "track/sched/scheduling.h"
#include "track/sched/stops.h"
#include "track/sched/timer_sleeps.h"
#include "track/sched/wake_timers.h"
#include "track/span/span.h"
#include "track/symbols.h"

const struct td_tracker_class *const td_trackers[] = {
	&td_lifetime_tracker, // births, renames, execs and exits
	&td_perf_task_tracker,
	&td_wake_timer_tracker,
	&td_wakeup_tracker,
	&td_scheduling_tracker,
	&td_other_scheduler_tracker,
	&td_stop_tracker, // these three take what the scheduling tracker ends
	&td_timer_sleep_tracker,
	&td_runqueue_tracker,
	&td_symbol_tracker,
	&td_mapping_tracker,
	&td_stack_tracker,
	&td_perf_sample_tracker,
	&td_power_tracker,
	&td_guest_tracker,
#define TD_SPAN_KIND(kind, tracker, ...) &(tracker),
#include "model/span_kind_rows.h"
#undef TD_SPAN_KIND
	&td_unrecorded_irq_tracker,
	&td_span_rows_tracker, // last of the spans, since it sums up what the others finish
	NULL,
};
