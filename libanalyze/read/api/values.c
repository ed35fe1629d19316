/* A field's value in a record, for callers who may ask for anything. */
#include "format/event.h"

static struct td_bytes bytes_of_class(const struct td_record *record, const struct td_field *field,
				      enum td_field_class class)
{
	return td_field_bytes(field && field->class == class ? field : NULL, record);
}

bool td_record_number(const struct td_record *record, const struct td_field *field, int64_t *number)
{
	*number = td_field_number(field, record, 0);
	return bytes_of_class(record, field, TD_CLASS_NUMBER).data && td_field_has_number(field, record);
}

const char *td_record_string(const struct td_record *record, const struct td_field *field, size_t *size)
{
	struct td_bytes string =
		td_field_string(field && field->class == TD_CLASS_STRING ? field : NULL, record);
	*size = string.size;
	return (const char *)string.data;
}

const void *td_record_bytes(const struct td_record *record, const struct td_field *field, size_t *size)
{
	struct td_bytes bytes = td_field_bytes(field, record);
	*size = bytes.size;
	return bytes.data;
}

static size_t list_cpus(const struct td_field *field, struct td_bytes mask, int64_t *cpus, size_t room)
{
	size_t count = 0;
	for (size_t at = 0; at + field->element_size <= mask.size; at += field->element_size)
		for (uint64_t bits = td_field_element(field, mask.data + at); bits; bits &= bits - 1, count++)
			if (count < room)
				cpus[count] = 8 * at + __builtin_ctzll(bits);
	return count;
}

size_t td_record_array(const struct td_record *record, const struct td_field *field, int64_t *numbers,
		       size_t room)
{
	struct td_bytes bytes = bytes_of_class(record, field, TD_CLASS_CPUMASK);
	if (bytes.data)
		return list_cpus(field, bytes, numbers, room);
	bytes = bytes_of_class(record, field, TD_CLASS_ARRAY);
	size_t count = bytes.data ? bytes.size / field->element_size : 0;
	for (size_t i = 0; i < count && i < room; i++)
		numbers[i] = td_field_element(field, bytes.data + i * field->element_size);
	return count;
}

size_t td_record_stack(const struct td_record *record, const struct td_field *field, uint64_t *frames,
		       size_t room)
{
	if (!field || field->class != TD_CLASS_STACK)
		return 0;
	struct td_bytes stack = td_field_stack(field, record);
	size_t count = stack.size / field->element_size;
	for (size_t i = 0; i < count && i < room; i++)
		frames[i] =
			td_load(stack.data + i * field->element_size, field->element_size, field->big_endian);
	return count;
}
