/*
 * A text trace as a source of records. Opening it reads the text once: each event's values go to the spool
 * of its CPU, and the types learn their columns. Streams then make binary records from the spools.
 *
 * A line consists of wrappers (wrappers.c), a head (head.c) and a body (body.c, known.c). Each of the
 * three has a table of dialects.
 *
 *	text.c		opening, and what the trace says of itself
 *	scan.c		what each line is
 *	event.c		the lines of one event
 *	notes.c		the lines between events: headers, and lost events
 *	doubts.c	the lines that are not understood, and those that are missing
 *	machines.c	the choice among the machines in one text
 *	clues.c		what the events show of the machine, and of the program that printed them
 *	graph.c		function_graph's calls
 *	census.c	the CPUs and threads
 *	records.c	events into the spools, and out again as records
 */
#pragma once

#include "base/spool.h"
#include "read/text/head.h"
#include "read/text/lines.h"
#include "read/text/placeholders.h"
#include "read/text/states.h"
#include "read/text/types.h"

/** The events of one CPU in one buffer. */
struct td_text_cpu {
	uint32_t buffer, cpu;
	struct td_spool spool;
	bool starts_with_gap, lacks_start, lacks_pids;
	// function_graph may name the thread only where it changes. Both are below 0 until then.
	int32_t first_pid, current_pid;
	uint64_t holes[2]; // how many of the text's it has a gap for
	int64_t made_up_ts;
};

struct td_text_thread {
	int32_t pid, tgid; // tgid is 0 if no line tells, and TD_UNTOLD if they disagree
	const struct td_string *comm; // the last that a line gave, or NULL
	int64_t syscall; // the one that it is in, or 0
	int64_t made_up_ts;
	bool is_idle; // though its pid is not 0
};

/** What the comments before some events say. It counts only if those events are read. */
struct td_text_header {
	int64_t kept, written; // events
	unsigned cpu_count;
	struct td_worst_latency worst; // if it has a tracer
	const char *release;
};

struct td_text_doubts {
	uint64_t count, first_line; // of the lines that may hide an event
	const char *cause; // of the first that has a known one
	bool is_outside; // of the trace, where other text does no harm
	bool is_in_markup; // of a systrace page, whose scripts have patterns for events
	bool is_in_dump; // which a rule should end
	bool has_headless_events;
	size_t widest; // of the events' lines
	uint64_t widest_count, widest_unread, line_count;
	size_t cut_width; // at which a terminal cut them, or 0
};

struct td_text_machines {
	TD_VEC(struct td_text_machine) all;
	TD_VEC(const struct td_string *) files, choices;
	const struct td_string *last_file, *chosen_host;
	bool is_skipping; // the last event was another machine's
};

enum td_text_hole {
	TD_HOLE_UNREAD,
	TD_HOLE_PAUSE, // between two traces of one machine
};

struct td_text_trace {
	struct td_trace_source source;
	struct td_trace *trace;
	struct td_text_types types;
	struct td_placeholders placeholders;
	struct td_strings names; // of threads, buffers and machines
	struct td_map threads; // by pid
	struct td_map cpus; // by buffer and number
	TD_VEC(struct td_text_cpu *) streams;
	struct td_scratch scratch;
	struct td_spool unread;
	struct td_buf entry; // the values of the event being added
	struct td_map open_calls; // graph.c's
	enum td_text_clock clocks[TD_MAX_BUFFERS];
	struct td_text_header header, next_header;
	struct td_text_doubts doubts;
	struct td_text_machines machines;
	struct td_state_dialect states;
	uint64_t holes[2]; // places where every CPU may lack events
	int64_t printed_events, perf_samples;
	const char *dumped_instance; // NULL for the top buffer
	int32_t switched_cpu; // that function_graph's last switch names, or TD_UNTOLD
	bool is_embedded; // in a trace.dat, so nobody has edited it
	bool is_report; // trace-cmd printed it, not the kernel
	bool is_perf, is_page;
	bool was_overwritten; // some CPU lost its first events
	bool has_header, has_next_header, has_bare_calls;
	bool has_flags_set, has_five_flags, has_switches, has_idle_pids;
	bool lacks_cpus, switches_on_several_cpus, mixes_calls;
};

/** Make the text at @fd the source of @trace. It is not read again. */
struct td_error *td_text_trace_open(struct td_trace *trace, int fd);

/* json.c */
/** Whether the text that begins with @start is a Chrome JSON trace. */
bool td_is_chrome_trace(struct td_chars start);
/** Set *@copy to a scratch file with the kernel's text from it, for the caller to close even on failure. */
struct td_error *td_chrome_trace_copy(int fd, int *copy, bool *is_cut);

/* scan.c */
struct td_error *td_text_scan(struct td_text_trace *text, int fd);

/* notes.c */
/** Act on @line if it is a header, a rule, a loss or the like, and set *@is_note. */
struct td_error *td_text_read_note(struct td_text_trace *text, const struct td_text_line *line,
				   bool *is_note);
