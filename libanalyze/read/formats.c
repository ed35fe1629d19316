#include "read/formats.h"

#include "base/file.h"
#include "read/foreign.h"
#include "read/source.h"

extern const struct td_trace_format td_dat_format, td_perf_format, td_text_format;

/* The first that recognises a file reads it. Text has no magic number, so it comes last. */
static const struct td_trace_format *const formats[] = {
	&td_dat_format,
	&td_perf_format,
	&td_text_format,
};

const struct td_trace_format *td_trace_format_of(struct td_bytes head)
{
	for (size_t i = 0; i < td_countof(formats) && head.size; i++)
		if (formats[i]->recognise(head))
			return formats[i];
	return NULL;
}

struct td_error *td_trace_open_source(struct td_trace *trace)
{
	td_scoped(free) uint8_t *start = malloc(TD_HEAD_SIZE);
	if (!start)
		return td_error_nomem();
	struct td_bytes head = { start };
	TD_TRY(td_read_at(trace->fd, start, TD_HEAD_SIZE, 0, &head.size));
	if (!head.size)
		return td_error_new(TD_E_UNSUPPORTED, "it is empty, not a trace");
	const struct td_trace_format *format = td_trace_format_of(head);
	// A log may go on for long before its first event.
	return format ? format->open(trace) : td_refuse_foreign(head) ?: td_text_format.open(trace);
}
