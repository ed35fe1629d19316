/* An event may go on over several lines, so it is added only once the next thing has begun. */
#include "read/text/lines.h"
#include "read/text/text.h"

#include <inttypes.h>

enum {
	PROGRESS_LINES = 1 << 16,
	MOST_NAME_BREAKS = 3, // newlines in the names of one event's threads
};

static const struct td_anomaly unread_line = {
	"text_lines_unread",
	"Lines of the text that are no part of a trace, or were not understood; td_unread_line has them",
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
		struct td_buf body;
		unsigned line_count;
		bool is_parsed; // into scan->body
	} event;
	struct td_body body;
	// A short line is held back, for it may be the start of a name that holds a newline.
	struct td_line held;
	struct td_buf held_bytes;
	struct td_text_cpu *after_loss; // trace-cmd puts the next event's instance before the note of a loss
	bool has_events;
	uint64_t stray_count, first_stray; // unread lines from the first event on, but for a kernel log's own
};

static void free_scan(struct scan *scan)
{
	if (!scan)
		return;
	td_buf_free(&scan->event.body);
	td_buf_free(&scan->held_bytes);
	free(scan);
}
TD_DEFINE_DROP(scan, struct scan, free_scan)

static struct td_chars chars_of(const struct td_buf *buf)
{
	return (struct td_chars){ td_buf_text(buf), td_buf_text(buf) + buf->size };
}

/* A kernel log has other messages around a dump. They are no cause for alarm, unless they tell of a hole. */
static bool is_other_message(const struct td_line *line)
{
	return line->text.at != line->whole.at && !td_chars_find(line->text, "messages dropped");
}

/* The columns of a call, which trace-cmd puts after an event's name. */
static bool parse_call(const struct td_head *head, struct td_chars body, struct td_graph_call *call)
{
	bool may_be =
		head->is_graph ||
		((td_chars_take(&body, "funcgraph_entry:") || td_chars_take(&body, "funcgraph_exit:")) &&
		 td_chars_find(body, "|"));
	return may_be && td_graph_call_parse(body, call);
}

static const struct td_body *parse_body(struct scan *scan)
{
	if (scan->event.is_parsed)
		return &scan->body;
	struct td_chars text = chars_of(&scan->event.body);
	bool is_comment = false;
	if (scan->event.head.is_graph) {
		text = td_graph_text(text);
		is_comment = td_chars_take(&text, "/* ");
		td_chars_take_last(&text, " */");
	}
	td_body_parse(&scan->body, text, is_comment);
	scan->event.is_parsed = true;
	return &scan->body;
}

static struct td_error *end_event(struct scan *scan)
{
	if (!scan->event.is_open)
		return NULL;
	scan->event.is_open = false;
	const struct td_head *head = &scan->event.head;
	struct td_graph_call call;
	if (parse_call(head, chars_of(&scan->event.body), &call))
		return td_graph_call_add(scan->text, scan->event.cpu, head, &call, &scan->body);
	const struct td_body *body = parse_body(scan);
	if (body->is_unexpected)
		td_stats_add(scan->text->trace->options.stats, &unexpected_body, 1);
	if (scan->event.thread)
		td_text_learn(scan->text, scan->event.thread, body);
	return td_text_add_event(scan->text, scan->event.cpu, head, body);
}

static struct td_error *keep_unread(struct scan *scan, const struct td_line *line)
{
	struct td_text_trace *text = scan->text;
	td_stats_add(text->trace->options.stats, &unread_line, 1);
	if (scan->has_events && !is_other_message(line) && !scan->stray_count++)
		scan->first_stray = line->number;
	return td_spool_add(&text->unread, &line->number, sizeof(line->number), line->whole.at,
			    td_chars_size(line->whole));
}

static bool continues_event(struct scan *scan, const struct td_line *line)
{
	struct td_chars so_far = chars_of(&scan->event.body);
	if (!scan->event.is_open || td_chars_size(so_far) + td_chars_size(line->text) >= TD_MAX_LINE)
		return false;
	if (scan->event.head.is_graph && !td_chars_start(td_chars_trim(line->text), "=>"))
		return td_chars_start(td_graph_text(so_far), "/*") && !td_chars_take_last(&so_far, "*/");
	const struct td_body *body = parse_body(scan);
	return td_body_continues(body, line->text) &&
	       (!body->is_unexpected || scan->event.line_count <= MOST_NAME_BREAKS);
}

/* A line that starts no event. */
static struct td_error *take_other(struct scan *scan, const struct td_line *line)
{
	struct td_chars instance;
	uint32_t cpu;
	int64_t count;
	if (td_loss_parse(line->text, &instance, &cpu, &count)) {
		TD_TRY(end_event(scan));
		TD_TRY(td_text_find_cpu(scan->text, instance, cpu, &scan->after_loss));
		return td_text_add_gap(scan->text, scan->after_loss, count);
	}
	bool is_note;
	TD_TRY(td_text_read_note(scan->text, line->text, &is_note));
	if (is_note)
		return end_event(scan);
	if (!continues_event(scan, line))
		return end_event(scan) ?: keep_unread(scan, line);
	td_buf_putc(&scan->event.body, '\n');
	td_buf_add(&scan->event.body, line->text.at, td_chars_size(line->text));
	scan->event.line_count++;
	scan->event.is_parsed = false;
	return td_buf_check(&scan->event.body);
}

