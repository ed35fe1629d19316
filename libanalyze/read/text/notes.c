#include "base/times.h"
#include "read/text/text.h"

static const struct td_anomaly overwritten = {
	"text_events_overwritten",
	"Events that the text's header says were overwritten; it does not say on which CPUs",
};

static bool take_after(struct td_chars *line, const char *label)
{
	const char *found = td_chars_find(*line, label);
	if (found)
		line->at = found + strlen(label);
	return found;
}

static void read_cpu_count(struct td_text_trace *text, struct td_chars digits)
{
	uint32_t count;
	if (td_chars_take_index(&digits, TD_MAX_CPUS + 1, &count))
		text->trace->info.cpu_count = td_max(text->trace->info.cpu_count, count);
}

/* "69657/223807": the events in the buffer, and those written to it. */
static void read_event_counts(struct td_text_trace *text, struct td_chars counts)
{
	uint64_t kept, written;
	if (!td_chars_take_decimal(&counts, &kept) || !td_chars_take(&counts, "/") ||
	    !td_chars_take_decimal(&counts, &written) || written < kept || written > INT64_MAX)
		return;
	text->announced_events = td_time_add(text->announced_events, (int64_t)kept);
	if (written == kept)
		return;
	if (!text->was_overwritten)
		td_stats_add(text->trace->options.stats, &overwritten, (int64_t)(written - kept));
	text->was_overwritten = true;
}

static struct td_error *read_release(struct td_text_trace *text, struct td_chars release)
{
	struct td_trace_info *info = &text->trace->info;
	if (info->kernel)
		return NULL;
	info->kernel = td_arena_copy(&text->trace->arena, release.at, td_chars_size(release));
	if (!info->kernel)
		return td_error_nomem();
	td_text_learn_release(info);
	return NULL;
}

static struct td_error *read_comment(struct td_text_trace *text, struct td_chars line)
{
	text->has_header |= td_chars_start(line, "# tracer: ");
	if (td_chars_start(line, "##### CPU ")) // "buffer started": printed only if some CPU's overflowed
		text->was_overwritten = true;
	if (take_after(&line, "entries-written: ") || take_after(&line, " us, #"))
		read_event_counts(text, line);
	if (take_after(&line, "#P:"))
		read_cpu_count(text, line);
	return take_after(&line, " latency trace v") && take_after(&line, " on ") ? read_release(text, line)
										  : NULL;
}

/* " 2)    <idle>-0    =>   rcu_pre-15", with which function_graph shows a switch. */
static struct td_error *read_switch(struct td_text_trace *text, struct td_chars line, bool *is_note)
{
	uint32_t number;
	if (!td_take_graph_cpu(&line, &number))
		return NULL;
	struct td_chars comms[2];
	int32_t pids[2];
	const char *arrow = td_chars_find(line, " => ");
	*is_note = arrow && td_task_parse((struct td_chars){ line.at, arrow }, &comms[0], &pids[0]) &&
		   td_task_parse((struct td_chars){ arrow + strlen(" => "), line.end }, &comms[1], &pids[1]);
	if (!*is_note) {
		text->has_timeless_calls |= td_chars_find(line, "|") != NULL;
		return NULL;
	}
	struct td_text_cpu *cpu;
	TD_TRY(td_text_find_cpu(text, td_chars_of(""), number, &cpu));
	if (cpu->first_pid < 0)
		cpu->first_pid = pids[0];
	cpu->current_pid = pids[1];
	struct td_text_thread *thread;
	TD_TRY(td_text_note_thread(text, pids[0], comms[0], 0, &thread));
	return td_text_note_thread(text, pids[1], comms[1], 0, &thread);
}

static bool is_decoration(struct td_chars line)
{
	static const char *const starts[] = {
		"----------", "version = ", "TRACE:", "capturing trace...", "Dumping ftrace buffer:",
		"</script>",
	};
	for (size_t i = 0; i < td_countof(starts); i++)
		if (td_chars_start(line, starts[i]))
			return true;
	return td_chars_take(&line, "CPU ") && td_chars_take_last(&line, " is empty");
}

struct td_error *td_text_read_note(struct td_text_trace *text, struct td_chars line, bool *is_note)
{
	*is_note = true;
	if (td_chars_start(line, "#"))
		return read_comment(text, line);
	if (td_chars_take(&line, "cpus=")) {
		text->is_report = text->has_header = true;
		read_cpu_count(text, line);
		return NULL;
	}
	*is_note = is_decoration(td_chars_trim(line));
	return *is_note ? NULL : read_switch(text, line, is_note);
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
