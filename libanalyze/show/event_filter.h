/* Choosing stored events by their fields: --filter and --involving. */
#pragma once

#include "model/stored_event.h"

struct td_event_filter;
struct td_resolver;

/**
 * A filter as in read/filter.h, for the types of @count traces, which are numbered one after another from 0.
 * Types of which it keeps nothing are no longer selected. Free *@filter even after an error.
 */
struct td_error *td_event_filter_new(struct td_stored_types *const *types, size_t count,
				     const char *const *expressions, struct td_event_filter **filter);
bool td_event_filter_keeps(struct td_event_filter *filter, size_t type_number,
			   const struct td_stored_event *event, struct td_resolver *resolver);
void td_event_filter_free(struct td_event_filter *filter);

/** Keep only the events that one of these @pids recorded, or that name one of them in a field. */
struct td_error *td_select_involving(struct td_stored_types *types, const char *pids);
