#include "print/rebuild.h"

#include "base/text.h"
#include "format/limits.h"

struct builder {
	const struct td_stored_types *types;
	bool big_endian;
	struct td_buf *record;
};

static bool columns_fit_fields(const struct td_stored_type *type)
{
	td_vec_each(column, &type->columns) {
		const struct td_field *field = td_stored_column_field(type, column);
		if (!field)
			return false;
		bool is_number = column->encoding == TD_STORED_INT || column->encoding == TD_STORED_UINT;
		if (is_number && (uint64_t)column->element >= field->size / field->element_size)
			return false;
	}
	return true;
}

struct td_record_plan td_record_plan(const struct td_stored_type *type)
{
	const struct td_event_type *kernel = &type->kernel;
	uint64_t end = 0;
	for (size_t i = 0; i < kernel->field_count; i++)
		end = td_max(end, (uint64_t)kernel->fields[i].offset + kernel->fields[i].size);
	if (end >= TD_MAX_REBUILT_SIZE || !columns_fit_fields(type))
		return (struct td_record_plan){ 0 };
	return (struct td_record_plan){ end, td_type_field(kernel, "common_type"),
					td_type_field(kernel, "common_pid") };
}

static void store(const struct builder *builder, size_t offset, unsigned width, uint64_t number)
{
	for (unsigned i = 0; i < width; i++)
		builder->record->data[offset + (builder->big_endian ? width - 1 - i : i)] =
			(char)(number >> 8 * i);
}

/** Lengthen @record with zeros, if it is shorter than @size. */
static bool extend(struct td_buf *record, size_t size)
{
	if (size <= record->size)
		return true;
	if (size > TD_MAX_REBUILT_SIZE || !td_buf_reserve(record, size - record->size))
		return false;
	memset(record->data + record->size, 0, size - record->size + 1);
	record->size = size;
	return true;
}

/* A narrowed system call argument gets zeros above it, as a 32-bit move leaves a register. */
static void put_number(const struct builder *builder, const struct td_field *field, size_t element,
		       uint64_t number)
{
	store(builder, field->offset + element * field->element_size, field->element_size,
	      number & UINT64_MAX >> (64 - 8 * field->value_size));
}

static void put_common(const struct builder *builder, const struct td_field *field, int64_t number)
{
	if (field && field->class == TD_CLASS_NUMBER)
		put_number(builder, field, 0, number);
}

/** Read the number after the '[' or ',' at *@at. */
static bool next_in_list(const char **at, int64_t *number)
{
	if (**at != '[' && **at != ',')
		return false;
	char *end;
	*number = strtoll(*at + 1, &end, 10);
	bool found = end != *at + 1;
	*at = end;
	return found;
}

static bool append_array(const struct builder *builder, unsigned width, const char *list)
{
	for (int64_t number; next_in_list(&list, &number);) {
		if (!extend(builder->record, builder->record->size + width))
			return false;
		store(builder, builder->record->size - width, width, number);
	}
	return true;
}

/* The row does not tell how long the mask was: it gets the longs that the machine's CPUs need. */
static bool append_mask(const struct builder *builder, const char *list)
{
	size_t start = builder->record->size, width = builder->types->abi.long_size, bits = 8 * width;
	if (!extend(builder->record, start + (builder->types->cpus + bits - 1) / bits * width))
		return false;
	for (int64_t cpu; next_in_list(&list, &cpu);) {
		if (cpu < 0 || cpu >= TD_MAX_CPUS ||
		    !extend(builder->record, start + (cpu / bits + 1) * width))
			return false;
		size_t byte = builder->big_endian ? cpu / 8 ^ (width - 1) : (size_t)cpu / 8;
		((uint8_t *)builder->record->data)[start + byte] |= 1U << cpu % 8;
	}
	return true;
}

static bool append_value(const struct builder *builder, const struct td_field *field,
			 enum td_stored_encoding encoding, struct td_value value)
{
	if (value.type != (encoding == TD_STORED_BYTES ? TD_BLOB : TD_TEXT) ||
	    value.size > 4 * TD_MAX_REBUILT_SIZE)
		return false;
	if (encoding == TD_STORED_ARRAY)
		return append_array(builder, field->element_size, value.text);
	if (encoding == TD_STORED_CPUMASK)
		return append_mask(builder, value.text);
	if (encoding == TD_STORED_BYTES) {
		td_buf_add(builder->record, value.blob, value.size);
	} else {
		td_text_restore(builder->record, value.text, value.size);
		td_buf_putc(builder->record, '\0');
	}
	return !builder->record->failed;
}

/** Make the bytes from @start to the record's end those of @field. */
static bool place(const struct builder *builder, const struct td_field *field, size_t start)
{
	struct td_buf *record = builder->record;
	size_t size = record->size - start;
	if (field->place == TD_PLACE_FIXED || field->place == TD_PLACE_TAIL) {
		size = field->place == TD_PLACE_FIXED ? td_min(size, field->size) : size;
		memmove(record->data + field->offset, record->data + start, size);
		td_buf_truncate(record, field->place == TD_PLACE_FIXED ? start : field->offset + size);
	} else {
		size_t base = field->place == TD_PLACE_REL_LOC ? field->offset + field->size : 0;
		store(builder, field->offset, td_min(field->size, 4), size << 16 | (start - base));
	}
	return record->size < TD_MAX_REBUILT_SIZE;
}

static bool put_column(const struct builder *builder, const struct td_stored_event *event, size_t index)
{
	const struct td_stored_column *column = &event->type->columns.at[index];
	const struct td_field *field = &event->type->kernel.fields[column->field_index];
	struct td_value value = event->values[index];
	if (column->encoding != TD_STORED_INT && column->encoding != TD_STORED_UINT) {
		size_t start = builder->record->size;
		return append_value(builder, field, column->encoding, value) && place(builder, field, start);
	}
	if (value.type != TD_INTEGER)
		return false;
	put_number(builder, field, column->element, value.integer);
	return true;
}

bool td_record_rebuild(const struct td_stored_types *types, const struct td_record_plan *plan,
		       const struct td_stored_event *event, struct td_buf *record)
{
	const struct builder builder = { types, types->abi.big_endian, record };
	const struct td_event_type *kernel = &event->type->kernel;
	td_buf_truncate(record, 0);
	if (!plan->fixed_size || !extend(record, plan->fixed_size))
		return false;
	put_common(&builder, plan->id, kernel->id);
	put_common(&builder, plan->pid, event->pid);
	put_common(&builder, kernel->flags, event->flags);
	put_common(&builder, kernel->preempt_count, event->preempt_count);
	for (size_t i = 0; i < event->type->columns.count; i++)
		if (!put_column(&builder, event, i) || !extend(record, plan->fixed_size))
			return false;
	return true;
}
