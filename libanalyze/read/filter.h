/*
 * Event filters in the syntax of trace-cmd report -F: "sched_switch, irq/.*: prev_pid == 0 && CPU != 2".
 * libtraceevent's own filters cannot serve: "ret == -2" matches every record there, and "ret < 0" none.
 */
#pragma once

#include "read/trace.h"

struct td_filter;

/**
 * A filter that keeps what any of the NULL-terminated @expressions matches. Bad syntax, an unknown event and
 * a field that none of its events has are TD_E_INVALID. It must not outlive @trace.
 */
struct td_error *td_filter_new(struct td_trace *trace, const char *const *expressions,
			       struct td_filter **filter);
/** For one thread at a time. A gap is always kept. */
bool td_filter_keeps(struct td_filter *filter, const struct td_record *record);
/** NULL is fine. */
void td_filter_free(struct td_filter *filter);
TD_DEFINE_DROP(filter, struct td_filter, td_filter_free)
