#include "batch/rows.h"

#include "base/varint.h"

#include <endian.h>
#include <zlib.h>

static const char magic[] = "tdbatch rows 1\n";

enum {
	MAGIC_SIZE = sizeof(magic) - 1,
};

void td_rows_add(struct td_buf *rows, unsigned tag, const struct td_value *cells, size_t count)
{
	td_varint_put(rows, tag);
	td_varint_put(rows, count);
	for (const struct td_value *cell = cells; cell < cells + count; cell++) {
		td_varint_put(rows, cell->type);
		if (cell->type == TD_INTEGER) {
			td_varint_put(rows, cell->integer);
		} else if (cell->type == TD_TEXT) {
			td_varint_put(rows, cell->size);
			td_buf_add(rows, cell->text, cell->size);
			td_buf_putc(rows, '\0');
		}
	}
}

static bool take_number(struct td_rows *rows, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; rows->at < rows->end && shift < 64; shift += 7) {
		*number |= (uint64_t)(*rows->at & 0x7f) << shift;
		if (*rows->at++ < 0x80)
			return true;
	}
	return false;
}

static bool take_cell(struct td_rows *rows, struct td_value *cell)
{
	uint64_t type, number = 0;
	if (!take_number(rows, &type) || (type != TD_NULL && !take_number(rows, &number)))
		return false;
	if (type == TD_INTEGER)
		*cell = td_integer((int64_t)number);
	if (type != TD_TEXT)
		return type == TD_NULL || type == TD_INTEGER;
	if (number >= (uint64_t)(rows->end - rows->at) || rows->at[number])
		return false;
	*cell = td_sized_text((const char *)rows->at, number);
	rows->at += number + 1;
	return true;
}

bool td_rows_next(struct td_rows *rows, struct td_batch_row *row)
{
	uint64_t tag, count;
	if (!take_number(rows, &tag) || !take_number(rows, &count) || count > TD_ROW_MAX_CELLS)
		return false;
	*row = (struct td_batch_row){ tag, count };
	for (size_t i = 0; i < count; i++)
		if (!take_cell(rows, &row->cells[i]))
			return false;
	return true;
}

static uint32_t checksum(const char *bytes, size_t size)
{
	return htole32(crc32_z(0, (const uint8_t *)bytes, size));
}

void td_rows_pack(const struct td_buf *rows, struct td_buf *file)
{
	td_buf_puts(file, magic);
	td_buf_add(file, td_buf_text(rows), rows->size);
	uint32_t sum = checksum(td_buf_text(file), file->size);
	td_buf_add(file, &sum, sizeof(sum));
	file->failed |= rows->failed;
}

bool td_rows_unpack(const struct td_buf *file, struct td_rows *rows)
{
	uint32_t sum;
	if (file->size < MAGIC_SIZE + sizeof(sum) || memcmp(file->data, magic, MAGIC_SIZE) != 0)
		return false;
	const uint8_t *start = (const uint8_t *)file->data;
	*rows = (struct td_rows){ start + MAGIC_SIZE, start + file->size - sizeof(sum) };
	sum = checksum(file->data, file->size - sizeof(sum));
	return memcmp(rows->end, &sum, sizeof(sum)) == 0;
}
