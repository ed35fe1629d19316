#include "print/fields_text.h"

#include "render/cell.h"
#include "render/escape.h"

#include <inttypes.h>

static bool reads_best_in_hex(const struct td_stored_column *column, int64_t number)
{
	return column->encoding == TD_STORED_UINT && (number < 0 || strchr(column->declared_type, '*') ||
						      strcmp(column->declared_type, "unsigned long") == 0);
}

void td_put_field_value(struct td_buf *out, const struct td_stored_column *column, struct td_value value)
{
	if (value.type == TD_NULL)
		td_buf_putc(out, '?');
	else if (value.type == TD_INTEGER && reads_best_in_hex(column, value.integer))
		td_buf_printf(out, "0x%" PRIx64, (uint64_t)value.integer);
	else
		td_cell_for_programs(out, value, TD_COLUMN_PLAIN);
}

void td_put_field_name(struct td_buf *out, size_t start, const struct td_stored_column *column)
{
	if (out->size > start)
		td_buf_putc(out, ' ');
	td_buf_puts(out, column->encoding == TD_STORED_STACK ? column->column_name : column->name);
	td_buf_putc(out, '=');
}

void td_put_fields(struct td_buf *out, const struct td_stored_event *event)
{
	size_t start = out->size;
	for (size_t i = 0; i < event->type->columns.count; i++) {
		td_put_field_name(out, start, &event->type->columns.at[i]);
		td_put_field_value(out, &event->type->columns.at[i], event->values[i]);
	}
}

void td_put_fields_json(struct td_buf *out, const struct td_stored_event *event)
{
	td_buf_putc(out, '{');
	for (size_t i = 0; i < event->type->columns.count; i++) {
		const struct td_stored_column *column = &event->type->columns.at[i];
		bool is_list = column->encoding == TD_STORED_ARRAY || column->encoding == TD_STORED_CPUMASK;
		td_put_escaped(out, td_escape_json, i ? "," : "", column->column_name, ":");
		td_cell_as_json(out, event->values[i], is_list ? TD_COLUMN_JSON : TD_COLUMN_PLAIN);
	}
	td_buf_putc(out, '}');
}
