#include "format/event.h"

const struct td_field *td_type_field(const struct td_event_type *type, const char *name)
{
	for (size_t i = 0; i < type->field_count; i++)
		if (strcmp(type->fields[i].name, name) == 0)
			return &type->fields[i];
	return NULL;
}

int64_t td_field_any_number(const struct td_field *field, const struct td_record *record, int64_t otherwise)
{
	if (field->class != TD_CLASS_NUMBER || !td_field_has_number(field, record))
		return otherwise;
	return td_field_element(field, record->data + field->offset);
}

static struct td_bytes part_of(const struct td_record *record, uint64_t offset, uint64_t size)
{
	if (offset > record->size || size > record->size - offset)
		return (struct td_bytes){ 0 };
	return (struct td_bytes){ record->data + offset, size };
}

static struct td_bytes rest_of(const struct td_record *record, uint32_t offset)
{
	return part_of(record, offset, record->size - td_min(offset, record->size));
}

static struct td_bytes follow_locator(const struct td_field *field, const struct td_record *record)
{
	// The oldest locators are 2 bytes, without a length. Synthetic events pad theirs to 8.
	unsigned width = field->size == 2 ? 2 : 4;
	struct td_bytes at = part_of(record, field->offset, width);
	if (!at.data)
		return at;
	uint32_t locator = td_load(at.data, width, field->big_endian);
	uint32_t offset = locator & 0xffff;
	if (field->place == TD_PLACE_REL_LOC)
		offset += field->offset + field->size;
	return width == 2 ? rest_of(record, offset) : part_of(record, offset, locator >> 16);
}

struct td_bytes td_field_any_bytes(const struct td_field *field, const struct td_record *record)
{
	if (!field)
		return (struct td_bytes){ 0 };
	if (field->place == TD_PLACE_FIXED)
		return part_of(record, field->offset, field->size);
	if (field->place == TD_PLACE_TAIL)
		return rest_of(record, field->offset);
	return follow_locator(field, record);
}

struct td_bytes td_field_stack(const struct td_field *field, const struct td_record *record)
{
	struct td_bytes bytes = td_field_bytes(field, record);
	if (!bytes.data)
		return bytes;
	unsigned width = field->element_size;
	size_t room = bytes.size / width;
	int64_t stated = td_field_number(td_type_field(record->type, "size"), record, -1);
	if (stated >= 0 && (uint64_t)stated < room)
		room = stated;

	// Older kernels end a stack with an all-ones frame, and newer ones leave unused slots zero.
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * width);
	bytes.size = 0;
	for (size_t i = 0; i < room; i++) {
		uint64_t frame = td_load(bytes.data + i * width, width, field->big_endian);
		if (frame == all_ones)
			break;
		if (frame)
			bytes.size = (i + 1) * width;
	}
	return bytes;
}
