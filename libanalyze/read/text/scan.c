/* Telling what each line is, and passing it on. */
#include "read/text/event.h"

#include <inttypes.h>

enum {
	PROGRESS_LINES = 1 << 16,
	LINE_COST = 32, // in bytes of the preamble, so that short lines reach its limit as soon as long ones
};

struct scan {
	struct td_text_trace *text;
	struct td_text_event event;
	// A short line is held back, for it may be the start of a name that holds a newline.
	struct td_text_line held;
	struct td_buf held_bytes;
	struct td_text_cpu *after_loss; // trace-cmd puts the next event's instance before the note of a loss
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

static struct td_error *add_loss(struct scan *scan, struct td_chars instance, uint32_t cpu, int64_t count)
{
	TD_TRY(td_text_event_end(&scan->event));
	if (scan->text->dumped_instance)
		instance = td_chars_of(scan->text->dumped_instance);
	TD_TRY(td_text_find_cpu(scan->text, instance, cpu, &scan->after_loss));
	return td_text_add_gap(scan->text, scan->after_loss, TD_GAP_DROPPED, count);
}

/* A line that starts no event. */
static struct td_error *take_other(struct scan *scan, const struct td_text_line *line)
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
		return is_note ? td_text_event_end(&scan->event) : NULL;
	if (text->is_perf &&
	    td_chars_take_shape(&(struct td_chars){ line->text.at, line->text.end }, "\t~%x "))
		return td_text_event_end(&scan->event)
			       ?: td_text_keep_harmless(text, line); // a frame of a call chain
	if (td_text_event_continues(&scan->event, line))
		return td_text_event_extend(&scan->event, line);
	return td_text_event_end(&scan->event) ?: td_text_keep_other(text, line);
}

static struct td_error *hold(struct scan *scan, const struct td_text_line *line)
{
	td_buf_truncate(&scan->held_bytes, 0);
	td_buf_add(&scan->held_bytes, line->machine.at, td_chars_size(line->machine));
	td_buf_add(&scan->held_bytes, line->whole.at, td_chars_size(line->whole));
	TD_TRY(td_buf_check(&scan->held_bytes));
	scan->held = *line;
	scan->held.whole = scan->held.text = td_chars_of_buf(&scan->held_bytes, td_chars_size(line->machine));
	scan->held.machine = (struct td_chars){ scan->held_bytes.data, scan->held.whole.at };
	scan->held.text.at += line->text.at - line->whole.at;
	return NULL;
}

static struct td_error *release_held(struct scan *scan)
{
	if (!scan->held.number)
		return NULL;
	struct td_text_line line = scan->held;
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
	head->comm = td_chars_of_buf(&scan->held_bytes, start);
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
	return !head->ts && td_chars_find(head->body, "trace_event_clock_sync:");
}

static struct td_error *take_perf_record(struct scan *scan, const struct td_text_line *line,
					 struct td_head head)
{
	uint64_t count;
	if (td_chars_take(&head.body, "PERF_RECORD_LOST lost ") && td_chars_take_decimal(&head.body, &count))
		return add_loss(scan, head.instance, head.cpu,
				count <= INT64_MAX ? (int64_t)count : TD_UNKNOWN);
	scan->text->perf_samples++;
	return td_text_keep_harmless(scan->text, line);
}

static struct td_error *start_event(struct scan *scan, const struct td_text_line *line, struct td_head *head,
				    bool names_file)
{
	struct td_text_trace *text = scan->text;
	TD_TRY(join_name(scan, head));
	TD_TRY(td_text_event_end(&scan->event));
	if (is_no_event(head))
		return NULL;
	text->is_perf |= head->printer == TD_BY_PERF || head->printer == TD_BY_PERF_SAMPLE;
	if (head->printer == TD_BY_PERF_SAMPLE)
		return take_perf_record(scan, line, *head);
	bool has_instance = head->instance.at != head->instance.end;
	if (has_instance && !names_file &&
	    text->machines.files.count > 1) // nothing tells whose instance it is
		return td_text_keep_other(text, line);
	if (text->dumped_instance)
		head->instance = td_chars_of(text->dumped_instance);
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
		return td_text_event_open(&scan->event, line, head, cpu);
	return td_text_keep_doubted(text, line) ?: td_text_add_gap(text, cpu, TD_GAP_DAMAGED, TD_UNKNOWN);
}

static struct td_error *take_line(struct scan *scan, struct td_text_line *line)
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
		return td_text_event_end(&scan->event) ?: td_text_keep_other(scan->text, line);
	return td_chars_size(line->text) < TD_COMM_COLUMN ? hold(scan, line) : take_other(scan, line);
}

struct td_error *td_text_scan(struct td_text_trace *text, int fd)
{
	td_scoped(line_reader) struct td_line_reader reader = { fd };
	td_scoped(scan) struct scan *scan = TD_NEED(calloc(1, sizeof(*scan)));
	scan->text = scan->event.text = text;
	while (text->machines.all.count ||
	       td_max(reader.offset, reader.number * LINE_COST) <= TD_MAX_TEXT_PREAMBLE) {
		struct td_text_line line;
		TD_TRY(td_line_reader_next(&reader, &line));
		if (!line.whole.at)
			break;
		TD_TRY(take_line(scan, &line));
		if (line.number % PROGRESS_LINES == 0) // lets the caller cancel
			TD_TRY(td_progress(text->trace->options.observer, 0, reader.offset));
	}
	TD_TRY(release_held(scan));
	TD_TRY(td_text_event_end(&scan->event));
	TD_TRY(td_text_check_machines(text));
	return scan->event.lacks_end ? td_text_judge_last_line(text, fd, reader.offset, scan->event.number)
				     : NULL;
}
