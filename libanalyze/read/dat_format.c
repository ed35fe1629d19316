/* trace.dat as a format. That of a latency tracer holds text, in place of records. */
#include "read/dat/dat.h"
#include "read/formats.h"
#include "read/text/text.h"

static bool recognise(struct td_bytes head)
{
	return !memcmp(head.data, TD_DAT_MAGIC, td_min(head.size, strlen(TD_DAT_MAGIC)));
}

/* The file's event formats describe records that are not there. */
static struct td_error *open_latency_text(struct td_trace *trace)
{
	td_scoped(fd) int text = -1;
	TD_TRY(td_dat_copy_text((struct td_dat *)trace->source, &text));
	trace->source->ops->close(trace->source);
	trace->source = NULL;
	trace->info.types.count = trace->info.long_size = 0;
	td_vec_free(&trace->catalog.by_id);
	return td_text_trace_open(trace, text);
}

static struct td_error *open_dat(struct td_trace *trace)
{
	TD_TRY(td_dat_open(trace));
	return td_dat_holds_text((struct td_dat *)trace->source) ? open_latency_text(trace) : NULL;
}

const struct td_trace_format td_dat_format = { recognise, open_dat };
