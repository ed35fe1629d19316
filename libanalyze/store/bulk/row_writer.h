/*
 * Encoding a row value by value, in one pass. It serves rows with one header byte for each value, which
 * nearly all have: at most TD_SHORT_ROW_VALUES values, with text of at most TD_SHORT_BYTES.
 */
#pragma once

#include "store/bulk/row.h"

/*
 * For a function that encodes most rows: it is also compiled for CPUs that have LZCNT, since AMD's are slow
 * at the instruction that x86-64 otherwise has for an integer's size. ThreadSanitizer cannot start with that.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define TD_ENCODER __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define TD_ENCODER
#endif

enum {
	TD_SHORT_ROW_VALUES = 126,
	TD_SHORT_BYTES = (127 - TD_SERIAL_TEXT) / 2,
	TD_SHORT_ROW_SPACE = (TD_SHORT_ROW_VALUES + 1) * (TD_SHORT_BYTES + 1),
};

/** How an integer is stored, by td_integer_form(). A table, since a column's sizes follow no pattern. */
static const struct {
	uint64_t lift[64]; // a factor that brings its bytes to the top of 64 bits
	size_t size[64];
	uint8_t serial_type[64];
} td_integer_forms = {
#define TD_BY_SIZE(zero, one, in1, in2, in3, in4, in6, in8)                                        \
	{                                                                                          \
		[0 ... 15] = (in8), [16 ... 31] = (in6), [32 ... 39] = (in4), [40 ... 47] = (in3), \
		       [48 ... 55] = (in2), [56 ... 61] = (in1), one, zero                         \
	}
	TD_BY_SIZE(0, 0, 1ULL << 56, 1ULL << 48, 1ULL << 40, 1ULL << 32, 1ULL << 16, 1),
	TD_BY_SIZE(0, 0, 1, 2, 3, 4, 6, 8),
	TD_BY_SIZE(TD_SERIAL_ZERO, TD_SERIAL_ONE, 1, 2, 3, 4, 5, 6),
#undef TD_BY_SIZE
};

/** 63 for 0, 62 for 1, and otherwise how many bits repeat the sign, but at most 61. */
static inline size_t td_integer_form(int64_t integer)
{
	uint64_t bits = integer;
	return (unsigned)__builtin_clzll(((2 * bits + 1) ^ bits) | (bits & 4));
}

static inline bool td_is_short_value(struct td_value value)
{
	return value.type == TD_INTEGER || value.type == TD_NULL ||
	       (value.type != TD_REAL && value.size <= TD_SHORT_BYTES);
}

/** What encoding @count short values may write to. */
static inline size_t td_short_row_space(size_t count)
{
	return (count + 1) * (TD_SHORT_BYTES + 1);
}

struct td_row_writer {
	uint8_t *type, *body;
};

/** @space has td_short_row_space(@count) bytes. */
static inline struct td_row_writer td_row_start(uint8_t *space, size_t count)
{
	space[0] = 1 + count;
	return (struct td_row_writer){ space + 1, space + 1 + count };
}

static inline void td_row_put_null(struct td_row_writer *row)
{
	*row->type++ = TD_SERIAL_NULL;
}

static inline void td_row_put_in_form(struct td_row_writer *row, int64_t integer, size_t form)
{
	uint64_t bytes = htobe64((uint64_t)integer * td_integer_forms.lift[form]);
	*row->type++ = td_integer_forms.serial_type[form];
	memcpy(row->body, &bytes, sizeof(bytes));
	row->body += td_integer_forms.size[form];
}

/** For a column in which any sign is likely. */
static inline void td_row_put_signed(struct td_row_writer *row, int64_t integer)
{
	td_row_put_in_form(row, integer, td_integer_form(integer));
}

static inline void td_row_put_integer(struct td_row_writer *row, int64_t integer)
{
	if (td_likely(integer >= 0))
		td_row_put_in_form(row, integer, (unsigned)__builtin_clzll(2 * (uint64_t)integer + 1));
	else
		td_row_put_signed(row, integer);
}

/** @kind is TD_SERIAL_TEXT or TD_SERIAL_BLOB. */
static inline void td_row_put_bytes(struct td_row_writer *row, enum td_serial_type kind, const void *bytes,
				    size_t size)
{
	*row->type++ = kind + 2 * size;
	td_copy_short(row->body, bytes, size);
	row->body += size;
}

/** Any value that is short. */
__attribute__((always_inline)) static inline void td_row_put(struct td_row_writer *row, struct td_value value)
{
	if (td_likely(value.type == TD_INTEGER))
		td_row_put_integer(row, value.integer);
	else if (value.type == TD_NULL)
		td_row_put_null(row);
	else
		td_row_put_bytes(row, value.type == TD_TEXT ? TD_SERIAL_TEXT : TD_SERIAL_BLOB, value.blob,
				 value.size);
}
