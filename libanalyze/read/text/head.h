/*
 * The columns that start an event's line, in any of these layouts:
 *
 *	     bash-316     (  316) [000] d.h1.   258.764087: BODY	tracefs, atrace, trace-cmd report
 *	 bash-316       0d.h1. 158112us#: BODY				latency-format, a dump on oops
 *	  258.764087 |   0)   bash-316   |  d.h1. | BODY		function_graph
 *	     bash   316 [000]   258.764087: sched:BODY			perf script
 *	     bash   316   0 9 00000001 00000002 [00b0c95a] 284.442ms (+0.003ms): BODY	verbose
 *	CPU:0 ts:5100 ffffffc008700000  ffffffc0080d0008  BODY		pstore
 *	254,0    0   108.007392046   417  Q  RS 0 + 8 [dd]		blk_classic
 */
#pragma once

#include "read/text/chars.h"

enum {
	TD_UNTOLD = -1, // a pid or flags that the line leaves out
	TD_COMM_COLUMN = 16,
	TD_SHORT_COMM_COLUMN = 8, // in the latency layout
};

enum td_text_clock {
	TD_TEXT_NO_TIME,
	TD_TEXT_NANOSECONDS,
	TD_TEXT_TICKS,
};

enum td_text_printer {
	TD_BY_FTRACE, // the kernel or trace-cmd
	TD_BY_GRAPH,
	TD_BY_PERF,
	TD_BY_PERF_SAMPLE, // or any other record of perf's that is not a tracepoint
};

struct td_head {
	struct td_chars instance; // trace-cmd report's prefix; empty for the top buffer
	struct td_chars comm, body;
	size_t comm_column; // how wide the name is with its padding
	int32_t pid, tgid; // tgid is 0 if the line does not tell
	uint32_t cpu; // 0 if it lacks_cpu
	int32_t flags, preempt_count; // as in a binary record
	int64_t ts, resolution;
	enum td_text_clock clock;
	enum td_text_printer printer;
	bool lacks_cpu, has_five_flags;
	bool may_lack_digit; // the last of five flags would be the first digit of ts, if there are only four
	bool is_relative; // ts counts from the start of the trace
};

bool td_head_parse(struct td_chars line, struct td_head *head);
/** Whether @line has a part of a head: a time as events have it, or a pid and a CPU. */
bool td_resembles_head(struct td_chars line);

/* columns.c */
/** Read "comm-pid", with blanks around it. */
bool td_task_parse(struct td_chars text, struct td_chars *comm, int32_t *pid);
/** Take the " 3)" with which function_graph names a CPU. */
bool td_take_graph_cpu(struct td_chars *line, uint32_t *cpu);
/** Take function_graph's "+ 17.326 us   |". For blanks and a bar, *@dur is TD_UNKNOWN. */
bool td_take_graph_duration(struct td_chars *line, int64_t *dur);
bool td_take_pid(struct td_chars *line, int32_t *pid);
/** Take "d.h1.". */
bool td_take_flags(struct td_chars *line, struct td_head *head);
/** Take blanks, then "258.764087", "158112us", "284.442ms" or a count of ticks. */
bool td_take_time(struct td_chars *line, struct td_head *head);
