/* A layout is a row of columns. A column that is optional succeeds where it is absent. */
#include "read/text/head.h"

#include "format/limits.h"

enum {
	WIDEST_TASK = 320, // with an instance's name, or the long names that Android puts in
	WIDEST_PERF_TASK = 64,
	WIDEST_GRAPH_TASK = 40,
	NARROWEST_DURATION = 10,
	MOST_COLUMNS = 8,
};

typedef bool column(struct td_chars *line, struct td_head *head);

static bool pid(struct td_chars *line, struct td_head *head)
{
	return td_take_pid(line, &head->pid) && td_chars_skip_blanks(line);
}

/* "(  316)", or dashes where the kernel has not saved it */
static bool optional_tgid(struct td_chars *line, struct td_head *head)
{
	if (td_chars_take(line, "(")) {
		td_take_pid(line, &head->tgid);
		td_chars_take_until(line, ")");
		td_chars_take(line, ")");
		td_chars_skip_blanks(line);
	}
	return true;
}

static bool cpu(struct td_chars *line, struct td_head *head)
{
	return td_chars_take_index(line, TD_MAX_CPUS, &head->cpu);
}

static bool bracketed_cpu(struct td_chars *line, struct td_head *head)
{
	return td_chars_take(line, "[") && cpu(line, head) && td_chars_take(line, "]");
}

/* "d.h1.", or "-0x9" from trace-cmd report -R */
static bool flags(struct td_chars *line, struct td_head *head)
{
	uint64_t bits;
	if (!td_chars_take(line, "-0x") || !td_chars_take_hex(line, &bits))
		return td_take_flags(line, head);
	head->flags = (uint8_t)bits;
	head->preempt_count = TD_UNTOLD;
	return true;
}

static bool optional_flags(struct td_chars *line, struct td_head *head)
{
	td_chars_skip_blanks(line);
	flags(line, head);
	return true;
}

static bool time_and_colon(struct td_chars *line, struct td_head *head)
{
	if (!td_take_time(line, head))
		return false;
	line->at += line->at < line->end && td_is_among(*line->at, " " TD_DELAY_MARKS);
	if (!td_chars_take(line, ":"))
		return false;
	if (!td_chars_take_shape(line, " (+9)")) // from trace-cmd report --ts-diff
		td_chars_take_shape(line, " (+-9)");
	return true;
}

/* " 9 00000001 00000002 [00b0c95a] 284.442ms (+0.003ms):": the flags, the preemption count, an index... */
static bool verbose_columns(struct td_chars *line, struct td_head *head)
{
	uint32_t bits;
	uint64_t depths;
	if (!td_chars_take_index(line, UINT8_MAX + 1, &bits) || !td_chars_take(line, " ") ||
	    !td_chars_take_hex(line, &depths) || !td_chars_take_shape(line, " %x [%x]"))
		return false;
	head->flags = (int32_t)bits;
	head->preempt_count = (uint8_t)depths;
	return td_take_time(line, head) && td_chars_take_shape(line, " (+9.9ms):");
}

/* "316" or "316/317". An exiting thread is -1. */
static bool perf_ids(struct td_chars *line, struct td_head *head)
{
	if (!td_chars_take(line, "-1") && !td_take_pid(line, &head->pid))
		return false;
	if (td_chars_take(line, "/")) {
		head->tgid = td_max(head->pid, 0);
		head->pid = TD_UNTOLD;
		if (!td_chars_take(line, "-1") && !td_take_pid(line, &head->pid))
			return false;
	}
	return td_chars_skip_blanks(line);
}

static bool optional_perf_cpu(struct td_chars *line, struct td_head *head)
{
	head->lacks_cpu = !td_chars_start(*line, "[");
	return head->lacks_cpu || bracketed_cpu(line, head);
}

