/* An event may go on over several lines, so it is added only once the next thing has begun. */
#include "read/text/lines.h"
#include "read/text/text.h"

#include <inttypes.h>

enum {
	PROGRESS_LINES = 1 << 16,
	MOST_NAME_BREAKS = 3, // newlines in the names of one event's threads
};

static const struct td_anomaly unexpected_body = {
	"text_events_unexpected",
	"Events with the name of a known one but not its fields; they are in the system unknown, and derive nothing",
};

struct scan {
	struct td_text_trace *text;
	struct {
		bool is_open;
		struct td_head head; // without the names, which the thread and the CPU have taken
		struct td_text_cpu *cpu;
		struct td_text_thread *thread; // NULL if the head has no pid
		struct td_buf lines; // the first is whole
		size_t body_at, width;
		uint64_t number; // of the first line
		unsigned line_count;
		bool is_parsed; // into scan->body
	} event;
	struct td_body body;
	// A short line is held back, for it may be the start of a name that holds a newline.
	struct td_line held;
	struct td_buf held_bytes;
	struct td_text_cpu *after_loss; // trace-cmd puts the next event's instance before the note of a loss
	uint64_t endless_line; // the number of a last event's line that has no end, or 0
};

static void free_scan(struct scan *scan)
{
	if (!scan)
		return;
	td_buf_free(&scan->event.lines);
	td_buf_free(&scan->held_bytes);
	free(scan);
}
TD_DEFINE_DROP(scan, struct scan, free_scan)

static struct td_chars chars_of(const struct td_buf *buf, size_t from)
{
	return (struct td_chars){ td_buf_text(buf) + from, td_buf_text(buf) + buf->size };
}

/* What trace-cmd report adds to an event with --debug, and with -w. */
static struct td_chars without_tail(struct td_chars body)
{
	const char *latency = td_chars_take_last(&(struct td_chars){ body.at, body.end }, " usecs")
				      ? td_chars_find(body, " Latency: ")
				      : NULL;
	if (latency && td_chars_take_shape(&(struct td_chars){ latency, body.end }, " Latency: 9.9 usecs") &&
	    td_chars_find(body, " ==> "))
		body.end = latency;
	if (body.at == body.end || body.end[-1] != ']')
		return body;
	struct td_chars rest = body, tail = td_chars_take_last_word(&rest);
	return td_chars_take_shape(&tail, "[9:0x%x:9]") ? rest : body;
}

static struct td_chars body_of(const struct scan *scan)
{
	struct td_chars body = chars_of(&scan->event.lines, scan->event.body_at);
	return scan->text->is_report ? without_tail(body) : body;
}

/* The columns of a call, which trace-cmd puts after an event's name. */
static bool parse_call(const struct td_head *head, struct td_chars body, struct td_graph_call *call)
{
	if (head->printer == TD_BY_GRAPH)
		return td_graph_call_parse(body, call);
	td_chars_skip_blanks(&body);
	return td_chars_take(&body, "funcgraph_") &&
	       (td_chars_take(&body, "entry:") || td_chars_take(&body, "exit:")) &&
	       td_chars_find(body, "|") && td_graph_call_parse(body, call);
}

static struct td_body *parse_body(struct scan *scan)
{
	if (scan->event.is_parsed)
		return &scan->body;
	struct td_chars text = body_of(scan);
	bool is_comment = false;
	if (scan->event.head.printer == TD_BY_GRAPH) {
		text = td_graph_text(text);
		is_comment = td_chars_take(&text, "/* ");
		td_chars_take_last(&text, " */");
	}
	td_body_parse(&scan->body, text, is_comment);
	scan->event.is_parsed = true;
	return &scan->body;
}

/* Its row is kept too. There is a gap if it may have changed which thread runs or waits. */
static struct td_error *doubt_event(struct scan *scan, const struct td_body *body)
{
	struct td_text_trace *text = scan->text;
	if (body->is_unexpected)
		td_stats_add(text->trace->options.stats, &unexpected_body, 1);
	struct td_chars whole = chars_of(&scan->event.lines, 0);
	whole.end = whole.at + scan->event.width;
	TD_TRY(td_text_keep_doubted(text, &(struct td_line){ whole, .number = scan->event.number }));
	// options/fields cannot print the tracers' own records.
	bool may_schedule = body->is_unnamed ? !td_chars_find(whole, ": UNKNOWN TYPE ")
					     : td_chars_start(body->name, "sched_");
	return may_schedule ? td_text_add_gap(text, scan->event.cpu, TD_GAP_DAMAGED, TD_UNKNOWN) : NULL;
}

