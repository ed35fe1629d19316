#include "read/trace.h"

#include "base/file.h"
#include "read/api/reader.h"
#include "read/dat/dat.h"
#include "read/merge.h"
#include "read/message.h"
#include "read/text/text.h"

#include <inttypes.h>

/* A latency tracer's trace.dat holds text. Its formats describe records that are not there. */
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

static struct td_error *open_source(struct td_trace *trace)
{
	if (trace->options.clock_hz > TD_MAX_CLOCK_HZ)
		return td_error_new(TD_E_INVALID, "a clock rate can be %" PRIu64 " Hz at most",
				    TD_MAX_CLOCK_HZ);
	char magic[sizeof(TD_DAT_MAGIC) - 1];
	size_t got;
	TD_TRY(td_read_at(trace->fd, magic, sizeof(magic), 0, &got));
	if (!got)
		return td_error_new(TD_E_UNSUPPORTED, "it is empty, not a trace");
	if (memcmp(magic, TD_DAT_MAGIC, got) != 0)
		return td_text_trace_open(trace, trace->fd);
	TD_TRY(td_dat_open(trace));
	return td_dat_holds_text((struct td_dat *)trace->source) ? open_latency_text(trace) : NULL;
}

struct td_error *td_trace_open_fd(int fd, const struct td_read_options *options, struct td_trace **trace)
{
	td_scoped(trace) struct td_trace *opened = calloc(1, sizeof(*opened));
	if (!opened)
		return td_error_nomem();
	opened->fd = fd;
	if (options)
		opened->options = *options;
	opened->catalog.stats = opened->options.stats;
	opened->damage.strict = opened->options.strict;
	pthread_mutex_init(&opened->damage.lock, NULL);
	opened->symbols = td_message_symbols_new(opened);
	if (!opened->symbols)
		return td_error_nomem();
	TD_TRY(open_source(opened));
	td_vec_each(name, &opened->info.names)
		TD_TRY(td_map_put(&opened->names, name->pid, name));
	*trace = td_take(opened);
	return NULL;
}

void td_trace_close(struct td_trace *trace)
{
	if (!trace)
		return;
	td_merge_free(trace->merge);
	td_reader_free(trace->reader);
	if (trace->source)
		trace->source->ops->close(trace->source);
	td_vec_free(&trace->info.buffers);
	td_vec_free(&trace->info.types);
	td_vec_free(&trace->info.names);
	td_vec_free(&trace->info.tgids);
	td_vec_free(&trace->info.maps);
	td_vec_free(&trace->info.printk);
	td_vec_free(&trace->info.options);
	td_message_symbols_free(trace->symbols);
	td_map_free(&trace->names);
	td_catalog_free(&trace->catalog);
	td_arena_free(&trace->arena);
	pthread_mutex_destroy(&trace->damage.lock);
	free(trace);
}

const struct td_trace_info *td_trace_info(const struct td_trace *trace)
{
	return &trace->info;
}

const char *td_trace_saved_name(const struct td_trace *trace, int32_t pid)
{
	const struct td_saved_name *name = td_map_get(&trace->names, pid);
	return !pid ? "<idle>" : name ? name->comm : "<...>";
}

const char *td_trace_damage(const struct td_trace *trace)
{
	return trace->damage.count ? trace->damage.summary : NULL;
}

struct td_error *td_trace_kallsyms(struct td_trace *trace, struct td_buf *text)
{
	return trace->source->ops->kallsyms ? trace->source->ops->kallsyms(trace->source, text) : NULL;
}

struct td_error *td_trace_unread_lines(struct td_trace *trace, td_line_visitor *visit, void *context)
{
	const struct td_source_ops *ops = trace->source->ops;
	return ops->unread_lines ? ops->unread_lines(trace->source, visit, context) : NULL;
}

struct td_error *td_trace_type(struct td_trace *trace, uint16_t id, const struct td_event_type **type)
{
	const struct td_catalog_entry *entry;
	TD_TRY(td_catalog_get(&trace->catalog, id, &entry));
	*type = &entry->type;
	return NULL;
}

struct td_error *td_trace_add_format(struct td_trace *trace, const char *system, struct td_bytes text)
{
	const struct td_event_type *type;
	TD_TRY(td_catalog_add(&trace->catalog, system, text, &type));
	if (!type)
		return NULL;
	return td_vec_push(&trace->info.types, (struct td_type_name){ type->id, type->system, type->name });
}

struct td_error *td_stream_open(struct td_source *source, size_t index, struct td_stream **stream)
{
	TD_TRY(source->ops->open_stream(source, index, stream));
	(*stream)->index = index;
	return NULL;
}

void td_stream_add_gap(struct td_stream *stream, enum td_gap_kind kind, int64_t count)
{
	if (kind == TD_GAP_DROPPED && !stream->record.type)
		kind = TD_GAP_OVERWRITTEN;
	for (struct td_gap *gap = stream->gaps; gap < stream->gaps + stream->gap_count; gap++) {
		if ((gap->kind == TD_GAP_DAMAGED) != (kind == TD_GAP_DAMAGED))
			continue;
		if (gap->count == TD_UNKNOWN || count == TD_UNKNOWN ||
		    __builtin_add_overflow(gap->count, count, &gap->count))
			gap->count = TD_UNKNOWN;
		return;
	}
	int64_t start_ts = stream->record.type ? stream->record.ts : TD_UNKNOWN;
	stream->gaps[stream->gap_count++] = (struct td_gap){ kind, start_ts, TD_UNKNOWN, count };
}
