/* A row in SQLite's record format (fileformat2.html, section 2.1), and its key. */
#pragma once

#include "base/buf.h"
#include "base/value.h"
#include "store/bulk/file_format.h"

enum {
	TD_VARINT_MAX = 9,
	TD_KEY_PARTS = 3,
};

struct td_row {
	const uint8_t *bytes;
	size_t size;
};

/** A row's place in its table. Parts that a table does not have are 0. */
struct td_key {
	int64_t part[TD_KEY_PARTS];
};

static inline bool td_key_before(const struct td_key *a, const struct td_key *b)
{
	if (a->part[0] != b->part[0])
		return a->part[0] < b->part[0];
	if (a->part[1] != b->part[1])
		return a->part[1] < b->part[1];
	return a->part[2] < b->part[2];
}

/** Gives the number of bytes written. */
size_t td_put_varint(uint8_t *out, uint64_t value);

/** Encode into @space, whose earlier content is dropped. The row's bytes are NULL when out of memory. */
struct td_row td_row_encode(struct td_buf *space, const struct td_value *values, size_t count);
/** The @count values of a row that td_row_encode() made. They point into it. */
void td_row_decode(struct td_row row, struct td_value *values, size_t count);
