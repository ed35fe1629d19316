/* Writing the lines of a call tree: laid out as the kernel's function_graph does, or as rows. */
#pragma once

#include "show/writer.h"

enum td_call_line_kind {
	TD_LINE_ENTER,
	TD_LINE_LEAF, // a whole call that made no other
	TD_LINE_RETURN,
	TD_LINE_EVENT,
	TD_LINE_INTERRUPT,
	TD_LINE_INTERRUPT_END,
	TD_LINE_SWITCH,
	TD_LINE_LOST,
};

struct td_call_line {
	enum td_call_line_kind kind;
	int64_t ts, cpu, pid, depth;
	int64_t dur, value; // of a call that has returned; each may be TD_UNKNOWN
	const char *comm, *name, *text; // the last two may be NULL
	bool ticks; // the clock of its buffer counts them
	bool is_far_from_entry; // so that a closing brace needs the function's name
};

struct td_error *td_call_lines_start(struct td_show_writer *writer);
struct td_error *td_call_line_write(struct td_show_writer *writer, const struct td_call_line *line);
