/* td_record_print(): a record that is in no database, worded as the row of one would be. */
#include "base/value.h"
#include "print/fields_text.h"
#include "read/api/reader.h"
#include "render/escape.h"

static struct td_error *put_list(struct td_buf *out, const struct td_stored_column *column,
				 const struct td_record *record, const struct td_field *field)
{
	size_t count = td_record_array(record, field, NULL, 0) + td_record_stack(record, field, NULL, 0);
	td_scoped(vec) TD_VEC(int64_t) numbers = { 0 };
	TD_TRY(td_vec_extend(&numbers, count));
	td_record_array(record, field, numbers.at, count);
	td_record_stack(record, field, (uint64_t *)numbers.at, count);
	td_buf_putc(out, '[');
	td_vec_each(number, &numbers) {
		td_buf_puts(out, number == numbers.at ? "" : ",");
		td_put_field_value(out, column, td_integer(*number));
	}
	td_buf_putc(out, ']');
	return NULL;
}

static struct td_error *put_field(struct td_buf *out, const struct td_record *record,
				  const struct td_field *field)
{
	bool is_stack = field->class == TD_CLASS_STACK;
	const struct td_stored_column column = { field->name,
						 .declared_type = is_stack ? "void *" : field->declared_type,
						 field->is_signed && !is_stack ? TD_STORED_INT
									       : TD_STORED_UINT };
	struct td_bytes bytes = td_field_bytes(field, record);
	td_put_field_name(out, 0, &column);
	if (!bytes.data && !is_stack)
		td_put_field_value(out, &column, td_null());
	else if (field->class == TD_CLASS_NUMBER)
		td_put_field_value(out, &column, td_integer(td_field_number(field, record, 0)));
	else if (field->class == TD_CLASS_STRING)
		td_buf_add(out, bytes.data, td_field_string(field, record).size);
	else if (field->class == TD_CLASS_BYTES)
		td_put_field_value(out, &column, td_blob(bytes.data, bytes.size));
	else
		return put_list(out, &column, record, field);
	return NULL;
}

static struct td_error *print_usual(const struct td_record *record, FILE *out)
{
	const struct td_event_type *type = record->type;
	td_scoped(buf) struct td_buf text = { 0 }, safe = { 0 };
	if (type->has_message)
		td_record_message(td_held(record)->trace, record, &text);
	else
		for (size_t i = type->common_count; i < type->field_count; i++)
			TD_TRY(put_field(&text, record, &type->fields[i]));
	td_escape_terminal(&safe, td_buf_text(&text), text.size);
	fputs(td_buf_text(&safe), out);
	return td_buf_check(&text) ?: td_buf_check(&safe);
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
