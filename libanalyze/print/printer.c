#include "print/printer.h"

#include "base/text.h"
#include "model/kernel_memory.h"
#include "print/fields_text.h"
#include "print/printed_text.h"
#include "print/rebuild.h"
#include "render/escape.h"

#include <inttypes.h>

enum {
	MOST_DEPTH = 128,
};

struct td_event_printer {
	struct td_stored_types *types;
	struct td_event_style style;
	struct td_kernel_names kernel;
	struct td_map plans; // by type
	struct td_buf record, worded;
};

struct td_error *td_event_printer_new(struct td_resolver *resolver, struct td_stored_types *types,
				      struct td_event_style style, struct td_event_printer **printer)
{
	*printer = TD_NEED(malloc(sizeof(**printer)));
	**printer = (struct td_event_printer){ types, style, { types->model, resolver } };
	return NULL;
}

void td_event_printer_free(struct td_event_printer *printer)
{
	if (!printer)
		return;
	td_kernel_names_free(&printer->kernel);
	td_map_free(&printer->plans);
	td_buf_free(&printer->record);
	td_buf_free(&printer->worded);
	free(printer);
}

static struct td_error *put_user_frame(struct td_resolver *resolver, const struct td_address *address,
				       struct td_buf *out)
{
	const struct td_location *location;
	TD_TRY(td_resolver_locate(resolver, address, &location));
	td_put_safely(out, " ", location->function, "");
	td_put_safely(out, " (", location->object, ")");
	return NULL;
}

/* A stack's print format has room for 8 frames, however many there are. */
static struct td_error *put_stack(struct td_event_printer *printer, const struct td_stored_event *event,
				  int64_t stack_id, struct td_buf *out)
{
	bool is_user = strcmp(event->type->kernel.name, "user_stack") == 0;
	td_scoped(vec) td_stack_addresses frames = { 0 };
	TD_TRY(td_model_stack_addresses(printer->types->model, stack_id, &frames));
	td_vec_each(frame, &frames) {
		td_buf_puts(out, out->size ? "\n=> " : "=> ");
		if (event->type->kernel.format && (is_user || printer->style.raw))
			td_buf_printf(out, "0x%" PRIx64, frame->addr);
		else
			td_put_kernel_address(&printer->kernel, frame->addr, false, out);
		const struct td_address address = { frame->addr, event->pid, event->ts,
						    .is_return = frame != frames.at };
		if (is_user && printer->style.user_symbols)
			TD_TRY(put_user_frame(printer->kernel.resolver, &address, out));
	}
	return NULL;
}

/* The import has formatted what trace_printk() packed. */
static void put_message(struct td_event_printer *printer, const struct td_stored_event *event,
			struct td_value message, struct td_buf *out)
{
	struct td_value ip = td_stored_event_field(event, "ip");
	if (ip.type == TD_INTEGER) {
		td_put_kernel_address(&printer->kernel, ip.integer, false, out);
		td_buf_puts(out, ": ");
	}
	td_buf_add(out, message.text, message.size);
}

static const struct td_value *value_encoded_as(const struct td_stored_event *event,
					       enum td_stored_encoding encoding)
{
	for (size_t i = 0; i < event->type->columns.count; i++)
		if (event->type->columns.at[i].encoding == encoding)
			return &event->values[i];
	return NULL;
}

/** What trace_printk() or a marker said, where no print format is needed to tell; or else NULL. */
static struct td_value message_of(const struct td_stored_event *event)
{
	const struct td_event_type *type = &event->type->kernel;
	const struct td_value *formatted = value_encoded_as(event, TD_STORED_MESSAGE);
	if (formatted || type->format || strcmp(type->system, "ftrace") != 0)
		return formatted ? *formatted : td_null();
	return td_stored_event_field(event, strcmp(type->name, "print") == 0 ? "buf" : "message");
}

static bool has_field_with(const struct td_stored_event *event, const char *characters)
{
	for (size_t i = 0; i < event->type->columns.count; i++)
		if (event->values[i].type == TD_TEXT && strpbrk(event->values[i].text, characters))
			return true;
	return false;
}

/* Tabs and newlines that come from no field are the format's layout, for which a blank will do. */
static void put_worded(const struct td_stored_event *event, const struct td_buf *worded, struct td_buf *out)
{
	static const char layout[] = "\t\n";
	size_t size = worded->size;
	td_text_store(out, td_buf_text(worded), size - (size && worded->data[size - 1] == '\n'));
	char *at = out->size ? strpbrk(out->data, layout) : NULL;
	if (at && has_field_with(event, layout))
		return;
	for (; at; at = strpbrk(at, layout))
		*at = ' ';
}

static struct td_error *find_plan(struct td_event_printer *printer, struct td_stored_type *type,
				  const struct td_record_plan **found)
{
	*found = td_map_get(&printer->plans, (uintptr_t)type);
	if (*found)
		return NULL;
	struct td_record_plan *plan = td_arena_alloc(&printer->types->arena, sizeof(*plan));
	TD_TRY(plan ? td_stored_type_parse(printer->types, type) : td_error_nomem());
	*plan = td_record_plan(type);
	*found = plan;
	return td_map_put(&printer->plans, (uintptr_t)type, plan);
}

static struct td_error *put_by_format(struct td_event_printer *printer, const struct td_stored_event *event,
				      struct td_buf *out)
{
	const struct td_record_plan *plan;
	TD_TRY(find_plan(printer, event->type, &plan));
	bool is_rebuilt = td_record_rebuild(printer->types, plan, event, &printer->record);
	const struct td_record record = { event->ts, &event->type->kernel, (uint8_t *)printer->record.data,
					  printer->record.size };
	const struct td_kernel_memory memory = td_kernel_names_memory(&printer->kernel);
	struct td_evaluation evaluation = { printer->types->abi, &record, .memory = &memory };
	td_buf_truncate(&printer->worded, 0);
	if (is_rebuilt && td_wording_apply(event->type->wording, &evaluation, &printer->worded))
		put_worded(event, &printer->worded, out);
	else
		td_put_fields(out, event);
	return td_buf_check(&printer->record) ?: td_buf_check(&printer->worded);
}

static size_t call_depth(const struct td_stored_event *event)
{
	const char *name = event->type->kernel.name;
	if (!td_starts_with(name, "funcgraph_") && strcmp(name, "fgraph_retaddr_entry") != 0)
		return 0;
	struct td_value depth = td_stored_event_field(event, "depth");
	return depth.type == TD_INTEGER && depth.integer > 0 ? td_min(depth.integer, MOST_DEPTH) : 0;
}

struct td_error *td_event_print(struct td_event_printer *printer, const struct td_stored_event *event,
				struct td_event_text *out)
{
	const struct td_value *stack = value_encoded_as(event, TD_STORED_STACK);
	struct td_value message = message_of(event);
	td_buf_truncate(&out->text, 0);
	out->is_stack = stack;
	out->depth = call_depth(event);
	if (stack) {
		if (stack->type == TD_INTEGER)
			TD_TRY(put_stack(printer, event, stack->integer, &out->text));
	} else if (message.type == TD_TEXT && !printer->style.raw) {
		put_message(printer, event, message, &out->text);
	} else if (!event->type->kernel.format) {
		td_put_as_printed(&printer->kernel, event, printer->style.raw, &out->text);
	} else if (printer->style.raw) {
		td_put_fields(&out->text, event);
	} else {
		TD_TRY(put_by_format(printer, event, &out->text));
	}
	return td_take(printer->kernel.error) ?: td_buf_check(&out->text);
}