static struct td_error *end_event(struct scan *scan)
{
	if (!scan->event.is_open)
		return NULL;
	scan->event.is_open = false;
	struct td_text_trace *text = scan->text;
	struct td_head *head = &scan->event.head;
	struct td_graph_call call;
	if (parse_call(head, body_of(scan), &call)) {
		td_text_measure(&text->doubts, scan->event.width, true);
		return td_graph_call_add(text, scan->event.cpu, head, &call, &scan->body);
	}
	struct td_body *body = parse_body(scan);
	bool is_understood = !body->is_unexpected && !body->is_unnamed;
	td_text_measure(&text->doubts, scan->event.width, !body->is_unexpected);
	if (!is_understood)
		TD_TRY(doubt_event(scan, body));
	if (body->known)
		td_text_learn(text, scan->event.cpu, scan->event.thread, head, body);
	// Times or CPUs that we made up must give no waits or spans.
	if (body->known && (head->clock == TD_TEXT_NO_TIME || head->lacks_cpu) &&
	    body->values[0].style != TD_AS_FRAMES)
		body->known = NULL;
	text->printed_events++;
	return td_text_add_event(text, scan->event.cpu, head, body, is_understood ? scan->event.width : 0);
}

static bool continues_event(struct scan *scan, const struct td_line *line)
{
	struct td_chars so_far = chars_of(&scan->event.lines, scan->event.body_at);
	if (!scan->event.is_open || scan->event.lines.size + td_chars_size(line->text) >= TD_MAX_LINE ||
	    td_resembles_head(line->text))
		return false;
	if (scan->event.head.printer == TD_BY_GRAPH && !td_chars_start(td_chars_trim(line->text), "=>"))
		return td_chars_start(td_graph_text(so_far), "/*") && !td_chars_take_last(&so_far, "*/");
	const struct td_body *body = parse_body(scan);
	return td_body_continues(body, line->text) &&
	       (!body->is_unexpected || scan->event.line_count <= MOST_NAME_BREAKS);
}

static struct td_error *add_loss(struct scan *scan, struct td_chars instance, uint32_t cpu, int64_t count)
{
	TD_TRY(end_event(scan));
	TD_TRY(td_text_find_cpu(scan->text, instance, cpu, &scan->after_loss));
	return td_text_add_gap(scan->text, scan->after_loss, TD_GAP_DROPPED, count);
}

/* A line that starts no event. */
static struct td_error *take_other(struct scan *scan, const struct td_line *line)
{
	struct td_text_trace *text = scan->text;
	struct td_chars instance;
	uint32_t cpu;
	int64_t count;
	if (td_loss_parse(line->text, &instance, &cpu, &count))
		return td_text_is_others(text, line) ? NULL : add_loss(scan, instance, cpu, count);
	bool is_note;
	TD_TRY(td_text_read_note(text, line, &is_note));
	if (is_note || td_text_is_others(text, line))
		return is_note ? end_event(scan) : NULL;
	if (text->is_perf &&
	    td_chars_take_shape(&(struct td_chars){ line->text.at, line->text.end }, "\t~%x "))
		return end_event(scan) ?: td_text_keep_harmless(text, line); // a frame of a call chain
	if (!continues_event(scan, line))
		return end_event(scan) ?: td_text_keep_other(text, line);
	td_buf_putc(&scan->event.lines, '\n');
	td_buf_add(&scan->event.lines, line->text.at, td_chars_size(line->text));
	scan->event.line_count++;
	scan->event.is_parsed = false;
	return td_buf_check(&scan->event.lines);
}

