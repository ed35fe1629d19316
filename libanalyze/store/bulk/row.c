#include "store/bulk/row.h"

#include <endian.h>

enum serial_type {
	SERIAL_NULL = 0,
	SERIAL_REAL = 7,
	SERIAL_ZERO = 8,
	SERIAL_ONE = 9,
	SERIAL_BLOB = 12, // plus twice the size
	SERIAL_TEXT = 13,
	ONE_BYTE_VARINT = 127,
	SHORT_BYTES = (ONE_BYTE_VARINT - SERIAL_TEXT) / 2, // the most whose serial type takes one byte
};

static const uint8_t fixed_size[SERIAL_BLOB] = { 0, 1, 2, 3, 4, 6, 8, 8 };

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

/* Free of branches, since the sizes of a column's numbers follow no pattern. */
static inline unsigned integer_type(int64_t integer)
{
	static const uint8_t by_spare_bytes[8] = { 6, 6, 5, 5, 4, 3, 2, 1 };
	uint64_t magnitude = (uint64_t)(integer ^ integer >> 63) << 1 | 1;
	unsigned sized = by_spare_bytes[__builtin_clzll(magnitude) / 8];
	unsigned constant = -(unsigned)((uint64_t)integer <= 1);
	return (sized & ~constant) | ((SERIAL_ZERO + (unsigned)integer) & constant);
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
		return integer_type(value->integer);
	case TD_REAL:
		return SERIAL_REAL;
	case TD_TEXT:
		return SERIAL_TEXT + 2 * (uint64_t)value->size;
	case TD_BLOB:
		return SERIAL_BLOB + 2 * (uint64_t)value->size;
	default:
		return SERIAL_NULL;
	}
}

static size_t body_size(uint64_t type)
{
	return type < SERIAL_BLOB ? fixed_size[type] : (type - SERIAL_BLOB) / 2;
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
		if (type < SERIAL_BLOB)
			body = put_integer(body, values[i].integer, fixed_size[type]);
		else if (values[i].size)
			body = mempcpy(body, values[i].blob, values[i].size);
	}
	return (struct td_row){ start, header + bodies };
}

/* Names are short, and two overlapping moves cost less than a call. */
static inline void copy_short(uint8_t *to, const uint8_t *from, size_t size)
{
	if (size > 16) {
		memcpy(to, from, size);
	} else if (size >= 8) {
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else if (size >= 4) {
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	} else if (size) {
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

/* Nearly every row has one header byte for each value, and is encoded here in one pass. */
struct td_row td_row_encode(struct td_buf *space, const struct td_value *values, size_t count)
{
	const size_t most = ONE_BYTE_VARINT * (SHORT_BYTES + 1);
	if (td_unlikely(count >= ONE_BYTE_VARINT ||
			(space->capacity <= most && !td_buf_reserve(space, most))))
		return encode_any(space, values, count);
	uint8_t *start = (uint8_t *)space->data, *body = start + 1 + count;
	start[0] = 1 + count;
	for (size_t i = 0; i < count; i++) {
		struct td_value value = values[i];
		if (td_likely(value.type == TD_INTEGER)) {
			unsigned type = integer_type(value.integer);
			start[1 + i] = type;
			body = put_integer(body, value.integer, fixed_size[type]);
		} else if (value.type == TD_NULL) {
			start[1 + i] = SERIAL_NULL;
		} else if (value.type != TD_REAL && value.size <= SHORT_BYTES) {
			start[1 + i] = SERIAL_BLOB + (value.type == TD_TEXT) + 2 * value.size;
			copy_short(body, value.blob, value.size);
			body += value.size;
		} else {
			return encode_any(space, values, count);
		}
	}
	return (struct td_row){ start, body - start };
}

static struct td_value decode_value(uint64_t type, const uint8_t *body)
{
	if (type >= SERIAL_BLOB)
		return type % 2 ? td_sized_text((const char *)body, body_size(type))
				: td_blob(body, body_size(type));
	if (type == SERIAL_NULL)
		return td_null();
	if (type >= SERIAL_ZERO)
		return td_integer(type == SERIAL_ONE);
	uint64_t bits = body[0] & 0x80 ? UINT64_MAX : 0;
	for (size_t i = 0; i < fixed_size[type]; i++)
		bits = bits << 8 | body[i];
	return (struct td_value){ .type = type == SERIAL_REAL ? TD_REAL : TD_INTEGER,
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
