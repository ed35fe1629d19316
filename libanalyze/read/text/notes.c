/* The lines between events: headers, rules, and notes of lost events. */
#include "base/times.h"
#include "read/dat/clock.h"
#include "read/text/text.h"

static bool take_after(struct td_chars *line, const char *label)
{
	const char *found = td_chars_find(*line, label);
	if (found)
		line->at = found + strlen(label);
	return found;
}

static void read_cpu_count(struct td_text_header *header, struct td_chars digits)
{
	uint32_t count;
	if (td_chars_take_index(&digits, TD_MAX_CPUS + 1, &count))
		header->cpu_count = count;
}

/* "69657/223807": the events in the buffer, and those written to it. */
static void read_event_counts(struct td_text_header *header, struct td_chars counts)
{
	uint64_t kept, written;
	if (!td_chars_take_decimal(&counts, &kept) || !td_chars_take(&counts, "/") ||
	    !td_chars_take_decimal(&counts, &written) || written < kept || written > INT64_MAX)
		return;
	header->kept = (int64_t)kept;
	header->written = (int64_t)written;
}

static struct td_error *keep(struct td_text_trace *text, struct td_chars value, const char **kept)
{
	value = td_chars_trim(value);
	*kept = TD_NEED(td_strings_add(&text->names, value.at, td_chars_size(value)))->text;
	return NULL;
}

/* The header of the latency layout. Only the tracers that keep their worst delay fill it in. */
static struct td_error *read_latency_header(struct td_text_trace *text, struct td_chars line)
{
	struct td_text_header *header = &text->next_header;
	struct td_worst_latency *worst = &header->worst;
	struct td_chars rest = line, comm;
	uint64_t us;
	if (take_after(&rest, " latency trace v") && take_after(&rest, " on ")) {
		td_chars_take(&line, "# ");
		struct td_chars tracer = td_chars_take_name(&line);
		if (td_chars_start(tracer, "wakeup") ||
		    td_chars_take_last(&(struct td_chars){ tracer.at, tracer.end }, "off"))
			TD_TRY(keep(text, tracer, &worst->tracer));
		return keep(text, rest, &header->release);
	}
	if (take_after(&line, "# latency: ") && td_chars_take_decimal(&line, &us) &&
	    us < TD_TIME_LIMIT / TD_NS_PER_US && take_after(&line, "CPU#") &&
	    td_chars_take_index(&line, TD_MAX_CPUS, &worst->cpu))
		worst->dur = (int64_t)us * TD_NS_PER_US;
	else if (take_after(&line, "| task: ") && td_chars_find(line, " (uid:") &&
		 td_task_parse((struct td_chars){ line.at, td_chars_find(line, " (uid:") }, &comm,
			       &worst->pid))
		return keep(text, comm, &worst->comm);
	else if (take_after(&line, "=> started at:"))
		return keep(text, td_chars_take_until(&line, "+<"), &worst->started_at);
	else if (take_after(&line, "=> ended at:"))
		return keep(text, td_chars_take_until(&line, "+<"), &worst->ended_at);
	return NULL;
}

static struct td_error *read_comment(struct td_text_trace *text, struct td_chars line)
{
	if (td_chars_start(line, "##### CPU ")) // "buffer started": printed only if some CPU's overflowed
		text->was_overwritten = true;
	text->has_next_header = true;
	struct td_chars rest = line;
	if (take_after(&rest, "entries-written: ") || take_after(&rest, " us, #"))
		read_event_counts(&text->next_header, rest);
	if (take_after(&rest, "#P:"))
		read_cpu_count(&text->next_header, rest);
	return read_latency_header(text, line);
}

struct td_error *td_text_accept_header(struct td_text_trace *text, const struct td_head *head)
{
	struct td_text_header next = text->next_header, *header = &text->header;
	text->next_header = (struct td_text_header){ 0 };
	text->has_next_header = false;
	if (text->machines.is_skipping)
		return NULL;
	header->kept = td_time_add(header->kept, next.kept);
	header->written = td_time_add(header->written, next.written);
	header->cpu_count = td_max(header->cpu_count, next.cpu_count);
	struct td_trace_info *info = &text->trace->info;
	if (next.release && !info->kernel) {
		info->kernel = next.release;
		td_text_learn_release(info);
	}
	if (!next.worst.tracer || !next.worst.comm || !next.worst.dur || head->clock != TD_TEXT_NANOSECONDS)
		return NULL;
	next.worst.ts = head->is_relative ? 0 : head->ts;
	info->cpu_count = td_max(info->cpu_count, next.worst.cpu + 1);
	struct td_text_thread *thread;
	TD_TRY(td_text_note_thread(text, next.worst.pid, td_chars_of(next.worst.comm), 0, &thread));
	return td_vec_push(&info->worst_latencies, next.worst);
}

enum effect {
	NONE,
	STARTS_TRACE,
	ENDS_TRACE,
	STARTS_DUMP,
	IS_MARKUP,
};

