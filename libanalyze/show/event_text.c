#include "show/event_text.h"

#include "base/text.h"
#include "render/escape.h"
#include "show/fields_text.h"
#include "show/formatter.h"
#include "show/printed_text.h"

#include <inttypes.h>
#include <td/symbol.h>

enum {
	MOST_FRAMES = 4096,
	MOST_DEPTH = 128,
};

static void put_name(struct td_buf *out, const char *name)
{
	td_escape_terminal(out, name, strlen(name));
}

static struct td_error *put_user_frame(struct td_db *db, struct td_buf *out, const struct td_address *address)
{
	const struct td_location *location;
	TD_TRY(td_symbol_resolve(db, address, &location));
	if (location->function) {
		td_buf_putc(out, ' ');
		put_name(out, location->function);
	}
	if (location->object) {
		td_buf_puts(out, " (");
		put_name(out, location->object);
		td_buf_putc(out, ')');
	}
	return NULL;
}

/* A stack's print format has room for 8 frames, however many there are. */
static struct td_error *put_stack(struct td_db *db, const struct td_show_options *options,
				  const struct td_stored_event *event, int64_t stack_id, struct td_buf *out)
{
	bool is_user = strcmp(event->type->kernel.name, "user_stack") == 0;
	td_scoped(stmt) sqlite3_stmt *frames = NULL;
	TD_TRY(td_sql_prepare(
		db->sqlite, &frames,
		"SELECT addr, depth FROM stack_frame WHERE stack_id = %lld ORDER BY depth LIMIT %d", stack_id,
		MOST_FRAMES));
	struct td_error *error = NULL;
	while (td_sql_next(frames, &error)) {
		const struct td_address frame = { sqlite3_column_int64(frames, 0), event->pid, event->ts,
						  .is_return = sqlite3_column_int64(frames, 1) > 0 };
		td_buf_puts(out, out->size ? "\n=> " : "=> ");
		if (event->type->kernel.format && (is_user || options->raw))
			td_buf_printf(out, "0x%" PRIx64, frame.addr);
		else
			TD_TRY(td_put_kernel_address(db, out, frame.addr, false));
		if (is_user && options->user_symbols)
			TD_TRY(put_user_frame(db, out, &frame));
	}
	return error;
}

/* The import has formatted trace_printk() already, and more faithfully than libtraceevent does. */
static struct td_error *put_message(struct td_db *db, const struct td_stored_event *event,
				    struct td_value message, struct td_buf *out)
{
	struct td_value ip = td_stored_event_field(event, "ip");
	if (ip.type == TD_INTEGER) {
		TD_TRY(td_put_kernel_address(db, out, ip.integer, false));
		td_buf_puts(out, ": ");
	}
	td_buf_add(out, message.text, message.size);
	return NULL;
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
static void put_formatted(const struct td_stored_event *event, const char *formatted, struct td_buf *out)
{
	static const char layout[] = "\t\n";
	size_t size = strlen(formatted);
	td_text_store(out, formatted, size - (size && formatted[size - 1] == '\n'));
	char *at = out->size ? strpbrk(out->data, layout) : NULL;
	if (at && has_field_with(event, layout))
		return;
	for (; at; at = strpbrk(at, layout))
		*at = ' ';
}

static size_t call_depth(const struct td_stored_event *event)
{
	const char *name = event->type->kernel.name;
	if (strncmp(name, "funcgraph_", strlen("funcgraph_")) != 0 &&
	    strcmp(name, "fgraph_retaddr_entry") != 0)
		return 0;
	struct td_value depth = td_stored_event_field(event, "depth");
	return depth.type == TD_INTEGER && depth.integer > 0 ? td_min(depth.integer, MOST_DEPTH) : 0;
}

struct td_error *td_event_text(struct td_db *db, const struct td_show_options *options,
			       const struct td_stored_event *event, const char *formatted,
			       struct td_event_text *out)
{
	const struct td_value *stack = value_encoded_as(event, TD_STORED_STACK);
	struct td_value message = message_of(event);
	td_buf_truncate(&out->text, 0);
	out->is_stack = stack;
	out->depth = call_depth(event);
	if (stack) {
		if (stack->type == TD_INTEGER)
			TD_TRY(put_stack(db, options, event, stack->integer, &out->text));
	} else if (message.type == TD_TEXT && !options->raw) {
		TD_TRY(put_message(db, event, message, &out->text));
	} else if (formatted) {
		put_formatted(event, formatted, &out->text);
	} else if (!event->type->kernel.format) {
		TD_TRY(td_put_as_printed(db, event, options->raw, &out->text));
	} else {
		td_put_fields(&out->text, event);
	}
	return td_buf_check(&out->text);
}
