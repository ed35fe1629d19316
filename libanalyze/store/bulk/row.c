#include "store/bulk/row_writer.h"

size_t td_put_varint(uint8_t *out, uint64_t value)
{
	// The nine-byte form starts at 2^56, far above any size that we write.
	size_t size = 1;
	while (value >> (7 * size))
		size++;
	for (size_t i = 0; i < size; i++)
		out[i] = (value >> (7 * (size - 1 - i)) & 0x7f) | (i + 1 < size ? 0x80 : 0);
	return size;
}

/* Writes 8 bytes, of which the first @size count. */
static inline uint8_t *put_integer(uint8_t *out, int64_t integer, unsigned size)
{
	uint64_t bytes = htobe64((uint64_t)integer << (-8 * size & 63));
	memcpy(out, &bytes, sizeof(bytes));
	return out + size;
}

static uint64_t serial_type(const struct td_value *value)
{
	switch (value->type) {
	case TD_INTEGER:
		return td_integer_forms.serial_type[td_integer_form(value->integer)];
	case TD_REAL:
		return TD_SERIAL_REAL;
	case TD_TEXT:
		return TD_SERIAL_TEXT + 2 * (uint64_t)value->size;
	case TD_BLOB:
		return TD_SERIAL_BLOB + 2 * (uint64_t)value->size;
	default:
		return TD_SERIAL_NULL;
	}
}

static struct td_row encode_any(struct td_buf *space, const struct td_value *values, size_t count)
{
	uint8_t varint[TD_VARINT_MAX];
	size_t types = 0, bodies = 0;
	for (size_t i = 0; i < count; i++) {
		types += td_put_varint(varint, serial_type(&values[i]));
		bodies += td_serial_size(serial_type(&values[i]));
	}
	size_t header = types + 1;
	while (header != types + td_put_varint(varint, header)) // the header's size counts itself
		header++;
	if (!td_buf_reserve(space, header + bodies + sizeof(int64_t)))
		return (struct td_row){ 0 };
	uint8_t *start = (uint8_t *)space->data, *at = start + td_put_varint(start, header),
		*body = start + header;
	for (size_t i = 0; i < count; i++) {
		uint64_t type = serial_type(&values[i]);
		at += td_put_varint(at, type);
		if (type < TD_SERIAL_BLOB)
			body = put_integer(body, values[i].integer, td_serial_size(type));
		else if (values[i].size)
			body = mempcpy(body, values[i].blob, values[i].size);
	}
	return (struct td_row){ start, header + bodies };
}

struct td_row td_row_encode(struct td_buf *space, const struct td_value *values, size_t count)
{
	if (td_unlikely(count > TD_SHORT_ROW_VALUES || (space->capacity <= TD_SHORT_ROW_SPACE &&
							!td_buf_reserve(space, TD_SHORT_ROW_SPACE))))
		return encode_any(space, values, count);
	uint8_t *start = (uint8_t *)space->data;
	struct td_row_writer row = td_row_start(start, count);
	for (const struct td_value *value = values; value < values + count; value++) {
		if (td_unlikely(!td_is_short_value(*value)))
			return encode_any(space, values, count);
		td_row_put(&row, *value);
	}
	return (struct td_row){ start, row.body - start };
}

void td_row_decode(struct td_row row, struct td_value *values, size_t count)
{
	const uint8_t *types = row.bytes;
	const uint8_t *body = row.bytes + td_take_varint(&types);
	for (size_t i = 0; i < count; i++) {
		uint64_t type = td_take_varint(&types);
		size_t size = td_serial_size(type);
		uint8_t padded[sizeof(uint64_t)] = { 0 }; // a number may end the row's memory
		values[i] = td_serial_value(type, type < TD_SERIAL_BLOB ? memcpy(padded, body, size) : body,
					    size);
		body += size;
	}
}
