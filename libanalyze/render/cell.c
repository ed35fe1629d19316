#include "render/cell.h"

#include "base/value.h"
#include "render/characters.h"
#include "render/escape.h"

#include <inttypes.h>
#include <math.h>
#include <td/units.h>

enum {
	FIRST_NORMAL_PRIORITY = 100,
};

/* A mean of times is real, but nothing is known below the clock's unit. */
static struct td_value whole_if_time(struct td_value value, enum td_column_kind kind)
{
	bool is_time = kind == TD_COLUMN_TIME || kind == TD_COLUMN_DURATION;
	if (is_time && value.type == TD_REAL && fabs(value.real) < 0x1p63)
		return td_integer(llround(value.real));
	return value;
}

/* Most cells are integers, and printf would take most of the time of a large result. */
static void put_integer(struct td_buf *out, int64_t integer)
{
	char digits[24];
	char *at = digits + sizeof(digits);
	uint64_t left = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
	do
		*--at = (char)('0' + left % 10);
	while (left /= 10);
	if (integer < 0)
		*--at = '-';
	td_buf_add(out, at, digits + sizeof(digits) - at);
}

void td_cell_for_programs(struct td_buf *out, struct td_value value, enum td_column_kind kind)
{
	value = whole_if_time(value, kind);
	switch (value.type) {
	case TD_NULL:
		break;
	case TD_INTEGER:
		if (kind == TD_COLUMN_ADDRESS)
			td_buf_printf(out, "0x%" PRIx64, (uint64_t)value.integer);
		else
			put_integer(out, value.integer);
		break;
	case TD_REAL:
		td_put_real(out, value.real);
		break;
	case TD_TEXT:
		td_buf_add(out, value.text, value.size);
		break;
	case TD_BLOB:
		for (uint32_t i = 0; i < value.size; i++)
			td_buf_printf(out, "%02x", ((const uint8_t *)value.blob)[i]);
		break;
	}
}

void td_cell_as_json(struct td_buf *out, struct td_value value, enum td_column_kind kind)
{
	if (value.type == TD_NULL || (value.type == TD_REAL && !isfinite(value.real))) {
		td_buf_puts(out, "null");
	} else if (value.type == TD_TEXT) {
		(kind == TD_COLUMN_JSON ? td_escape_json_value : td_escape_json)(out, value.text, value.size);
	} else if (value.type == TD_BLOB || (value.type == TD_INTEGER && kind == TD_COLUMN_ADDRESS)) {
		td_buf_putc(out, '"');
		td_cell_for_programs(out, value, kind);
		td_buf_putc(out, '"');
	} else {
		td_cell_for_programs(out, value, kind);
	}
}

static void put_priority(struct td_buf *out, int64_t priority)
{
	put_integer(out, priority);
	if (priority == -1)
		td_buf_puts(out, " (deadline)");
	else if (priority >= 0 && priority < FIRST_NORMAL_PRIORITY)
		td_buf_printf(out, " (rt %d)", FIRST_NORMAL_PRIORITY - 1 - (int)priority);
}

void td_cell_for_people(struct td_buf *out, struct td_value value, enum td_column_kind kind, bool ticks)
{
	value = whole_if_time(value, kind);
	bool integer = value.type == TD_INTEGER, real = value.type == TD_REAL;
	if (value.type == TD_NULL)
		td_buf_putc(out, '-');
	else if (integer && kind == TD_COLUMN_TIME)
		td_buf_puts(out, td_time_text(value.integer, ticks).text);
	else if (integer && kind == TD_COLUMN_DURATION)
		td_buf_puts(out, td_duration_text(value.integer, ticks).text);
	else if (integer && kind == TD_COLUMN_PRIORITY)
		put_priority(out, value.integer);
	else if ((integer || real) && kind == TD_COLUMN_PERCENT)
		td_put_numbers(out, "%.1f%%", real ? value.real : (double)value.integer);
	else if (real && fabs(value.real) >= 0.1 && fabs(value.real) < 1e15)
		td_put_fixed(out, value.real, 3);
	else if (real && fabs(value.real) >= 1e-4 && fabs(value.real) < 0.1)
		td_put_fixed(out, value.real, 6);
	else
		td_cell_for_programs(out, value, kind);
}
