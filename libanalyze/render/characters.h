/* Characters, their widths and the decimal point, whatever locale the calling program has set. */
#pragma once

#include "base/buf.h"

#define TD_NOT_A_CHARACTER UINT32_MAX

struct td_character {
	uint32_t code; // TD_NOT_A_CHARACTER for one byte that is not UTF-8
	const char *bytes;
	size_t size;
};

/** @size is at least 1. */
struct td_character td_character_at(const char *text, size_t size);
/** How many cells of a terminal escaped text takes. */
size_t td_text_width(const char *text, size_t size);

/** As td_buf_printf(), but the decimal point is always a point. */
void td_put_numbers(struct td_buf *out, const char *format, ...) TD_PRINTF(2, 3);
#define td_put_fixed(out, real, decimals) td_put_numbers(out, "%.*f", decimals, (double)(real))
/** Append enough digits to read back as the same number. */
void td_put_real(struct td_buf *out, double real);
