/* Handlers of events, and the text of a record that has none. */
#include "base/text.h"
#include "read/api/reader.h"

#include <inttypes.h>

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

static bool is_control(const uint8_t *at)
{
	return *at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0);
}

static void print_text(const void *text, size_t size, FILE *out)
{
	const uint8_t *bytes = text;
	for (size_t at = 0; at < size;) {
		size_t length = td_utf8_length(bytes + at, size - at);
		if (!length || is_control(bytes + at)) {
			fprintf(out, "\\x%02x", bytes[at++]);
		} else {
			fwrite(bytes + at, 1, length, out);
			at += length;
		}
	}
}

static void print_number(const struct td_field *field, int64_t number, FILE *out)
{
	if (field->class == TD_CLASS_STACK || strchr(field->declared_type, '*'))
		fprintf(out, "0x%" PRIx64, number);
	else
		fprintf(out, field->is_signed ? "%" PRId64 : "%" PRIu64, number);
}

static struct td_error *print_list(const struct td_record *record, const struct td_field *field, FILE *out)
{
	size_t count = td_record_array(record, field, NULL, 0) + td_record_stack(record, field, NULL, 0);
	td_scoped(free) int64_t *numbers = calloc(count + 1, sizeof(*numbers));
	if (!numbers)
		return td_error_nomem();
	td_record_array(record, field, numbers, count);
	td_record_stack(record, field, (uint64_t *)numbers, count);
	putc('[', out);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? "," : "", out);
		print_number(field, numbers[i], out);
	}
	putc(']', out);
	return NULL;
}

static struct td_error *print_value(const struct td_record *record, const struct td_field *field, FILE *out)
{
	struct td_bytes bytes = td_field_bytes(field, record);
	if (!bytes.data && field->class != TD_CLASS_STACK) {
		putc('?', out);
	} else if (field->class == TD_CLASS_NUMBER) {
		print_number(field, td_field_number(field, record, 0), out);
	} else if (field->class == TD_CLASS_STRING) {
		print_text(bytes.data, td_field_string(field, record).size, out);
	} else if (field->class == TD_CLASS_BYTES) {
		for (size_t i = 0; i < bytes.size; i++)
			fprintf(out, "%02x", bytes.data[i]);
	} else {
		return print_list(record, field, out);
	}
	return NULL;
}

static struct td_error *print_usual(const struct td_record *record, FILE *out)
{
	const struct td_event_type *type = record->type;
	if (type->has_message) {
		td_scoped(buf) struct td_buf message = { 0 };
		td_record_message(td_held(record)->trace, record, &message);
		print_text(message.data, message.size, out);
		return td_buf_check(&message);
	}
	for (size_t i = type->common_count; i < type->field_count; i++) {
		fprintf(out, "%s%s=", i > type->common_count ? " " : "", type->fields[i].name);
		TD_TRY(print_value(record, &type->fields[i], out));
	}
	return NULL;
}

struct td_error *td_record_print(const struct td_record *record, FILE *out)
{
	const struct td_handler *printer = NULL;
	td_vec_each(entry, &td_held(record)->trace->reader->handlers)
		if (entry->id == record->type->id && entry->handler.print)
			printer = &entry->handler;
	if (printer)
		printer->print(printer->context, record, out);
	else
		TD_TRY(print_usual(record, out));
	return ferror(out) ? td_error_errno("cannot write") : NULL;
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
