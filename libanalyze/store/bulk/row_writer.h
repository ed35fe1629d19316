/*
 * Encoding a row value by value, in one pass. It serves rows with one header byte for each value, which
 * nearly all have: at most TD_SHORT_ROW_VALUES values, with text of at most TD_SHORT_BYTES.
 */
#pragma once

#include "store/bulk/row.h"

#include <endian.h>

enum td_serial_type {
	TD_SERIAL_NULL = 0,
	TD_SERIAL_REAL = 7,
	TD_SERIAL_ZERO = 8,
	TD_SERIAL_ONE = 9,
	TD_SERIAL_BLOB = 12, // plus twice the size
	TD_SERIAL_TEXT = 13,
};

enum {
	TD_SHORT_ROW_VALUES = 126,
	TD_SHORT_BYTES = (127 - TD_SERIAL_TEXT) / 2,
	TD_SHORT_ROW_SPACE = (TD_SHORT_ROW_VALUES + 1) * (TD_SHORT_BYTES + 1),
};

/** How an integer is stored. */
struct td_integer_form {
	uint8_t serial_type, size;
	uint8_t shift; // that brings its bytes to the top of 64 bits
	uint8_t unused;
};

/** By the highest bit of an integer's zigzag code; see td_integer_form(). */
extern const struct td_integer_form td_integer_forms[64] __attribute__((visibility("hidden")));

/* A table and not branches, since the sizes of a column's numbers follow no pattern. */
static inline const struct td_integer_form *td_integer_form(int64_t integer)
{
	// 0 gives bit 0 and 1 gives bit 1; a negative number has at least bit 2.
	uint64_t sign = integer >> 63, code = ((uint64_t)integer ^ sign) << 1 | (sign & 4) | 1;
	return &td_integer_forms[63 ^ __builtin_clzll(code)];
}

struct td_row_writer {
	uint8_t *type, *body;
};

/** @space has TD_SHORT_ROW_SPACE bytes. */
static inline struct td_row_writer td_row_start(uint8_t *space, size_t count)
{
	space[0] = 1 + count;
	return (struct td_row_writer){ space + 1, space + 1 + count };
}

static inline void td_row_put_null(struct td_row_writer *row)
{
	*row->type++ = TD_SERIAL_NULL;
}

static inline void td_row_put_integer(struct td_row_writer *row, int64_t integer)
{
	struct td_integer_form form = *td_integer_form(integer);
	uint64_t bytes = htobe64((uint64_t)integer << form.shift);
	*row->type++ = form.serial_type;
	memcpy(row->body, &bytes, sizeof(bytes));
	row->body += form.size;
}

/** @kind is TD_SERIAL_TEXT or TD_SERIAL_BLOB. */
static inline void td_row_put_bytes(struct td_row_writer *row, enum td_serial_type kind, const void *bytes,
				    size_t size)
{
	*row->type++ = kind + 2 * size;
	td_copy_short(row->body, bytes, size);
	row->body += size;
}
