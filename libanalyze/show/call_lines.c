#include "show/call_lines.h"

#include "base/times.h"
#include "render/escape.h"

#include <inttypes.h>

enum {
	THREAD_WIDTH = 22,
	TIME_WIDTH = 15,
	DURATION_WIDTH = 16,
	DEEPEST_INDENT = 128,
	MAX_ERRNO = 4095,
};

static const char *const kind_names[] = { "enter",     "leaf",		"return", "event",
					  "interrupt", "interrupt_end", "switch", "lost" };

struct td_error *td_call_lines_start(struct td_show_writer *writer)
{
	const struct td_column columns[] = {
		{ "ts", TD_COLUMN_TIME },
		{ "cpu" },
		{ "pid" },
		{ "comm" },
		{ "depth" },
		{ "kind" },
		{ "name" },
		{ "dur", writer->print.ticks ? TD_COLUMN_PLAIN : TD_COLUMN_DURATION }, // it is never ticks
		{ "value" },
		{ "text" },
	};
	return td_show_writer_start(writer, columns, td_countof(columns));
}

/* The kernel's signs for a call of over 1 s, 100 ms, 10 ms, 1 ms, 100 us and 10 us. */
static char overhead_sign(int64_t dur)
{
	const char *sign = "$@*#!+ ";
	for (int64_t limit = TD_NS_PER_SECOND; sign[1] && dur <= limit; limit /= 10)
		sign++;
	return *sign;
}

static void put_duration(struct td_buf *out, const struct td_call_line *line)
{
	char text[48] = "";
	if (line->kind == TD_LINE_INTERRUPT || line->kind == TD_LINE_INTERRUPT_END)
		snprintf(text, sizeof(text), "%s",
			 line->kind == TD_LINE_INTERRUPT ? "==========>" : "<==========");
	else if (line->dur != TD_UNKNOWN)
		snprintf(text, sizeof(text), "%c %" PRId64 ".%03" PRId64 " us", overhead_sign(line->dur),
			 line->dur / TD_NS_PER_US, line->dur % TD_NS_PER_US);
	td_buf_printf(out, "%*s |", DURATION_WIDTH, text);
}

static void put_remark(struct td_buf *out, const char *name, int64_t value)
{
	if (!name && value == TD_UNKNOWN)
		return;
	td_buf_puts(out, " /* ");
	td_put_safely(out, "", name, " ");
	if (value < 0 && value >= -MAX_ERRNO)
		td_buf_printf(out, "ret=%" PRId64 " ", value);
	else if (value != TD_UNKNOWN)
		td_buf_printf(out, "ret=0x%" PRIx64 " ", (uint64_t)value);
	td_buf_puts(out, "*/");
}

static void put_code(struct td_buf *out, const struct td_call_line *line)
{
	td_buf_printf(out, "%*s", 2 + 2 * (int)td_min(td_max(line->depth, 0), DEEPEST_INDENT), "");
	if (line->kind == TD_LINE_ENTER || line->kind == TD_LINE_LEAF) {
		td_put_safely(out, "", line->name, line->kind == TD_LINE_LEAF ? "();" : "() {");
		put_remark(out, NULL, line->value);
	} else if (line->kind == TD_LINE_RETURN) {
		td_buf_putc(out, '}');
		put_remark(out, line->is_far_from_entry ? line->name : NULL, line->value);
	} else {
		td_put_safely(out, "/* ", line->name, ": ");
		td_put_safely(out, "", line->text, " */");
	}
}

static void put_line(struct td_show_writer *writer, const struct td_call_line *line)
{
	static const char rule[] = " ------------------------------------------";
	struct td_buf *out = &writer->line;
	if (line->kind == TD_LINE_LOST) {
		td_buf_printf(out, "CPU:%" PRId64 " [%s]", line->cpu, line->text);
		return;
	}
	if (line->kind == TD_LINE_SWITCH) {
		td_buf_printf(out, "%s\n %" PRId64 ")  ", rule, line->cpu);
		td_put_safely(out, "", line->text, "\n");
		td_buf_puts(out, rule);
		return;
	}
	char pid[24];
	size_t pid_size = snprintf(pid, sizeof(pid), "-%" PRId64, line->pid);
	td_buf_printf(out, "%*s | %3" PRId64 ") ", TIME_WIDTH, td_time_text(line->ts, line->ticks).text,
		      line->cpu);
	td_show_right_aligned(writer, line->comm, THREAD_WIDTH - pid_size);
	td_buf_printf(out, "%s | ", pid);
	put_duration(out, line);
	if (line->kind != TD_LINE_INTERRUPT && line->kind != TD_LINE_INTERRUPT_END)
		put_code(out, line);
}

struct td_error *td_call_line_write(struct td_show_writer *writer, const struct td_call_line *line)
{
	if (writer->printer) {
		const struct td_value row[] = {
			td_integer(line->ts),
			td_integer(line->cpu),
			td_integer_if_known(line->pid),
			td_text(line->comm),
			td_integer_if_known(line->depth),
			td_text(kind_names[line->kind]),
			td_text(line->name),
			td_integer_if_known(line->dur),
			td_integer_if_known(line->value),
			td_text(line->text),
		};
		return td_printer_row(writer->printer, row);
	}
	put_line(writer, line);
	return td_show_end_line(writer, "\n");
}
