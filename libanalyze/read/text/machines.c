/*
 * Pids and CPUs mean nothing across machines, so only one machine's events are read. A machine is a file of
 * trace-cmd report, a host in a syslog, or a trace whose times start again.
 */
#include "read/text/text.h"

enum {
	MOST_MACHINES = 256,
	CHOICES_SHOWN = 16,
	LONGEST_STEP_BACK = 1000000000, // of one CPU's time
};

struct td_text_machine {
	const struct td_string *host; // empty if no wrapper names it
	unsigned part; // from 1
	int64_t last_ts; // plus 1
	TD_VEC(int64_t) cpu_ts; // 1 more than the last time of each CPU in this part
	uint32_t last_cpu;
	bool changes_cpu; // since its last header
	bool has_new_header, is_chosen;
};

static struct td_error *refuse_more(size_t count)
{
	return count < MOST_MACHINES
		       ? NULL
		       : td_error_new(TD_E_LIMIT, "more than the limit of %d machines or traces in one text",
				      MOST_MACHINES);
}

/* trace-cmd introduces each file with "NAME: cpus=4". An excerpt may lack that line. */
struct td_error *td_text_take_file(struct td_text_trace *text, struct td_text_line *line, bool *is_named)
{
	struct td_text_machines *machines = &text->machines;
	*is_named = false;
	if (text->printed_events && !machines->files.count)
		return NULL;
	struct td_chars rest = line->text;
	td_chars_skip_blanks(&rest);
	struct td_chars name = td_chars_take_until(&rest, ":");
	const struct td_string *file = NULL;
	*is_named = td_chars_take(&rest, ": ");
	td_vec_each(known, &machines->files)
		file = *is_named && td_chars_equal(name, td_chars_of_string(*known)) ? *known : file;
	if (*is_named && !file &&
	    (td_chars_take_shape(&(struct td_chars){ rest.at, rest.end }, "cpus=9") ||
	     (td_chars_take_last(&(struct td_chars){ name.at, name.end }, ".dat") &&
	      !td_chars_find(name, " "))) &&
	    !td_resembles_head((struct td_chars){ name.at, rest.at })) {
		TD_TRY(refuse_more(machines->files.count));
		file = TD_NEED(td_strings_add(&text->names, name.at, td_chars_size(name)));
		TD_TRY(td_vec_push(&machines->files, file));
	}
	*is_named = file;
	if (file) {
		line->text = rest;
		machines->last_file = file;
	}
	if (machines->last_file) // the further lines of an event have no prefix
		line->machine = td_chars_of_string(machines->last_file);
	return NULL;
}

static struct td_text_machine *find(const struct td_text_machines *machines, struct td_chars host)
{
	td_vec_each(machine, &machines->all)
		if (td_chars_equal(td_chars_of_string(machine->host), host))
			return machine;
	return NULL;
}

void td_text_restart_machine(struct td_text_trace *text, const struct td_text_line *line)
{
	struct td_text_machine *machine = find(&text->machines, line->machine);
	if (machine && !text->is_page) // a page has more text from the same machine's other agents
		machine->has_new_header = true;
	text->machines.is_skipping = false;
}

static bool is_called(struct td_chars name, struct td_chars wanted)
{
	return td_chars_equal(name, wanted) ||
	       (td_chars_take_last(&name, ".dat") && td_chars_equal(name, wanted));
}

bool td_text_is_others(const struct td_text_trace *text, const struct td_text_line *line)
{
	const struct td_text_machines *machines = &text->machines;
	const char *wanted = text->trace->options.machine;
	if (line->machine.at == line->machine.end)
		return machines->is_skipping;
	if (machines->chosen_host)
		return !td_chars_equal(line->machine, td_chars_of_string(machines->chosen_host));
	return wanted &&
	       !is_called(line->machine,
			  td_chars_take_until(&(struct td_chars){ wanted, strchr(wanted, 0) }, "#"));
}