static struct td_error *hold(struct scan *scan, const struct td_line *line)
{
	td_buf_truncate(&scan->held_bytes, 0);
	td_buf_add(&scan->held_bytes, line->whole.at, td_chars_size(line->whole));
	TD_TRY(td_buf_check(&scan->held_bytes));
	scan->held = *line;
	scan->held.whole = scan->held.text = chars_of(&scan->held_bytes);
	scan->held.text.at += line->text.at - line->whole.at;
	return NULL;
}

static struct td_error *release_held(struct scan *scan)
{
	struct td_line line = scan->held;
	scan->held.number = 0;
	return line.number ? take_other(scan, &line) : NULL;
}

/* If the held line and @head's name fill the column of names between them, they are one name. */
static struct td_error *join_name(struct scan *scan, struct td_head *head)
{
	size_t width = td_chars_size(scan->held.text) + 1 + head->comm_column;
	if (!scan->held.number || head->is_graph ||
	    (width != TD_COMM_COLUMN && width != TD_SHORT_COMM_COLUMN))
		return release_held(scan);
	size_t start = td_chars_trim(scan->held.text).at - scan->held_bytes.data;
	td_buf_putc(&scan->held_bytes, '\n');
	td_buf_add(&scan->held_bytes, head->comm.at, td_chars_size(head->comm));
	head->comm = chars_of(&scan->held_bytes);
	head->comm.at += start;
	scan->held.number = 0;
	return td_buf_check(&scan->held_bytes);
}

/* A buffer's first event says whether it counts ticks. */
static bool fits_buffer(struct td_text_trace *text, uint32_t index, const struct td_head *head)
{
	struct td_buffer_info *buffer = &text->trace->info.buffers.at[index];
	if (buffer->is_empty) {
		text->counts_ticks[index] = head->ticks;
		buffer->ticks = head->ticks && !text->trace->options.clock_hz;
		buffer->resolution = head->resolution;
	}
	if (head->ticks != text->counts_ticks[index])
		return false;
	buffer->resolution = td_min(buffer->resolution, head->resolution);
	return true;
}

static struct td_error *start_event(struct scan *scan, const struct td_line *line, struct td_head head)
{
	struct td_text_trace *text = scan->text;
	TD_TRY(join_name(scan, &head));
	TD_TRY(end_event(scan));
	struct td_text_cpu *cpu = td_take(scan->after_loss);
	if (!cpu || cpu->cpu != head.cpu || head.instance.at != head.instance.end)
		TD_TRY(td_text_find_cpu(text, head.instance, head.cpu, &cpu));
	if (!fits_buffer(text, cpu->buffer, &head))
		return keep_unread(scan, line);
	if (head.is_graph &&
	    (td_chars_find(head.body, "==========> |") || td_chars_find(head.body, "<========== |")))
		return NULL; // only marks the calls of an interrupt

	scan->event.thread = NULL;
	if (head.pid != TD_UNTOLD)
		TD_TRY(td_text_note_thread(text, head.pid, head.comm, head.tgid, &scan->event.thread));
	else
		head.pid = cpu->current_pid;
	td_buf_truncate(&scan->event.body, 0);
	td_buf_add(&scan->event.body, head.body.at, td_chars_size(head.body));
	scan->event.head = head;
	scan->event.cpu = cpu;
	scan->event.line_count = 1;
	scan->event.is_parsed = false;
	scan->has_events = scan->event.is_open = true;
	if (line->lacks_end)
		td_warn(text->trace->options.observer,
			"line %" PRIu64 " has no end; if the file was cut there, its last value is cut too",
			line->number);
	return td_buf_check(&scan->event.body);
}

static struct td_error *take_line(struct scan *scan, const struct td_line *line)
{
	if (line->text.at == line->text.end)
		return NULL;
	if (line->lacks_end && scan->text->is_embedded)
		return td_damage_note(&scan->text->trace->damage, "the text is cut short in line %" PRIu64,
				      line->number);
	struct td_head head;
	if (!line->is_too_long && td_head_parse(line->text, &head))
		return start_event(scan, line, head);
	TD_TRY(release_held(scan));
	if (line->is_too_long)
		return end_event(scan) ?: keep_unread(scan, line);
	return td_chars_size(line->text) < TD_COMM_COLUMN ? hold(scan, line) : take_other(scan, line);
}

static struct td_error *tell_of_strays(const struct scan *scan)
{
	const struct td_read_options *options = &scan->text->trace->options;
	if (!scan->stray_count)
		return NULL;
	if (options->strict)
		return td_error_new(TD_E_CORRUPT, "line %" PRIu64 " is not understood", scan->first_stray);
	td_warn(options->observer,
		"%" PRIu64 " %s not understood, from line %" PRIu64 " on; see the table td_unread_line",
		scan->stray_count, scan->stray_count == 1 ? "line is" : "lines are", scan->first_stray);
	return NULL;
}

struct td_error *td_text_scan(struct td_text_trace *text, int fd)
{
	td_scoped(line_reader) struct td_line_reader reader = { fd };
	td_scoped(scan) struct scan *scan = calloc(1, sizeof(*scan));
	if (!scan)
		return td_error_nomem();
	scan->text = text;
	while (scan->has_events || reader.offset <= TD_MAX_TEXT_PREAMBLE) {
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
	return tell_of_strays(scan);
}
