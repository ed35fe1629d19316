#include "store/bulk/row_writer.h"

static const uint8_t fixed_size[TD_SERIAL_BLOB] = { 0, 1, 2, 3, 4, 6, 8, 8 };

size_t td_varint_put(uint8_t *out, uint64_t value)
{
	// The nine-byte form starts at 2^56, far above any size that we write.
	size_t size = 1;
	while (value >> (7 * size))
		size++;
	for (size_t i = 0; i < size; i++)
		out[i] = (value >> (7 * (size - 1 - i)) & 0x7f) | (i + 1 < size ? 0x80 : 0);
	return size;
}

static uint64_t varint_take(const uint8_t **at)
{
	uint64_t value = 0;
	do
		value = value << 7 | (**at & 0x7f);
	while (*(*at)++ & 0x80);
	return value;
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

static size_t body_size(uint64_t type)
{
	return type < TD_SERIAL_BLOB ? fixed_size[type] : (type - TD_SERIAL_BLOB) / 2;
}

static struct td_row encode_any(struct td_buf *space, const struct td_value *values, size_t count)
{
	uint8_t varint[TD_VARINT_MAX];
	size_t types = 0, bodies = 0;
	for (size_t i = 0; i < count; i++) {
		types += td_varint_put(varint, serial_type(&values[i]));
		bodies += body_size(serial_type(&values[i]));
	}
	size_t header = types + 1;
	while (header != types + td_varint_put(varint, header)) // the header's size counts itself
		header++;
	if (!td_buf_reserve(space, header + bodies + sizeof(int64_t)))
		return (struct td_row){ 0 };
	uint8_t *start = (uint8_t *)space->data, *at = start + td_varint_put(start, header),
		*body = start + header;
	for (size_t i = 0; i < count; i++) {
		uint64_t type = serial_type(&values[i]);
		at += td_varint_put(at, type);
		if (type < TD_SERIAL_BLOB)
			body = put_integer(body, values[i].integer, fixed_size[type]);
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

static struct td_value decode_value(uint64_t type, const uint8_t *body)
{
	if (type >= TD_SERIAL_BLOB)
		return type % 2 ? td_sized_text((const char *)body, body_size(type))
				: td_blob(body, body_size(type));
	if (type == TD_SERIAL_NULL)
		return td_null();
	if (type >= TD_SERIAL_ZERO)
		return td_integer(type == TD_SERIAL_ONE);
	uint64_t bits = body[0] & 0x80 ? UINT64_MAX : 0;
	for (size_t i = 0; i < fixed_size[type]; i++)
		bits = bits << 8 | body[i];
	return (struct td_value){ .type = type == TD_SERIAL_REAL ? TD_REAL : TD_INTEGER,
				  .integer = (int64_t)bits };
}

void td_row_decode(struct td_row row, struct td_value *values, size_t count)
{
	const uint8_t *types = row.bytes;
	const uint8_t *body = row.bytes + varint_take(&types);
	for (size_t i = 0; i < count; i++) {
		uint64_t type = varint_take(&types);
		values[i] = decode_value(type, body);
		body += body_size(type);
	}
}
