/*
 * A file of rows: how a batch stores its plan and each result, the same on every architecture.
 *
 * After a line that names the format, each row is a tag, the number of its cells, and the cells. A cell is
 * its type, and then an integer, or a size and the bytes with a NUL after them. All numbers are LEB128
 * varints. The CRC-32 of everything before it ends the file.
 */
#pragma once

#include "base/buf.h"
#include "base/value.h"

enum {
	TD_ROW_MAX_CELLS = 24,
};

struct td_batch_row {
	unsigned tag;
	size_t count;
	struct td_value cells[TD_ROW_MAX_CELLS]; // NULL past the count; text ends in NUL
};

/** The rows that are still to be read. They are borrowed, as is the text of their cells. */
struct td_rows {
	const uint8_t *at, *end;
};

/** Cells are integers, text or NULL. */
void td_rows_add(struct td_buf *rows, unsigned tag, const struct td_value *cells, size_t count);
bool td_rows_next(struct td_rows *rows, struct td_batch_row *row);

/** Append the file that holds @rows. */
void td_rows_pack(const struct td_buf *rows, struct td_buf *file);
/** False if @file is not one, or is damaged. */
bool td_rows_unpack(const struct td_buf *file, struct td_rows *rows);

/** NULL unless it is text. */
static inline const char *td_row_text(const struct td_batch_row *row, size_t cell)
{
	return row->cells[cell].type == TD_TEXT ? row->cells[cell].text : NULL;
}

/** TD_UNKNOWN unless it is an integer. */
static inline int64_t td_row_integer(const struct td_batch_row *row, size_t cell)
{
	return row->cells[cell].type == TD_INTEGER ? row->cells[cell].integer : TD_UNKNOWN;
}