/* It is called "host" or "host#2", or "1" and "2" where nothing names the host. */
static struct td_error *start_part(struct td_text_trace *text, struct td_text_machine *machine)
{
	struct td_text_machines *machines = &text->machines;
	TD_TRY(refuse_more(machines->choices.count));
	td_scoped(buf) struct td_buf label = { 0 };
	td_buf_puts(&label, machine->host->text);
	if (++machine->part > 1 || !label.size)
		td_buf_printf(&label, "%s%u", label.size ? "#" : "", machine->part);
	TD_TRY(td_buf_check(&label));
	const struct td_string *name = TD_NEED(td_strings_add(&text->names, label.data, label.size));
	TD_TRY(td_vec_push(&machines->choices, name));
	const char *wanted = text->trace->options.machine;
	td_vec_free(&machine->cpu_ts);
	machine->is_chosen = !machines->chosen_host &&
			     (!wanted || is_called(td_chars_of_string(name), td_chars_of(wanted)));
	if (machine->is_chosen)
		machines->chosen_host = machine->host;
	return NULL;
}

static bool starts_again(const struct td_text_trace *text, const struct td_text_machine *machine,
			 const struct td_head *head)
{
	unsigned cpus = text->header.cpu_count, next_cpus = text->next_header.cpu_count;
	if (machine->has_new_header)
		return head->ts + 1 < machine->last_ts ||
		       (machine->is_chosen && cpus && next_cpus && cpus != next_cpus);
	// Instances may have clocks of their own.
	return machine->cpu_ts.at[head->cpu] - head->ts > LONGEST_STEP_BACK &&
	       text->trace->info.buffers.count == 1 && head->instance.at == head->instance.end &&
	       !text->is_page && head->clock == TD_TEXT_NANOSECONDS;
}

struct td_error *td_text_admit(struct td_text_trace *text, const struct td_text_line *line,
			       const struct td_head *head)
{
	struct td_text_machines *machines = &text->machines;
	struct td_text_machine *machine = find(machines, line->machine);
	if (!machine) {
		const struct td_string *host =
			TD_NEED(td_strings_add(&text->names, line->machine.at, td_chars_size(line->machine)));
		TD_TRY(td_vec_push(&machines->all, (struct td_text_machine){ host }));
		machine = &machines->all.at[machines->all.count - 1];
	}
	TD_TRY(td_vec_extend(&machine->cpu_ts, head->cpu + 1));
	// The files of per_cpu/ each have the whole buffer's header.
	bool is_next_cpu = machine->part && !machine->changes_cpu && !machine->cpu_ts.at[head->cpu];
	if (machine->has_new_header && is_next_cpu)
		text->next_header = (struct td_text_header){ 0 };
	else if (!machine->part || starts_again(text, machine, head))
		TD_TRY(start_part(text, machine) ?: td_vec_extend(&machine->cpu_ts, head->cpu + 1));
	else if (machine->has_new_header && machine->is_chosen)
		text->holes[TD_HOLE_PAUSE]++;
	bool is_first = machine->has_new_header || !machine->last_ts;
	machine->changes_cpu = !is_first && (machine->changes_cpu || head->cpu != machine->last_cpu);
	machine->has_new_header = false;
	machine->last_cpu = head->cpu;
	machine->last_ts = machine->cpu_ts.at[head->cpu] = head->ts + 1;
	machines->is_skipping = !machine->is_chosen;
	return NULL;
}

struct td_error *td_text_check_machines(const struct td_text_trace *text)
{
	const struct td_text_machines *machines = &text->machines;
	const char *wanted = text->trace->options.machine;
	size_t count = machines->choices.count;
	if (wanted ? machines->chosen_host || !count : count <= 1)
		return NULL;
	td_scoped(buf) struct td_buf choices = { 0 };
	for (size_t i = 0; i < td_min(count, CHOICES_SHOWN); i++)
		td_buf_printf(&choices, "%s%s", i ? ", " : "", machines->choices.at[i]->text);
	td_buf_puts(&choices, count > CHOICES_SHOWN ? ", ..." : "");
	if (wanted)
		return td_error_new(TD_E_NOT_FOUND, "it has no machine '%s'; it has %s", wanted,
				    td_buf_text(&choices));
	return td_error_new(TD_E_UNSUPPORTED,
			    "it holds the traces of %zu machines or boots, whose threads must not be mixed; "
			    "import one with tdimport --machine NAME, where NAME is one of: %s",
			    count, td_buf_text(&choices));
}

void td_text_machines_free(struct td_text_machines *machines)
{
	td_vec_each(machine, &machines->all)
		td_vec_free(&machine->cpu_ts);
	td_vec_free(&machines->all);
	td_vec_free(&machines->files);
	td_vec_free(&machines->choices);
}
