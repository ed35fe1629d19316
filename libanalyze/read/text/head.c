#include "read/text/head.h"

#include "base/times.h"
#include "format/event.h"
#include "format/limits.h"
#include "read/dat/clock.h"

enum {
	FEWEST_FLAGS = 3,
	MOST_FLAGS = 16,
	MAINLINE_FLAGS = 5, // real-time kernels add a column for lazy preemption, third from the left
	WIDEST_TASK = 320, // with an instance's name, or the long names that Android puts in
};

static const uint8_t irq_flags[UINT8_MAX + 1] = {
	['d'] = TD_FLAG_IRQS_OFF, ['b'] = TD_FLAG_BH_OFF, ['D'] = TD_FLAG_IRQS_OFF | TD_FLAG_BH_OFF
};
static const uint8_t resched_flags[UINT8_MAX + 1] = {
	['n'] = TD_FLAG_NEED_RESCHED,
	['p'] = TD_FLAG_PREEMPT_RESCHED,
	['l'] = TD_FLAG_LAZY,
	['N'] = TD_FLAG_NEED_RESCHED | TD_FLAG_PREEMPT_RESCHED,
	['L'] = TD_FLAG_LAZY | TD_FLAG_PREEMPT_RESCHED,
	['b'] = TD_FLAG_LAZY | TD_FLAG_NEED_RESCHED,
	['B'] = TD_FLAG_LAZY | TD_FLAG_NEED_RESCHED | TD_FLAG_PREEMPT_RESCHED,
};
static const uint8_t context_flags[UINT8_MAX + 1] = {
	['h'] = TD_FLAG_HARDIRQ,
	['s'] = TD_FLAG_SOFTIRQ,
	['H'] = TD_FLAG_HARDIRQ | TD_FLAG_SOFTIRQ,
	['z'] = TD_FLAG_NMI,
	['Z'] = TD_FLAG_NMI | TD_FLAG_HARDIRQ,
};

static int32_t depth_at(struct td_chars flags, size_t column)
{
	uint64_t depth = 0;
	if (column < td_chars_size(flags))
		td_chars_take_hex(&(struct td_chars){ flags.at + column, flags.at + column + 1 }, &depth);
	return (int32_t)depth;
}

static bool take_flags(struct td_chars *line, struct td_head *head)
{
	struct td_chars flags = { line->at, line->at };
	while (flags.end < line->end && (*flags.end == '.' || td_is_name_char(*flags.end)))
		flags.end++;
	size_t width = td_chars_size(flags);
	if (width < FEWEST_FLAGS || width > MOST_FLAGS || td_is_digit(*flags.at))
		return false;
	const uint8_t *letters = (const uint8_t *)flags.at;
	bool has_lazy = width > MAINLINE_FLAGS || (width > FEWEST_FLAGS && context_flags[letters[3]]);
	size_t context = has_lazy && !context_flags[letters[2]] ? 3 : 2;
	head->flags = irq_flags[letters[0]] | resched_flags[letters[1]] | context_flags[letters[context]];
	head->preempt_count = depth_at(flags, context + 1);
	if (width == MAINLINE_FLAGS)
		head->preempt_count |= depth_at(flags, context + 2) << 4; // migrate-disable
	line->at = flags.end;
	return true;
}

/* "-0x9" after the CPU, from newer releases' trace-cmd report -R. */
static void take_raw_flags(struct td_chars *line, struct td_head *head)
{
	uint64_t flags;
	if (td_chars_take(line, "-0x") && td_chars_take_hex(line, &flags)) {
		head->flags = (uint8_t)flags;
		head->preempt_count = TD_UNTOLD;
	}
}

/* "258.764087", "158112us" or a count of ticks. */
static bool take_time(struct td_chars *line, struct td_head *head)
{
	struct td_chars rest = *line;
	uint64_t whole, fraction = 0, unit = 1;
	td_chars_skip_blanks(&rest);
	if (!td_chars_take_decimal(&rest, &whole))
		return false;
	head->resolution = 1;
	if (td_chars_take(&rest, "us") || td_chars_take(&rest, " us")) {
		head->resolution = unit = TD_NS_PER_US;
	} else if (td_chars_take(&rest, ".")) {
		head->resolution = unit = TD_NS_PER_SECOND;
		for (; rest.at < rest.end && td_is_digit(*rest.at) && head->resolution > 1; rest.at++) {
			head->resolution /= 10;
			fraction += (*rest.at - '0') * head->resolution;
		}
	}
	if (whole >= TD_TIME_LIMIT / unit)
		return false;
	head->ticks = unit == 1;
	head->ts = (int64_t)(whole * unit + fraction);
	*line = rest;
	return true;
}

