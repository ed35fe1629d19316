/* Where a field lies and what it holds are libtraceevent's word; only how it is stored is the database's. */
#include "import/verify_fields.h"

#include "base/text.h"
#include "model/addresses.h"
#include "render/cell.h"

/* A cell, and the bytes that it should stand for. */
struct cell {
	const struct td_verified_table *table;
	const struct td_verified_column *column;
	const struct tep_record *record;
	struct td_value value;
	const uint8_t *bytes; // NULL if they lie outside the record
	size_t size;
};

struct td_verified_encoding {
	enum td_value_type type;
	bool (*agrees)(const struct cell *cell);
};

static bool is_event(const struct cell *cell, const char *system, const char *name)
{
	const struct tep_event *event = cell->table->event;
	return event && strcmp(event->system, system) == 0 && (!name || strcmp(event->name, name) == 0);
}

static uint64_t number_at(const struct cell *cell, size_t at, size_t width)
{
	_Alignas(8) uint8_t aligned[8] = { 0 };
	memcpy(aligned, cell->bytes + at, td_min(width, sizeof(aligned)));
	return tep_read_number(cell->table->tep, aligned, width);
}

static int64_t extended(uint64_t number, size_t width, bool is_signed)
{
	uint64_t sign = UINT64_C(1) << (8 * width - 1);
	number &= sign | (sign - 1);
	return is_signed ? (number ^ sign) - sign : number;
}

static bool is_either_extension(int64_t value, uint64_t number, size_t width)
{
	return value == extended(number, width, false) || value == extended(number, width, true);
}

static bool number_agrees(const struct cell *cell)
{
	const struct tep_format_field *field = cell->column->field;
	if (!cell->size || cell->size > 8)
		return false;
	uint64_t number = number_at(cell, 0, cell->size);
	int64_t value = cell->value.integer;
	if (value == extended(number, cell->size, field->flags & TEP_FIELD_IS_SIGNED))
		return true;
	// Formats give neither the sign of an array's elements nor the width of a syscall's arguments.
	if (cell->column->elements)
		return is_either_extension(value, number, cell->size);
	if (!is_event(cell, "syscalls", NULL) || (field->flags & TEP_FIELD_IS_POINTER))
		return false;
	return is_either_extension(value, number, strstr(field->type, "long") ? cell->size : 4) ||
	       ((strstr(field->type, "mode_t") || strstr(field->type, "old_")) && value == (uint16_t)number);
}

static bool equals(const struct cell *cell, const void *bytes, size_t size)
{
	return cell->value.size == size && (!size || memcmp(cell->value.blob, bytes, size) == 0);
}

static bool bytes_agree(const struct cell *cell)
{
	return equals(cell, cell->bytes, cell->size);
}

static bool string_agrees(const struct cell *cell)
{
	size_t size = strnlen((const char *)cell->bytes, cell->size);
	if (is_event(cell, "ftrace", "print") && size && cell->bytes[size - 1] == '\n')
		size--;
	td_scoped(buf) struct td_buf text = { 0 };
	td_text_store(&text, cell->bytes, size);
	return equals(cell, text.data, text.size);
}

static bool array_agrees_at_width(const struct cell *cell, size_t width)
{
	char *text = (char *)cell->value.text;
	if (*text++ != '[')
		return false;
	for (size_t at = 0; at + width <= cell->size; at += width)
		if ((at && *text++ != ',') || *text == ']' ||
		    !is_either_extension(strtoll(text, &text, 10), number_at(cell, at, width), width))
			return false;
	return strcmp(text, "]") == 0;
}

/* libtraceevent often has no element size. Only one width makes the count of elements come out. */
static bool array_agrees(const struct cell *cell)
{
	for (size_t width = 1; width <= 8; width *= 2)
		if (array_agrees_at_width(cell, width))
			return true;
	return false;
}

static size_t kernel_long_size(const struct cell *cell)
{
	return tep_get_header_page_size(cell->table->tep) == 4 ? 4 : 8;
}

static bool cpumask_agrees(const struct cell *cell)
{
	size_t width = kernel_long_size(cell), bits = 8 * width;
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_putc(&text, '[');
	for (size_t cpu = 0; cpu < cell->size / width * bits; cpu++)
		if (number_at(cell, cpu / bits * width, width) >> cpu % bits & 1)
			td_buf_printf(&text, "%s%zu", text.size > 1 ? "," : "", cpu);
	td_buf_putc(&text, ']');
	return equals(cell, text.data, text.size);
}

static bool stack_agrees(const struct cell *cell)
{
	size_t width = kernel_long_size(cell), room = cell->size / width, depth = 0;
	unsigned long long stated;
	struct tep_format_field *size = tep_find_field(cell->table->event, "size");
	if (room && size && tep_read_number_field(size, cell->record->data, &stated) == 0)
		room = td_min(room, stated);

	td_scoped(vec) td_address_list frames = { 0 };
	td_scoped(error) struct td_error *error =
		td_model_frames(cell->table->model, cell->value.integer, &frames);
	for (; depth < frames.count; depth++)
		if (depth == room || (uint64_t)frames.at[depth].addr != number_at(cell, depth * width, width))
			return false;
	while (depth < room && !number_at(cell, depth * width, width))
		depth++;
	return !error &&
	       (depth == room || extended(number_at(cell, depth * width, width), width, true) == -1);
}

static const struct td_verified_encoding encodings[] = {
	[TD_STORED_INT] = { TD_INTEGER, number_agrees },  [TD_STORED_UINT] = { TD_INTEGER, number_agrees },
	[TD_STORED_STRING] = { TD_TEXT, string_agrees },  [TD_STORED_BYTES] = { TD_BLOB, bytes_agree },
	[TD_STORED_ARRAY] = { TD_TEXT, array_agrees },	  [TD_STORED_CPUMASK] = { TD_TEXT, cpumask_agrees },
	[TD_STORED_STACK] = { TD_INTEGER, stack_agrees },
};

