/* The columns that several layouts have. */
#include "base/times.h"
#include "format/event.h"
#include "format/limits.h"
#include "read/dat/clock.h"
#include "read/text/head.h"

enum {
	FEWEST_FLAGS = 3,
	MOST_FLAGS = 16,
	GLUED_DIGITS = 11,
	MAINLINE_FLAGS = 5, // real-time kernels add a column for lazy preemption, third from the left
};

static const uint8_t irq_flags[UINT8_MAX + 1] = { ['d'] = TD_FLAG_IRQS_OFF,
						  ['*'] = TD_FLAG_IRQS_OFF,
						  ['#'] = TD_FLAG_IRQS_OFF,
						  ['b'] = TD_FLAG_BH_OFF,
						  ['D'] = TD_FLAG_IRQS_OFF | TD_FLAG_BH_OFF };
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

bool td_take_flags(struct td_chars *line, struct td_head *head)
{
	struct td_chars flags = { line->at, line->at };
	// Xenomai's kernels have * or # for interrupts that are really off, and ~ while the co-kernel runs.
	flags.end += flags.end < line->end && td_is_among(*flags.end, "*#");
	while (flags.end < line->end && (td_is_among(*flags.end, ".~") || td_is_name_char(*flags.end)))
		flags.end++;
	// trace-cmd leaves no blank before a long count of ticks.
	bool is_glued = td_chars_size(flags) >= MAINLINE_FLAGS + GLUED_DIGITS &&
			td_chars_start((struct td_chars){ flags.end, line->end }, ":");
	if (is_glued)
		flags.end = flags.at + MAINLINE_FLAGS;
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
	if (letters[2] == '~') // which hides whether it is in an interrupt
		head->flags = TD_UNTOLD;
	head->may_lack_digit = is_glued && td_is_digit(flags.end[-1]);
	head->has_five_flags = width == MAINLINE_FLAGS && !head->may_lack_digit;
	line->at = flags.end;
	return true;
}

bool td_take_time(struct td_chars *line, struct td_head *head)
{
	struct td_chars rest = *line;
	uint64_t whole, fraction = 0, unit = 1;
	int64_t resolution = 1;
	td_chars_skip_blanks(&rest);
	if (!td_chars_take_decimal(&rest, &whole))
		return false;
	if (td_chars_take(&rest, ".")) {
		resolution = unit = TD_NS_PER_SECOND;
		for (; rest.at < rest.end && td_is_digit(*rest.at) && resolution > 1; rest.at++) {
			resolution /= 10;
			fraction += (*rest.at - '0') * resolution;
		}
		if (resolution >= 1000 && td_chars_take(&rest, "ms")) {
			resolution /= 1000;
			fraction /= 1000;
			unit /= 1000;
		}
	} else if (td_chars_take(&rest, "us") || td_chars_take(&rest, " us")) {
		resolution = unit = TD_NS_PER_US;
	}
	if (whole >= TD_TIME_LIMIT / unit)
		return false;
	head->clock = unit == 1 ? TD_TEXT_TICKS : TD_TEXT_NANOSECONDS;
	head->is_relative = unit != 1 && unit != TD_NS_PER_SECOND;
	head->resolution = resolution;
	head->ts = (int64_t)(whole * unit + fraction);
	*line = rest;
	return true;
}

bool td_take_pid(struct td_chars *line, int32_t *pid)
{
	return td_chars_take_index(line, TD_MAX_TEXT_PID + 1, (uint32_t *)pid);
}

bool td_task_parse(struct td_chars text, struct td_chars *comm, int32_t *pid)
{
	text = td_chars_trim(text);
	const char *dash = memrchr(text.at, '-', td_chars_size(text));
	if (!dash)
		return false;
	struct td_chars digits = { dash + 1, text.end };
	int32_t number;
	if (!td_take_pid(&digits, &number) || digits.at != digits.end)
		return false;
	*comm = (struct td_chars){ text.at, dash };
	*pid = number;
	return true;
}

bool td_take_graph_cpu(struct td_chars *line, uint32_t *cpu)
{
	struct td_chars rest = *line;
	uint32_t number;
	if (!td_chars_take_index(&rest, TD_MAX_CPUS, &number) || !td_chars_take(&rest, ")"))
		return false;
	*line = rest;
	*cpu = number;
	return true;
}

bool td_take_graph_duration(struct td_chars *line, int64_t *dur)
{
	struct td_chars rest = *line;
	td_chars_skip_blanks(&rest);
	if (rest.at < rest.end && td_is_among(*rest.at, TD_DELAY_MARKS))
		rest.at++;
	td_chars_skip_blanks(&rest);
	*dur = TD_UNKNOWN;
	int64_t number = TD_UNKNOWN;
	if (rest.at < rest.end && td_is_digit(*rest.at) &&
	    !(td_decimal_read(&rest.at, rest.end, TD_NS_PER_US, &number) && td_chars_take(&rest, " us")))
		return false;
	td_chars_skip_blanks(&rest);
	if (!td_chars_take(&rest, "|"))
		return false;
	*line = rest;
	*dur = number < TD_TIME_LIMIT ? number : TD_UNKNOWN;
	return true;
}