/** Whether @line says that events are lost, how many (or TD_UNKNOWN), and where. */
bool td_loss_parse(struct td_chars line, struct td_chars *instance, uint32_t *cpu, int64_t *count);
/** @head is the first that follows text->next_header. */
struct td_error *td_text_accept_header(struct td_text_trace *text, const struct td_head *head);

/* doubts.c */
/** Keep a line that is no event's. If it may hide one, every CPU gets a gap there. */
struct td_error *td_text_keep_other(struct td_text_trace *text, const struct td_text_line *line);
/** Keep a line that is no part of the trace. */
struct td_error *td_text_keep_harmless(struct td_text_trace *text, const struct td_text_line *line);
/** Keep the line of an event that was not understood. The caller sees to a gap. */
struct td_error *td_text_keep_doubted(struct td_text_trace *text, const struct td_text_line *line);
/** Take note of how long an event's line is. */
void td_text_measure(struct td_text_doubts *doubts, size_t width, bool is_understood);
/** The event on line @number, with which the @size bytes at @fd end, has no line end. */
struct td_error *td_text_judge_last_line(struct td_text_trace *text, int fd, uint64_t size, uint64_t number);
/** After the last line: record what is missing or not understood as the trace's damage. */
struct td_error *td_text_tell_doubts(struct td_text_trace *text);

/* machines.c */
/** Take trace-cmd's name of a file off @line, as its machine. Gives whether the line itself named one. */
struct td_error *td_text_take_file(struct td_text_trace *text, struct td_text_line *line, bool *is_named);
/** A header starts another trace of @line's machine, or the trace of another. */
void td_text_restart_machine(struct td_text_trace *text, const struct td_text_line *line);
/** Whether @line, which has no head, belongs to a machine that is not read. */
bool td_text_is_others(const struct td_text_trace *text, const struct td_text_line *line);
/** Set text->machines.is_skipping for the event on @line. */
struct td_error *td_text_admit(struct td_text_trace *text, const struct td_text_line *line,
			       const struct td_head *head);
/** An error unless the choice of a machine was clear. */
struct td_error *td_text_check_machines(const struct td_text_trace *text);
void td_text_machines_free(struct td_text_machines *machines);

/* clues.c */
/** Guess the architecture from info->kernel. */
void td_text_learn_release(struct td_trace_info *info);
/** Learn from a known event, and put right what its line's dialect has wrong. @thread may be NULL. */
struct td_error *td_text_learn(struct td_text_trace *text, struct td_text_cpu *cpu,
			       struct td_text_thread *thread, struct td_head *head, struct td_body *body);
/** Whether Perfetto's traceconv printed it. */
bool td_text_is_from_traceconv(const struct td_text_trace *text);
/** Whether the text's flags tell anything. Some converters print dots for every event. */
bool td_text_has_real_flags(const struct td_text_trace *text);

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
/** Give a time to a line that has none: the earliest that the lines before allow. */
void td_graph_make_up_time(struct td_text_trace *text, struct td_text_cpu *cpu, struct td_head *head);
/** Add the call's entry, its exit or both. @body is scratch space. */
struct td_error *td_graph_call_add(struct td_text_trace *text, struct td_text_cpu *cpu,
				   const struct td_head *head, const struct td_graph_call *call,
				   struct td_body *body);
/** Act on @line if it is " 2)    <idle>-0    =>   rcu_pre-15", and set *@is_switch. */
struct td_error *td_graph_read_switch(struct td_text_trace *text, struct td_chars line, bool *is_switch);
void td_graph_free(struct td_text_trace *text);

/* census.c */
struct td_error *td_text_find_buffer(struct td_text_trace *text, struct td_chars name, uint32_t *index);
/** The CPU @number of @instance. Either is added if it is new. */
struct td_error *td_text_find_cpu(struct td_text_trace *text, struct td_chars instance, uint32_t number,
				  struct td_text_cpu **cpu);
/** Take note of what a line says of a thread. @tgid may be 0. */
struct td_error *td_text_note_thread(struct td_text_trace *text, int32_t pid, struct td_chars comm,
				     int32_t tgid, struct td_text_thread **thread);

/* records.c */
/** @width is that of its line, or 0 if a cut there would have shown. */
struct td_error *td_text_add_event(struct td_text_trace *text, struct td_text_cpu *cpu,
				   const struct td_head *head, const struct td_body *body, size_t width);
struct td_error *td_text_add_gap(struct td_text_trace *text, struct td_text_cpu *cpu, enum td_gap_kind kind,
				 int64_t count);
/** Give @cpu a gap for the text's holes since its last event. */
struct td_error *td_text_add_holes(struct td_text_trace *text, struct td_text_cpu *cpu);
struct td_error *td_text_open_stream(struct td_trace_source *source, size_t index, struct td_stream **stream);
