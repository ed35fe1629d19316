#include "read/trace.h"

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