static bool take_pid(struct td_chars *line, int32_t *pid)
{
	return td_chars_take_index(line, TD_MAX_TEXT_PID + 1, (uint32_t *)pid);
}

/* "(  316)", or dashes where the kernel has not saved it. */
static void take_tgid(struct td_chars *line, struct td_head *head)
{
	if (!td_chars_take(line, "("))
		return;
	take_pid(line, &head->tgid);
	td_chars_take_until(line, ")");
	td_chars_take(line, ")");
	td_chars_skip_blanks(line);
}

/* All that follows the dash before the pid. */
static bool parse_columns(struct td_chars rest, struct td_head *head)
{
	*head = (struct td_head){ .flags = TD_UNTOLD };
	if (rest.at == rest.end || !td_is_digit(*rest.at) || !take_pid(&rest, &head->pid) ||
	    !td_chars_skip_blanks(&rest))
		return false;
	take_tgid(&rest, head);
	bool is_bracketed = td_chars_take(&rest, "[");
	if (!td_chars_take_index(&rest, TD_MAX_CPUS, &head->cpu) ||
	    (is_bracketed && !td_chars_take(&rest, "]")))
		return false;
	if (is_bracketed) {
		take_raw_flags(&rest, head);
		td_chars_skip_blanks(&rest);
	}
	if ((!take_flags(&rest, head) && !is_bracketed) || !take_time(&rest, head))
		return false;
	if (!is_bracketed && rest.at < rest.end && td_is_among(*rest.at, " " TD_DELAY_MARKS))
		rest.at++;
	if (!td_chars_take(&rest, ":"))
		return false;
	td_chars_take(&rest, " ");
	head->body = rest;
	head->comm_column = is_bracketed ? TD_COMM_COLUMN : TD_SHORT_COMM_COLUMN;
	return true;
}

/* A name may hold a colon too, so an instance is only what stands before the whole column of names. */
static void split_task(struct td_chars task, struct td_head *head)
{
	size_t usual_column = head->comm_column;
	head->comm_column = td_chars_size(task);
	td_chars_skip_blanks(&task);
	head->instance = (struct td_chars){ task.at, task.at };
	struct td_chars rest = task, instance = td_chars_take_until(&rest, " :");
	if (td_chars_take(&rest, ": ") && td_chars_size(rest) >= usual_column) {
		head->instance = instance;
		task = rest;
		td_chars_skip_blanks(&task);
	}
	head->comm = task;
}

bool td_task_parse(struct td_chars text, struct td_chars *comm, int32_t *pid)
{
	text = td_chars_trim(text);
	const char *dash = memrchr(text.at, '-', td_chars_size(text));
	if (!dash)
		return false;
	struct td_chars digits = { dash + 1, text.end };
	int32_t number;
	if (!take_pid(&digits, &number) || digits.at != digits.end)
		return false;
	*comm = (struct td_chars){ text.at, dash };
	*pid = number;
	return true;
}

bool td_take_graph_cpu(struct td_chars *line, uint32_t *cpu)
{
	return td_chars_take_index(line, TD_MAX_CPUS, cpu) && td_chars_take(line, ")");
}

static bool parse_graph_columns(struct td_chars rest, struct td_head *head)
{
	struct td_chars none = { rest.at, rest.at };
	*head = (struct td_head){ none, none, .pid = TD_UNTOLD, .flags = TD_UNTOLD, .is_graph = true };
	if (!take_time(&rest, head) || !td_chars_take(&rest, " |") || !td_take_graph_cpu(&rest, &head->cpu))
		return false;
	head->body = rest;
	if (td_task_parse(td_chars_take_until(&rest, "|"), &head->comm, &head->pid))
		td_chars_take(&rest, "|");
	else
		rest = head->body;
	head->body = rest;
	td_chars_skip_blanks(&rest);
	struct td_head flagged = *head;
	if (take_flags(&rest, &flagged) && td_chars_take(&rest, " |")) {
		*head = flagged;
		head->body = rest;
	}
	return true;
}

bool td_head_parse(struct td_chars line, struct td_head *head)
{
	if (parse_graph_columns(line, head))
		return true;
	// A name may hold dashes and digits, so each dash gets its try.
	const char *end = line.at + td_min(td_chars_size(line), WIDEST_TASK);
	for (const char *dash = line.at; (dash = memchr(dash, '-', end - dash)); dash++) {
		if (parse_columns((struct td_chars){ dash + 1, line.end }, head)) {
			split_task((struct td_chars){ line.at, dash }, head);
			return true;
		}
	}
	return false;
}
