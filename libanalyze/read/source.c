#include "read/source.h"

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
