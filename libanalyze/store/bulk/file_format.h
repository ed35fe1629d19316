/* SQLite's file format (fileformat2.html), as far as the writer of B-trees and their reader share it. */
#pragma once

#include "base/scope.h"

#include <endian.h>

#define TD_SQLITE_MAGIC "SQLite format 3"

/* Offsets in the file's header (section 1.3). */
enum {
	TD_HEADER_PAGE_SIZE = 16,
	TD_HEADER_WRITE_VERSION = 18,
	TD_HEADER_RESERVED_BYTES = 20,
	TD_HEADER_CHANGE_COUNTER = 24,
	TD_HEADER_PAGE_COUNT = 28,
	TD_HEADER_SCHEMA_FORMAT = 44,
	TD_HEADER_TEXT_ENCODING = 56,
	TD_HEADER_USER_VERSION = 60,
	TD_HEADER_APPLICATION_ID = 68,
	TD_HEADER_PAGE_COUNT_VALID_FOR = 92,
	TD_HEADER_SIZE = 100,
};

/* The pages of a WITHOUT ROWID table (section 1.6): their kinds, offsets in them, and sizes in bytes. */
enum {
	TD_INDEX_INTERIOR = 2,
	TD_INDEX_LEAF = 10,
	TD_AT_CELL_COUNT = 3,
	TD_AT_CELLS_START = 5,
	TD_LEAF_HEADER = 8,
	TD_INTERIOR_HEADER = 12,
	TD_PAGE_NUMBER = 4,
	TD_CELL_POINTER = 2,
};

/* How a row's header describes each value (section 2.1). */
enum td_serial_type {
	TD_SERIAL_NULL = 0,
	TD_SERIAL_REAL = 7,
	TD_SERIAL_ZERO = 8,
	TD_SERIAL_ONE = 9,
	TD_SERIAL_BLOB = 12, // plus twice the size
	TD_SERIAL_TEXT = 13,
};

static inline void td_put16(uint8_t *at, unsigned value)
{
	uint16_t bytes = htobe16(value);
	memcpy(at, &bytes, sizeof(bytes));
}

static inline void td_put32(uint8_t *at, uint32_t value)
{
	uint32_t bytes = htobe32(value);
	memcpy(at, &bytes, sizeof(bytes));
}

static inline uint32_t td_get32(const uint8_t *at)
{
	uint32_t bytes;
	memcpy(&bytes, at, sizeof(bytes));
	return be32toh(bytes);
}

/** Read one of SQLite's varints, of at most nine bytes, and move past it. */
static inline uint64_t td_take_varint(const uint8_t **at)
{
	uint64_t value = *(*at)++;
	if (td_likely(value < 0x80))
		return value;
	value &= 0x7f;
	for (int count = 1; count < 8; count++) {
		uint8_t byte = *(*at)++;
		value = value << 7 | (byte & 0x7f);
		if (byte < 0x80)
			return value;
	}
	return value << 8 | *(*at)++;
}

static inline uint64_t td_serial_size(uint64_t type)
{
	static const uint8_t sizes[TD_SERIAL_BLOB] = { 0, 1, 2, 3, 4, 6, 8, 8 };
	return type < TD_SERIAL_BLOB ? sizes[type] : (type - TD_SERIAL_BLOB) / 2;
}

/** The value at @at, whose td_serial_size() is @size. A number is loaded as eight bytes, whatever its size.
 */
static inline struct td_value td_serial_value(uint64_t type, const uint8_t *at, size_t size)
{
	static const uint8_t types[TD_SERIAL_BLOB] = { TD_NULL,	   TD_INTEGER, TD_INTEGER, TD_INTEGER,
						       TD_INTEGER, TD_INTEGER, TD_INTEGER, TD_REAL,
						       TD_INTEGER, TD_INTEGER };
	if (type >= TD_SERIAL_BLOB)
		return (struct td_value){ type & 1 ? TD_TEXT : TD_BLOB, size, .blob = at };
	uint64_t bits; // of a real too, which shares them in the union
	memcpy(&bits, at, sizeof(bits));
	int64_t number = (int64_t)be64toh(bits) >> ((64 - 8 * size) & 63);
	return (struct td_value){ types[type], .integer = size ? number : type == TD_SERIAL_ONE };
}

/** The size of the largest row that needs no overflow page. */
static inline size_t td_most_local_bytes(size_t page_size)
{
	return (page_size - 12) * 64 / 255 - 23;
}

/** How much of a row of @size bytes stays in its cell. */
static inline size_t td_local_bytes(size_t page_size, size_t size)
{
	if (size <= td_most_local_bytes(page_size))
		return size;
	size_t least = (page_size - 12) * 32 / 255 - 23;
	size_t filling_last_page = least + (size - least) % (page_size - TD_PAGE_NUMBER);
	return filling_last_page <= td_most_local_bytes(page_size) ? filling_last_page : least;
}
