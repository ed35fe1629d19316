#include "read/formats.h"

#include "base/file.h"
#include "read/source.h"

extern const struct td_trace_format td_dat_format, td_perf_format, td_text_format;

/* The first that recognises a file reads it. Text has no magic number, so it comes last. */
static const struct {
	const char *name;
	const struct td_trace_format *format;
} formats[] = {
	{ "trace.dat", &td_dat_format },
	{ "perf.data", &td_perf_format },
	{ "text", &td_text_format },
};

const struct td_trace_format *td_trace_format_of(struct td_bytes head)
{
	for (size_t i = 0; i < td_countof(formats) && head.size; i++)
		if (formats[i].format->recognise(head))
			return formats[i].format;
	return NULL;
}

/* A log may go on for long before its first event, so any file gets its try as text. */
static struct td_error *open_unrecognised(struct td_trace *trace)
{
	td_scoped(error) struct td_error *error = td_text_format.open(trace);
	if (!error || td_error_code(error) != TD_E_UNSUPPORTED)
		return td_take(error);
	td_scoped(buf) struct td_buf names = { 0 };
	for (size_t i = 0; i < td_countof(formats); i++)
		td_buf_printf(&names, "%s%s", i ? ", " : "", formats[i].name);
	return td_error_new(TD_E_UNSUPPORTED, "%s (formats of traces: %s)", td_error_message(error),
			    td_buf_text(&names));
}

struct td_error *td_trace_open_source(struct td_trace *trace)
{
	td_scoped(free) uint8_t *start = TD_NEED(malloc(TD_HEAD_SIZE));
	struct td_bytes head = { start };
	TD_TRY(td_read_at(trace->fd, start, TD_HEAD_SIZE, 0, &head.size));
	if (!head.size)
		return td_error_new(TD_E_UNSUPPORTED, "it is empty, not a trace");
	const struct td_trace_format *format = td_trace_format_of(head);
	return format ? format->open(trace) : td_refuse_foreign(head) ?: open_unrecognised(trace);
}
