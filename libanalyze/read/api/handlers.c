/* Handlers of events. */
#include "read/api/reader.h"

struct td_error *td_trace_add_handler(struct td_trace *trace, const char *system, const char *name,
				      const struct td_handler *handler)
{
	struct td_registered_handler added = { td_trace_event_id(trace, system, name) };
	if (added.id < 0)
		return td_error_new(TD_E_NOT_FOUND, "the trace has no event %s", name);
	TD_TRY(td_options_copy(&added.handler, sizeof(added.handler), handler));
	return td_vec_push(&trace->reader->handlers, added);
}

struct td_error *td_trace_dispatch(struct td_trace *trace)
{
	for (;;) {
		const struct td_record *record;
		TD_TRY(td_trace_next(trace, &record));
		if (!record)
			return NULL;
		// By index, since a handler may register another.
		for (size_t i = 0; i < trace->reader->handlers.count; i++) {
			const struct td_registered_handler *entry = &trace->reader->handlers.at[i];
			if (entry->id == record->type->id && entry->handler.visit &&
			    !entry->handler.visit(entry->handler.context, record))
				return NULL;
		}
	}
}

struct td_error *td_record_printk(const struct td_record *record, char **text)
{
	*text = NULL;
	if (!record->type->has_message)
		return NULL;
	td_scoped(buf) struct td_buf message = { 0 };
	td_record_message(td_held(record)->trace, record, &message);
	*text = message.failed ? NULL : strdup(td_buf_text(&message));
	return *text ? NULL : td_error_nomem();
}
