/* LEB128: seven bits a byte, the lowest first. SQLite's varints are another kind. */
#pragma once

#include "base/buf.h"

struct td_varint {
	uint8_t bytes[10];
	size_t size;
};

static inline struct td_varint td_varint_of(uint64_t number)
{
	struct td_varint varint = { .size = 0 };
	for (; number >= 0x80; number >>= 7)
		varint.bytes[varint.size++] = number | 0x80;
	varint.bytes[varint.size++] = number;
	return varint;
}

static inline void td_varint_put(struct td_buf *out, uint64_t number)
{
	struct td_varint varint = td_varint_of(number);
	td_buf_add(out, varint.bytes, varint.size);
}
