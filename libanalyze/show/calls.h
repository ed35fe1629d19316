/*
 * function_graph's events as the lines of a call tree. A call that makes no other is one line, so a line may
 * have to wait for the next event of its CPU.
 */
#pragma once

#include "show/call_lines.h"
#include "show/sources.h"

struct td_calls;

/** Whether events of @type enter a function or return from one. */
bool td_is_call_entry(const struct td_stored_type *type);
bool td_is_call_return(const struct td_stored_type *type);

/** Free *@calls even after an error. */
struct td_error *td_calls_new(struct td_shown_trace *trace, struct td_show_writer *writer,
			      struct td_calls **calls);
struct td_error *td_calls_event(struct td_calls *calls, const struct td_stored_event *event);
struct td_error *td_calls_gap(struct td_calls *calls, const struct td_stored_gap *gap);
/** Write the lines that still wait. */
struct td_error *td_calls_finish(struct td_calls *calls);
void td_calls_free(struct td_calls *calls);
