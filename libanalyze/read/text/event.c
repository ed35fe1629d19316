#include "read/text/event.h"

enum {
	MOST_NAME_BREAKS = 3, // newlines in the names of one event's threads
};

static const struct td_anomaly unexpected_body = {
	"text_events_unexpected",
	"Events with the name of a known one but not its fields; they are in the system unknown, and derive nothing",
};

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

static struct td_chars body_of(const struct td_text_event *event)
{
	struct td_chars body = td_chars_of_buf(&event->lines, event->body_at);
	return event->text->is_report ? without_tail(body) : body;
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

static struct td_body *parse_body(struct td_text_event *event)
{
	if (event->is_parsed)
		return &event->body;
	struct td_chars text = body_of(event);
	bool is_comment = false;
	if (event->head.printer == TD_BY_GRAPH) {
		text = td_graph_text(text);
		is_comment = td_chars_take(&text, "/* ");
		td_chars_take_last(&text, " */");
	}
	event->body.has_decimal_pairs = td_text_is_from_traceconv(event->text);
	td_body_parse(&event->body, text, is_comment);
	event->is_parsed = true;
	return &event->body;
}

/* Its row is kept too. There is a gap if it may have changed which thread runs or waits. */
static struct td_error *doubt_event(struct td_text_event *event, const struct td_body *body)
{
	struct td_text_trace *text = event->text;
	if (body->is_unexpected)
		td_stats_add(text->trace->options.stats, &unexpected_body, 1);
	struct td_chars whole = td_chars_of_buf(&event->lines, 0);
	whole.end = whole.at + event->width;
	TD_TRY(td_text_keep_doubted(text, &(struct td_text_line){ whole, .number = event->number }));
	// options/fields cannot print the tracers' own records.
	bool may_schedule = body->is_unnamed ? !td_chars_find(whole, ": UNKNOWN TYPE ")
					     : td_chars_start(body->name, "sched_");
	return may_schedule ? td_text_add_gap(text, event->cpu, TD_GAP_DAMAGED, TD_UNKNOWN) : NULL;
}

struct td_error *td_text_event_end(struct td_text_event *event)
{
	if (!event->is_open)
		return NULL;
	event->is_open = false;
	struct td_text_trace *text = event->text;
	struct td_head *head = &event->head;
	struct td_graph_call call;
	if (parse_call(head, body_of(event), &call)) {
		td_text_measure(&text->doubts, event->width, true);
		return td_graph_call_add(text, event->cpu, head, &call, &event->body);
	}
	struct td_body *body = parse_body(event);
	bool is_understood = !body->is_unexpected && !body->is_unnamed;
	td_text_measure(&text->doubts, event->width, !body->is_unexpected);
	if (!is_understood)
		TD_TRY(doubt_event(event, body));
	if (body->known)
		TD_TRY(td_text_learn(text, event->cpu, event->thread, head, body));
	// Times or CPUs that we made up must give no waits or spans.
	if (body->known && (head->clock == TD_TEXT_NO_TIME || head->lacks_cpu) &&
	    body->values[0].style != TD_AS_FRAMES)
		body->known = NULL;
	text->printed_events++;
	return td_text_add_event(text, event->cpu, head, body, is_understood ? event->width : 0);
}

bool td_text_event_continues(struct td_text_event *event, const struct td_text_line *line)
{
	struct td_chars so_far = td_chars_of_buf(&event->lines, event->body_at);
	if (!event->is_open || event->lines.size + td_chars_size(line->text) >= TD_MAX_LINE ||
	    td_resembles_head(line->text))
		return false;
	if (event->head.printer == TD_BY_GRAPH && !td_chars_start(td_chars_trim(line->text), "=>"))
		return td_chars_start(td_graph_text(so_far), "/*") && !td_chars_take_last(&so_far, "*/");
	const struct td_body *body = parse_body(event);
	return td_body_continues(body, line->text) &&
	       (!body->is_unexpected || event->line_count <= MOST_NAME_BREAKS);
}

struct td_error *td_text_event_open(struct td_text_event *event, const struct td_text_line *line,
				    struct td_head *head, struct td_text_cpu *cpu)
{
	struct td_text_trace *text = event->text;
	event->thread = NULL;
	if (head->pid != TD_UNTOLD)
		TD_TRY(td_text_note_thread(text, cpu->current_pid = head->pid, head->comm, head->tgid,
					   &event->thread));
	head->pid = cpu->current_pid;
	if (head->clock == TD_TEXT_NO_TIME)
		td_graph_make_up_time(text, cpu, head);
	text->has_flags_set |= head->flags > 0 || head->preempt_count > 0;
	text->lacks_cpus |= head->lacks_cpu;
	text->doubts.is_outside = text->doubts.is_in_markup = false;
	td_buf_truncate(&event->lines, 0);
	td_buf_add(&event->lines, line->whole.at, td_chars_size(line->whole));
	event->body_at = head->body.at - line->whole.at;
	event->width = td_chars_size(line->whole);
	event->number = line->number;
	event->head = *head;
	event->cpu = cpu;
	event->line_count = 1;
	event->is_parsed = false;
	event->is_open = true;
	event->lacks_end = line->lacks_end;
	return td_buf_check(&event->lines) ?: td_text_add_holes(text, cpu);
}

struct td_error *td_text_event_extend(struct td_text_event *event, const struct td_text_line *line)
{
	td_buf_putc(&event->lines, '\n');
	td_buf_add(&event->lines, line->text.at, td_chars_size(line->text));
	event->line_count++;
	event->is_parsed = false;
	return td_buf_check(&event->lines);
}