static const char *const leading_fields[] = { "common_pid", "common_flags", "common_preempt_count" };

static void narrow(struct cell *cell, size_t offset, size_t size)
{
	bool fits = offset <= (size_t)cell->record->size && size <= cell->record->size - offset;
	cell->bytes = fits ? (const uint8_t *)cell->record->data + offset : NULL;
	cell->size = fits ? size : 0;
}

static void find_bytes(struct cell *cell)
{
	const struct td_verified_column *column = cell->column;
	const struct tep_format_field *field = column->field;
	size_t offset = field->offset, size = field->size, end = cell->record->size;
	if (column->elements) {
		narrow(cell, offset + size / column->elements * column->element, size / column->elements);
	} else if ((field->flags & TEP_FIELD_IS_DYNAMIC) && size <= 8) {
		narrow(cell, offset, td_min(size, 4));
		if (!cell->bytes)
			return;
		uint64_t locator = number_at(cell, 0, cell->size);
		size_t start =
			(locator & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0);
		narrow(cell, start, size == 2 ? end - start : locator >> 16);
	} else {
		bool is_stack =
			column->encoding->agrees == stack_agrees && is_event(cell, "ftrace", "kernel_stack");
		narrow(cell, offset, is_stack || (!size && !field->next) ? end - offset : size);
	}
}

static bool cell_agrees(struct cell *cell)
{
	const struct td_verified_encoding *encoding = cell->column->encoding;
	find_bytes(cell);
	if (encoding->agrees == stack_agrees && cell->value.type == TD_NULL) // an empty one has no id
		return stack_agrees(cell);
	if (!cell->bytes)
		return cell->value.type == TD_NULL;
	return cell->value.type == encoding->type && encoding->agrees(cell);
}

struct td_error *td_verified_table_compare(struct td_verified_table *table,
					   const struct td_stored_event *event,
					   const struct tep_record *record, struct td_verify_tally *tally)
{
	const int64_t leading[] = { event->pid, event->flags, event->preempt_count };
	td_vec_each(column, &table->columns) {
		struct cell cell = { table, column, record,
				     column->index < 0 ? td_integer(leading[~column->index])
						       : event->values[column->index] };
		if (column->field && !cell_agrees(&cell)) {
			td_scoped(buf) struct td_buf text = { 0 };
			td_cell_for_programs(&text, cell.value, TD_COLUMN_PLAIN);
			return td_error_new(TD_E_CORRUPT,
					    "%s is '%.80s', which is not what libtracecmd reads",
					    column->name, td_buf_text(&text));
		}
		++*(column->field ? &tally->fields : &tally->unknown_fields);
	}
	return NULL;
}

/* The field at @index, counting the common ones first. */
static const struct tep_format_field *field_at(const struct tep_event *event, int index)
{
	if (!event)
		return NULL;
	const struct tep_format_field *field = event->format.common_fields;
	if (index >= event->format.nr_common) {
		index -= event->format.nr_common;
		field = event->format.fields;
	}
	for (; field && index > 0; index--)
		field = field->next;
	return field;
}

static struct td_error *add_own_columns(struct td_verified_table *table)
{
	static const struct tep_format_field whole_record = { 0 };
	const struct td_stored_type *type = table->type;
	bool is_undescribed = !table->event && !type->kernel.format;
	td_vec_each(stored, &type->columns) {
		if (stored->field_index == TD_UNKNOWN)
			continue;
		if (stored->encoding >= td_countof(encodings))
			return td_error_new(TD_E_CORRUPT, "event_field is wrong about the column %s",
					    stored->column_name);
		struct td_verified_column column = { stored->column_name, stored - type->columns.at,
						     is_undescribed
							     ? &whole_record
							     : field_at(table->event, stored->field_index),
						     &encodings[stored->encoding], stored->element };
		for (size_t i = 0; stored->is_element && i < type->columns.count; i++)
			column.elements += type->columns.at[i].field_index == stored->field_index;
		TD_TRY(td_vec_push(&table->columns, column));
	}
	return NULL;
}

static bool has_column(const struct td_verified_table *table, const struct tep_format_field *field)
{
	td_vec_each(column, &table->columns)
		if (column->field == field)
			return true;
	return false;
}

struct td_error *td_verified_table_open(struct td_verified_table *table)
{
	// The file has no format for the blk tracer's records, and each reader makes up its own.
	bool is_made_up = table->event && !strcmp(table->event->system, "ftrace") &&
			  !strcmp(table->event->name, "blktrace");
	if (!is_made_up)
		TD_TRY(add_own_columns(table));
	// Every field must have a column. Those that event_field leaves out lead each table.
	const struct tep_format_field *field;
	for (int i = 0; (field = field_at(table->event, i)); i++) {
		if (is_made_up && i >= table->event->format.nr_common)
			break;
		if (has_column(table, field) || strcmp(field->name, "common_type") == 0)
			continue;
		size_t at = 0;
		while (at < td_countof(leading_fields) && strcmp(leading_fields[at], field->name) != 0)
			at++;
		if (i >= table->event->format.nr_common || at == td_countof(leading_fields))
			return td_error_new(TD_E_CORRUPT, "the field %s has no column", field->name);
		TD_TRY(td_vec_push(&table->columns,
				   (struct td_verified_column){ field->name, ~(int)at, field,
								&encodings[TD_STORED_INT] }));
	}
	return NULL;
}
