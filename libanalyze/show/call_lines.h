/* Writing the lines of a call tree: laid out as the kernel's function_graph does, or as rows. */
#pragma once

#include "base/buf.h"

#include <td/table.h>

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
	bool is_far_from_entry; // so that a closing brace needs the function's name
};

/** Set the first three members, and zero the rest. */
struct td_call_writer {
	FILE *out;
	struct td_print_options print;
	bool ticks;
	struct td_printer *printer; // NULL for lines
	struct td_buf line, word;
};

struct td_error *td_call_writer_start(struct td_call_writer *writer);
struct td_error *td_call_writer_add(struct td_call_writer *writer, const struct td_call_line *line);
struct td_error *td_call_writer_finish(struct td_call_writer *writer);
void td_call_writer_free(struct td_call_writer *writer);