static struct td_error *hold(struct scan *scan, const struct td_line *line)
{
	td_buf_truncate(&scan->held_bytes, 0);
	td_buf_add(&scan->held_bytes, line->machine.at, td_chars_size(line->machine));
	td_buf_add(&scan->held_bytes, line->whole.at, td_chars_size(line->whole));
	TD_TRY(td_buf_check(&scan->held_bytes));
	scan->held = *line;
	scan->held.whole = scan->held.text = chars_of(&scan->held_bytes, td_chars_size(line->machine));
	scan->held.machine = (struct td_chars){ scan->held_bytes.data, scan->held.whole.at };
	scan->held.text.at += line->text.at - line->whole.at;
	return NULL;
}

static struct td_error *release_held(struct scan *scan)
{
	if (!scan->held.number)
		return NULL;
	struct td_line line = scan->held;
	scan->held.number = 0;
	return take_other(scan, &line);
}

/* If the held line and @head's name fill the column of names between them, they are one name. */
static struct td_error *join_name(struct scan *scan, struct td_head *head)
{
	size_t width = td_chars_size(scan->held.text) + 1 + head->comm_column;
	if (!scan->held.number || head->printer != TD_BY_FTRACE ||
	    (width != TD_COMM_COLUMN && width != TD_SHORT_COMM_COLUMN) ||
	    td_chars_are(scan->held.text, "#") || td_chars_start(scan->held.text, "cpus="))
		return release_held(scan);
	size_t start = td_chars_trim(scan->held.text).at - scan->held_bytes.data;
	td_buf_putc(&scan->held_bytes, '\n');
	td_buf_add(&scan->held_bytes, head->comm.at, td_chars_size(head->comm));
	head->comm = chars_of(&scan->held_bytes, start);
	scan->held.number = 0;
	return td_buf_check(&scan->held_bytes);
}

/* A buffer's first event says what its times are. */
static bool fits_buffer(struct td_text_trace *text, uint32_t index, const struct td_head *head)
{
	struct td_buffer_info *buffer = &text->trace->info.buffers.at[index];
	if (buffer->is_empty) {
		text->clocks[index] = head->clock;
		buffer->ticks = head->clock == TD_TEXT_TICKS && !text->trace->options.clock_hz;
		buffer->resolution = head->resolution;
	}
	if (head->clock != text->clocks[index])
		return false;
	buffer->resolution = td_min(buffer->resolution, head->resolution);
	return true;
}

/* function_graph's arrows around an interrupt, and the last line of an old systrace page. */
static bool is_no_event(const struct td_head *head)
{
	if (head->printer == TD_BY_GRAPH)
		return head->body.at < head->body.end && head->body.end[-1] == '|' &&
		       td_chars_find(head->body, "==========");
	return !head->ts && !head->pid && td_chars_are(head->comm, "dummy");
}

static struct td_error *take_perf_record(struct scan *scan, const struct td_line *line, struct td_head head)
{
	uint64_t count;
	if (td_chars_take(&head.body, "PERF_RECORD_LOST lost ") && td_chars_take_decimal(&head.body, &count))
		return add_loss(scan, head.instance, head.cpu,
				count <= INT64_MAX ? (int64_t)count : TD_UNKNOWN);
	scan->text->perf_samples++;
	return td_text_keep_harmless(scan->text, line);
}

static struct td_error *open_event(struct scan *scan, const struct td_line *line, struct td_head *head,
				   struct td_text_cpu *cpu)
{
	struct td_text_trace *text = scan->text;
	scan->event.thread = NULL;
	if (head->pid != TD_UNTOLD)
		TD_TRY(td_text_note_thread(text, cpu->current_pid = head->pid, head->comm, head->tgid,
					   &scan->event.thread));
	head->pid = cpu->current_pid;
	if (head->clock == TD_TEXT_NO_TIME)
		td_graph_make_up_time(text, cpu, head);
	text->has_flags_set |= head->flags > 0 || head->preempt_count > 0;
	text->lacks_cpus |= head->lacks_cpu;
	text->doubts.is_outside = false;
	td_buf_truncate(&scan->event.lines, 0);
	td_buf_add(&scan->event.lines, line->whole.at, td_chars_size(line->whole));
	scan->event.body_at = head->body.at - line->whole.at;
	scan->event.width = td_chars_size(line->whole);
	scan->event.number = line->number;
	scan->event.head = *head;
	scan->event.cpu = cpu;
	scan->event.line_count = 1;
	scan->event.is_parsed = false;
	scan->event.is_open = true;
	scan->endless_line = line->lacks_end ? line->number : 0;
	return td_buf_check(&scan->event.lines) ?: td_text_add_holes(text, cpu);
}