/* Lines that say nothing of events, by the shape of their start. */
static const struct {
	const char *shape;
	enum effect effect;
} decorations[] = {
	{ "# tracer: ", STARTS_TRACE },
	{ "cpus=9", STARTS_TRACE },
	{ "Dumping ftrace buffer:", STARTS_DUMP },
	{ "Dumping ftrace instance %w buffer:", STARTS_DUMP },
	{ "~(ftrace buffer empty)", ENDS_TRACE },
	{ "~------------------------------------------" }, // around function_graph's switches
	{ "~----------", ENDS_TRACE }, // around a dump
	{ "<!DOCTYPE ", IS_MARKUP },
	{ "~</script>", IS_MARKUP },
	{ "Average wakeup latency: ", ENDS_TRACE }, // trace-cmd report -w
	{ "Ending tracing...", ENDS_TRACE }, // perf-tools
	{ "```", ENDS_TRACE },
	{ "^C", ENDS_TRACE },
	{ "~version = " },
	{ "TRACE:" },
	{ "capturing trace..." },
	{ "~CPU 9 is empty" },
	{ " (Overruns: " }, // options/funcgraph-overrun
	{ "~CPU:9 [SUBBUFFER START]" }, // trace-cmd report --debug, as are the next three
	{ " PADDING: " },
	{ " TIME EXTEND: " },
	{ " TIME STAMP: " },
};

static struct td_error *start_dump(struct td_text_trace *text, const struct td_text_line *line)
{
	struct td_chars rest = line->text;
	text->doubts.is_in_dump = !td_text_is_others(text, line);
	text->dumped_instance = NULL;
	return td_chars_take(&rest, "Dumping ftrace instance ")
		       ? keep(text, td_chars_take_until(&rest, " "), &text->dumped_instance)
		       : NULL;
}

static struct td_error *decorate(struct td_text_trace *text, const struct td_text_line *line,
				 enum effect effect)
{
	struct td_text_doubts *doubts = &text->doubts;
	// A dump has a rule before its events too.
	if (effect == ENDS_TRACE && (!doubts->is_outside || td_chars_find(line->text, "empty")))
		doubts->is_in_dump = false;
	doubts->is_outside |= effect != NONE;
	doubts->is_in_markup |= effect == IS_MARKUP;
	text->is_page |= effect == IS_MARKUP && text->machines.all.count;
	if (effect != STARTS_TRACE && effect != STARTS_DUMP)
		return NULL;
	text->has_header = true;
	doubts->is_in_markup = false;
	if (!td_chars_find(line->text, " instance "))
		td_text_restart_machine(text, line);
	return effect == STARTS_DUMP ? start_dump(text, line) : NULL;
}

static struct td_error *read_decoration(struct td_text_trace *text, const struct td_text_line *line,
					bool *is_one)
{
	for (size_t i = 0; i < td_countof(decorations); i++)
		if ((*is_one = td_chars_take_shape(&(struct td_chars){ line->text.at, line->text.end },
						   decorations[i].shape)))
			return decorate(text, line, decorations[i].effect);
	return NULL;
}

struct td_error *td_text_read_note(struct td_text_trace *text, const struct td_text_line *line, bool *is_note)
{
	struct td_chars rest = line->text;
	if (td_chars_start(td_chars_trim(rest), "# "))
		td_chars_skip_blanks(&rest);
	struct td_text_line trimmed = *line;
	trimmed.text = rest;
	bool is_comment = td_chars_start(rest, "#") && !td_resembles_head(rest);
	TD_TRY(read_decoration(text, &trimmed, is_note));
	*is_note |= is_comment || td_chars_are(td_chars_trim(rest), "#");
	if (td_text_is_others(text, line))
		return NULL;
	if (td_chars_take(&rest, "cpus=")) {
		text->is_report = true;
		read_cpu_count(&text->next_header, rest);
		text->has_next_header = true;
	}
	return is_comment ? read_comment(text, rest)
	       : *is_note ? NULL
			  : td_graph_read_switch(text, rest, is_note);
}

/* The kernel's "CPU:2 [LOST 1644 EVENTS]" and trace-cmd's "CPU:2 [1644 EVENTS DROPPED]", or with no count. */
bool td_loss_parse(struct td_chars line, struct td_chars *instance, uint32_t *cpu, int64_t *count)
{
	if (!td_chars_take_last(&line, "EVENTS]") && !td_chars_take_last(&line, "EVENTS DROPPED]"))
		return false;
	td_chars_skip_blanks(&line);
	*instance = (struct td_chars){ line.at, line.at };
	if (!td_chars_start(line, "CPU:")) {
		*instance = td_chars_take_until(&line, " :");
		td_chars_take(&line, ":");
		td_chars_skip_blanks(&line);
	}
	if (!td_chars_take(&line, "CPU:") || !td_chars_take_index(&line, TD_MAX_CPUS, cpu) ||
	    !td_chars_take(&line, " ["))
		return false;
	td_chars_take(&line, "LOST ");
	uint64_t number;
	*count = td_chars_take_decimal(&line, &number) && number <= INT64_MAX ? (int64_t)number : TD_UNKNOWN;
	return true;
}
