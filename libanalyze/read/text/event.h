/* An event may go on over several lines, so it is added only once the next thing has begun. */
#pragma once

#include "read/text/text.h"

/** Set text; the rest starts as zeros. Free its lines at the end. */
struct td_text_event {
	struct td_text_trace *text;
	bool is_open;
	struct td_head head; // without the names, which the thread and the CPU have taken
	struct td_text_cpu *cpu;
	struct td_text_thread *thread; // NULL if the head has no pid
	struct td_buf lines;
	size_t body_at, width; // in the first line
	uint64_t number; // of that line
	bool lacks_end;
	unsigned line_count;
	bool is_parsed;
	struct td_body body;
};

static inline struct td_chars td_chars_of_buf(const struct td_buf *buf, size_t from)
{
	return (struct td_chars){ td_buf_text(buf) + from, td_buf_text(buf) + buf->size };
}

struct td_error *td_text_event_open(struct td_text_event *event, const struct td_text_line *line,
				    struct td_head *head, struct td_text_cpu *cpu);
/** Whether @line, which has no head, is more of the event. */
bool td_text_event_continues(struct td_text_event *event, const struct td_text_line *line);
struct td_error *td_text_event_extend(struct td_text_event *event, const struct td_text_line *line);
/** Add the event, if one is open. */
struct td_error *td_text_event_end(struct td_text_event *event);
