/* The table of trackers. Those that tell threads apart come first, so that the others see the result. */
#include "track/scheduling.h"
#include "track/symbols.h"

const struct td_tracker_class *const td_trackers[] = {
	&td_lifetime_tracker, // births, renames, execs and exits
	&td_wake_timer_tracker, &td_scheduling_tracker, &td_symbol_tracker,
	&td_mapping_tracker,	&td_stack_tracker,	NULL,
};
