/* What any open trace can tell, and the services that every source uses. */
#include "read/source.h"

const struct td_trace_info *td_trace_info(const struct td_trace *trace)
{
	return &trace->info;
}

const char *td_trace_saved_name(const struct td_trace *trace, int32_t pid)
{
	const struct td_saved_name *name = td_map_get(&trace->names, pid);
	return !pid ? "<idle>" : name ? name->comm : "<...>";
}

const char *td_printk_text(const struct td_trace_info *info, uint64_t addr)
{
	size_t at = td_vec_bisect(format, &info->printk, format->addr < addr);
	return at < info->printk.count && info->printk.at[at].addr == addr ? info->printk.at[at].text : NULL;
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
	const struct td_trace_source_ops *ops = trace->source->ops;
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

struct td_error *td_stream_open(struct td_trace_source *source, size_t index, struct td_stream **stream)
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
