/* Folded stacks, the input of a flame graph. */
#pragma once

#include "base/table.h"
#include "model/database/selection.h"

enum td_stack_source {
	TD_STACKS_FUNCTIONS, // self time of function_graph calls
	TD_STACKS_SAMPLES, // a count of perf's samples; of several events, the last frame is the event
	TD_STACKS_EVENTS, // a count of the events that have a stack; the last frame is the event
	TD_STACKS_OFF_CPU, // time asleep or waiting, where the thread left its CPU; the last frame is its
			   // state
	TD_STACK_SOURCE_COUNT,
};

/** As --stacks takes it, such as "offcpu". */
const char *td_stack_source_name(enum td_stack_source source);
/** The command that records such stacks. */
const char *td_stack_source_command(enum td_stack_source source);
/** The same, cut down to its arguments where it is trace-cmd record. */
const char *td_stack_source_recording(enum td_stack_source source);

/** Whether the trace has stacks of this kind. Time off the CPU can be folded without: by thread and state. */
struct td_error *td_folded_has_stacks(struct td_db *db, enum td_stack_source source, bool *has);

/**
 * A row for each distinct stack in @scope, sorted: "stack", and its weight as "dur" or "count". A stack is
 * the thread's name and then its frames, outermost first, joined by ';'. In a name, ';' and control
 * characters are written \xNN. The title says what is measured, and the notes what was left out. There may be
 * no rows. *@lacks_user_names, which may be NULL, is set if a mapped file could not be read to name a frame.
 */
struct td_error *td_folded_stacks(struct td_db *db, const struct td_scope *scope, enum td_stack_source source,
				  struct td_table **table, bool *lacks_user_names);