/* "sched:" before a tracepoint's name. Any other event may have modifiers, as in "cycles:ppp:". */
static bool perf_system(struct td_chars *line, struct td_head *head)
{
	bool has_period = td_chars_take_shape(line, "~9 ");
	td_chars_skip_blanks(line);
	struct td_chars rest = *line, system = td_chars_take_until(&rest, ": ");
	td_chars_take(&rest, ":");
	struct td_chars after = rest, name = td_chars_take_name(&after);
	while (name.at < name.end && td_is_among(*name.at, "ukhpPGHSDIWeb"))
		name.at++;
	if (name.at < name.end && td_chars_start(after, ":"))
		*line = rest;
	else
		head->printer = TD_BY_PERF_SAMPLE;
	return head->clock == TD_TEXT_NANOSECONDS &&
	       (head->printer == TD_BY_PERF || has_period || td_chars_start(system, "PERF_RECORD_"));
}

static bool optional_graph_time(struct td_chars *line, struct td_head *head)
{
	struct td_chars rest = *line;
	struct td_head timed = *head;
	if (td_take_time(&rest, &timed) && td_chars_take(&rest, " |")) {
		*line = rest;
		*head = timed;
	}
	return true;
}

static bool optional_graph_cpu(struct td_chars *line, struct td_head *head)
{
	head->lacks_cpu = !td_take_graph_cpu(line, &head->cpu);
	return true;
}

static bool optional_graph_task(struct td_chars *line, struct td_head *head)
{
	const char *bar = memchr(line->at, '|', td_min(td_chars_size(*line), WIDEST_GRAPH_TASK));
	if (bar && td_task_parse((struct td_chars){ line->at, bar }, &head->comm, &head->pid))
		line->at = bar + 1;
	return true;
}

/* Older kernels have no bar between the flags and the duration. */
static bool optional_graph_flags(struct td_chars *line, struct td_head *head)
{
	struct td_chars rest = *line;
	struct td_head flagged = *head;
	td_chars_skip_blanks(&rest);
	if (!td_take_flags(&rest, &flagged))
		return true;
	if (td_chars_take(&rest, " |") ||
	    td_take_graph_duration(&(struct td_chars){ rest.at, rest.end }, &(int64_t){ 0 }) ||
	    td_chars_find(rest, "========")) {
		*line = rest;
		*head = flagged;
	}
	return true;
}

/* Every column is optional. A line that lacks its time or its owner must look like a call to count. */
static bool graph_body(struct td_chars *line, struct td_head *head)
{
	struct td_chars rest = *line;
	bool has_owner = !head->lacks_cpu || head->pid != TD_UNTOLD;
	if (head->clock != TD_TEXT_NO_TIME && has_owner)
		return true;
	if (td_chars_take_shape(&rest, "~==========> |") || td_chars_take_shape(&rest, "~<========== |"))
		return true;
	bool has_duration = td_take_graph_duration(&rest, &(int64_t){ 0 }) && td_chars_start(rest, " ") &&
			    (has_owner || td_chars_size(*line) - td_chars_size(rest) >= NARROWEST_DURATION);
	return (has_duration || head->clock != TD_TEXT_NO_TIME) &&
	       (td_chars_find(rest, ") {") || td_chars_find(rest, ");") || td_chars_find(rest, " }") ||
		td_chars_find(rest, " /* "));
}

static bool pstore_columns(struct td_chars *line, struct td_head *head)
{
	return td_chars_take(line, "CPU:") && cpu(line, head) && td_chars_take(line, " ts:") &&
	       td_take_time(line, head) && td_chars_take_shape(line, " %x~%x ");
}

/* The device belongs to the body, which therefore is the whole line. */
static bool blk_classic_columns(struct td_chars *line, struct td_head *head)
{
	struct td_chars rest = *line;
	return td_chars_take_shape(&rest, "~9,9 ") && cpu(&rest, head) && td_take_time(&rest, head) &&
	       head->clock == TD_TEXT_NANOSECONDS && pid(&rest, head);
}

static const struct layout {
	char after_name; // a name may hold anything, so each of these characters gets its try
	size_t widest_task, comm_column;
	enum td_text_printer printer;
	column *columns[MOST_COLUMNS];
} layouts[] = {
	{ '-', WIDEST_TASK, TD_COMM_COLUMN,
	  .columns = { pid, optional_tgid, bracketed_cpu, optional_flags, time_and_colon } },
	{ '-', WIDEST_TASK, TD_SHORT_COMM_COLUMN,
	  .columns = { pid, optional_tgid, cpu, flags, time_and_colon } },
	{ .printer = TD_BY_GRAPH,
	  .columns = { optional_graph_time, optional_graph_cpu, optional_graph_task, optional_graph_flags,
		       graph_body } },
	{ ' ',
	  WIDEST_PERF_TASK,
	  TD_COMM_COLUMN,
	  TD_BY_PERF,
	  { perf_ids, optional_perf_cpu, time_and_colon, perf_system } },
	{ ' ', WIDEST_PERF_TASK, TD_COMM_COLUMN, .columns = { pid, cpu, verbose_columns } },
	{ .columns = { pstore_columns } },
	{ .columns = { blk_classic_columns } },
};