static struct td_error *start_event(struct scan *scan, const struct td_line *line, struct td_head *head,
				    bool names_file)
{
	struct td_text_trace *text = scan->text;
	TD_TRY(join_name(scan, head));
	TD_TRY(end_event(scan));
	if (is_no_event(head))
		return NULL;
	text->is_perf |= head->printer == TD_BY_PERF || head->printer == TD_BY_PERF_SAMPLE;
	if (head->printer == TD_BY_PERF_SAMPLE)
		return take_perf_record(scan, line, *head);
	bool has_instance = head->instance.at != head->instance.end;
	if (has_instance && !names_file &&
	    text->machines.files.count > 1) // nothing tells whose instance it is
		return td_text_keep_other(text, line);
	TD_TRY(td_text_admit(text, line, head));
	if (text->has_next_header)
		TD_TRY(td_text_accept_header(text, head));
	if (text->machines.is_skipping)
		return NULL;
	struct td_text_cpu *cpu = td_take(scan->after_loss);
	if (!cpu || cpu->cpu != head->cpu || has_instance)
		TD_TRY(td_text_find_cpu(text, head->instance, head->cpu, &cpu));
	text->has_five_flags |= head->has_five_flags;
	if ((!head->may_lack_digit || text->has_five_flags) && fits_buffer(text, cpu->buffer, head))
		return open_event(scan, line, head, cpu);
	return td_text_keep_doubted(text, line) ?: td_text_add_gap(text, cpu, TD_GAP_DAMAGED, TD_UNKNOWN);
}

static struct td_error *take_line(struct scan *scan, struct td_line *line)
{
	if (line->text.at == line->text.end)
		return NULL;
	if (line->lacks_end && scan->text->is_embedded)
		return td_damage_note(&scan->text->trace->damage, "the text is cut short in line %" PRIu64,
				      line->number);
	bool names_file;
	TD_TRY(td_text_take_file(scan->text, line, &names_file));
	struct td_head head;
	if (!line->is_too_long && td_head_parse(line->text, &head))
		return start_event(scan, line, &head, names_file);
	TD_TRY(release_held(scan));
	if (line->is_too_long)
		return end_event(scan) ?: td_text_keep_other(scan->text, line);
	return td_chars_size(line->text) < TD_COMM_COLUMN ? hold(scan, line) : take_other(scan, line);
}

/* Pasted text often lacks its last line end. That is a doubt only if nothing else shows the text to be whole.
 */
static struct td_error *judge_last_line(struct scan *scan)
{
	struct td_text_trace *text = scan->text;
	struct td_chars last = chars_of(&scan->event.lines, 0);
	if (!scan->endless_line || td_is_among(last.end[-1], "]);}") ||
	    text->printed_events == text->header.kept)
		return NULL;
	text->holes[TD_HOLE_UNREAD]++;
	return td_damage_note(&text->trace->damage,
			      "line %" PRIu64
			      " has no end, so the file may be cut there; if it is whole, add a newline",
			      scan->endless_line);
}

struct td_error *td_text_scan(struct td_text_trace *text, int fd)
{
	td_scoped(line_reader) struct td_line_reader reader = { fd };
	td_scoped(scan) struct scan *scan = calloc(1, sizeof(*scan));
	if (!scan)
		return td_error_nomem();
	scan->text = text;
	while (text->machines.all.count || reader.offset <= TD_MAX_TEXT_PREAMBLE) {
		struct td_line line;
		TD_TRY(td_line_reader_next(&reader, &line));
		if (!line.whole.at)
			break;
		TD_TRY(take_line(scan, &line));
		if (line.number % PROGRESS_LINES == 0) // lets the caller cancel
			TD_TRY(td_progress(text->trace->options.observer, 0, reader.offset));
	}
	TD_TRY(release_held(scan));
	TD_TRY(end_event(scan));
	return td_text_check_machines(text) ?: judge_last_line(scan);
}
