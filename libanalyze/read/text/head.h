/*
 * The columns that start an event's line, in any of these layouts:
 *
 *	     bash-316     (  316) [000] d.h1.   258.764087: BODY	tracefs, atrace, trace-cmd report
 *	 bash-316       0d.h1. 158112us#: BODY				latency-format, a dump on oops
 *	  258.764087 |   0)   bash-316   |  d.h1. | BODY		function_graph
 */
#pragma once

#include "read/text/chars.h"

enum {
	TD_UNTOLD = -1, // a pid or flags that the line leaves out
	TD_COMM_COLUMN = 16,
	TD_SHORT_COMM_COLUMN = 8, // in the latency layout
};

struct td_head {
	struct td_chars instance; // trace-cmd report's prefix; empty for the top buffer
	struct td_chars comm, body;
	size_t comm_column; // how wide the name is with its padding
	int32_t pid, tgid; // tgid is 0 if the line does not tell
	uint32_t cpu;
	int32_t flags, preempt_count; // as in a binary record
	int64_t ts, resolution;
	bool ticks; // ts is a bare count
	bool is_graph;
};

bool td_head_parse(struct td_chars line, struct td_head *head);
/** Read "comm-pid", with blanks around it. */
bool td_task_parse(struct td_chars text, struct td_chars *comm, int32_t *pid);
/** Take the " 3)" with which function_graph names a CPU. */
bool td_take_graph_cpu(struct td_chars *line, uint32_t *cpu);