static bool parse_columns(const struct layout *layout, struct td_chars rest, struct td_head *head)
{
	struct td_chars none = { rest.at, rest.at };
	*head = (struct td_head){
		none, none, .pid = TD_UNTOLD, .flags = TD_UNTOLD, .resolution = 1, .printer = layout->printer
	};
	for (column *const *take = layout->columns; *take; take++)
		if (!(*take)(&rest, head))
			return false;
	head->body = rest;
	return true;
}

/* A name of the kernel's length may hold anything. A longer one, as Android has, holds no other columns. */
static bool is_name(struct td_chars comm)
{
	return td_chars_size(comm) <= TD_COMM_COLUMN ||
	       !(td_chars_find(comm, "  ") || td_chars_find(comm, ": ") || td_chars_find(comm, "] ") ||
		 td_chars_find(comm, "=") || td_chars_find(comm, "|") || td_chars_find(comm, "\t"));
}

/* A name may hold a colon too, so an instance is only what stands before the whole column of names. */
static bool split_task(const struct layout *layout, struct td_chars task, struct td_head *head)
{
	if (layout->after_name == ' ')
		task.end = td_max(td_chars_trim(task).end, task.at);
	head->comm_column = td_chars_size(task);
	td_chars_skip_blanks(&task);
	struct td_chars rest = task, instance = td_chars_take_until(&rest, " :");
	if (td_chars_take(&rest, ": ") && td_chars_size(rest) >= layout->comm_column) {
		head->instance = instance;
		task = rest;
		td_chars_skip_blanks(&task);
	}
	// perf calls a thread ":316" if it does not know its name.
	bool is_unnamed = layout->printer == TD_BY_PERF && td_chars_start(task, ":");
	head->comm = is_unnamed ? td_chars_of("<...>") : task;
	return is_name(task) && (layout->printer == TD_BY_PERF || !td_chars_start(task, ":-1 "));
}

static bool parse_layout(const struct layout *layout, struct td_chars line, struct td_head *head)
{
	if (!layout->after_name)
		return parse_columns(layout, line, head);
	const char *end = line.at + td_min(td_chars_size(line), layout->widest_task);
	for (const char *at = line.at; (at = memchr(at, layout->after_name, end - at)) && at + 1 < line.end;
	     at++) {
		bool may_be_pid = td_is_digit(at[1]) || (at[1] == '-' && layout->printer == TD_BY_PERF);
		if (may_be_pid && parse_columns(layout, (struct td_chars){ at + 1, line.end }, head))
			return split_task(layout, (struct td_chars){ line.at, at }, head);
	}
	return false;
}

bool td_head_parse(struct td_chars line, struct td_head *head)
{
	for (size_t i = 0; i < td_countof(layouts); i++)
		if (parse_layout(&layouts[i], line, head))
			return true;
	return false;
}

bool td_resembles_head(struct td_chars line)
{
	static const char *const shapes[] = {
		" 9.%d%d%d%d%d9: ", " 9us : ",	 " 9us+: ",  " 9us!: ",
		" 9us#: ",	    " 9.9 us~|", "-9 ~[9] ", "-9 ~(~9) [9] ",
	};
	for (line.end = td_min(line.end, line.at + WIDEST_TASK); line.at < line.end; line.at++) {
		if (line.end - line.at < 2 || !td_is_among(*line.at, " -") || !td_is_digit(line.at[1]))
			continue;
		for (size_t i = 0; i < td_countof(shapes); i++)
			if (td_chars_take_shape(&(struct td_chars){ line.at, line.end }, shapes[i]))
				return true;
	}
	return false;
}
