/*
 * A text trace as a source of records. Opening it reads the text once: each event's values go to the spool
 * of its CPU, and the types learn their columns. Streams then make binary records from the spools.
 *
 *	text.c		opening, and what the trace says of itself
 *	scan.c		lines to events, gaps and unread lines
 *	notes.c		the lines between events: headers, and lost events
 *	clues.c		what the events show of the machine
 *	graph.c		function_graph's calls
 *	records.c	events into the spools, and out again as records
 */
#pragma once

#include "base/spool.h"
#include "read/text/head.h"
#include "read/text/placeholders.h"
#include "read/text/types.h"

/** The events of one CPU in one buffer. */
struct td_text_cpu {
	uint32_t buffer, cpu;
	struct td_spool spool;
	bool starts_with_gap, lacks_pids;
	// function_graph may name the thread only where it changes. Both are below 0 until then.
	int32_t first_pid, current_pid;
};

struct td_text_thread {
	int32_t pid, tgid; // tgid is 0 if no line tells, and TD_UNTOLD if they disagree
	const struct td_string *comm; // the last that a line gave, or NULL
	int64_t syscall; // the one that it is in, or 0
};

struct td_text_trace {
	struct td_trace_source source;
	struct td_trace *trace;
	struct td_text_types types;
	struct td_placeholders placeholders;
	struct td_strings names; // of threads and buffers
	struct td_map threads; // by pid
	struct td_map cpus; // by buffer and number
	TD_VEC(struct td_text_cpu *) streams;
	struct td_scratch scratch;
	struct td_spool unread;
	struct td_buf entry; // the values of the event being added
	struct td_map open_calls; // graph.c's
	bool counts_ticks[TD_MAX_BUFFERS];
	int64_t announced_events; // by headers
	bool is_embedded; // in a trace.dat, so nobody has edited it
	bool is_report; // trace-cmd printed it, not the kernel
	bool swaps_dead_states; // it prints X for Z, and Z for X
	bool was_overwritten; // some CPU lost its first events
	bool has_timeless_calls;
	bool has_header;
};

/** Make the text at @fd the source of @trace. It is not read again. */
struct td_error *td_text_trace_open(struct td_trace *trace, int fd);

/* text.c */
/** The CPU @number of @instance. Either is added if it is new. */
struct td_error *td_text_find_cpu(struct td_text_trace *text, struct td_chars instance, uint32_t number,
				  struct td_text_cpu **cpu);
/** Take note of what a line says of a thread. @tgid may be 0. */
struct td_error *td_text_note_thread(struct td_text_trace *text, int32_t pid, struct td_chars comm,
				     int32_t tgid, struct td_text_thread **thread);

/* scan.c */
struct td_error *td_text_scan(struct td_text_trace *text, int fd);

/* notes.c */
/** Act on @line if it is a header, a rule or the like, and set *@is_note. */
struct td_error *td_text_read_note(struct td_text_trace *text, struct td_chars line, bool *is_note);
/** Whether @line says that events are lost, how many (or TD_UNKNOWN), and where. */
bool td_loss_parse(struct td_chars line, struct td_chars *instance, uint32_t *cpu, int64_t *count);

/* clues.c */
/** Guess the architecture from info->kernel. */
void td_text_learn_release(struct td_trace_info *info);
void td_text_learn(struct td_text_trace *text, struct td_text_thread *thread, const struct td_body *body);

/* graph.c */
/** What follows a head in function_graph's text: "  4.038 us  |    name();" */
struct td_graph_call {
	struct td_chars function, arguments, retval; // each may be empty
	int32_t depth;
	int64_t dur; // or TD_UNKNOWN
	bool enters, exits;
};

/** Without the duration and the indentation. */
struct td_chars td_graph_text(struct td_chars columns);
bool td_graph_call_parse(struct td_chars columns, struct td_graph_call *call);
/** Add the call's entry, its exit or both. @body is scratch space. */
struct td_error *td_graph_call_add(struct td_text_trace *text, struct td_text_cpu *cpu,
				   const struct td_head *head, const struct td_graph_call *call,
				   struct td_body *body);
void td_graph_free(struct td_text_trace *text);

/* records.c */
struct td_error *td_text_add_event(struct td_text_trace *text, struct td_text_cpu *cpu,
				   const struct td_head *head, const struct td_body *body);
struct td_error *td_text_add_gap(struct td_text_trace *text, struct td_text_cpu *cpu, int64_t count);
struct td_error *td_text_open_stream(struct td_trace_source *source, size_t index, struct td_stream **stream);
