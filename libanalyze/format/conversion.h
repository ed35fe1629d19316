/* One conversion of the kernel's printf, such as "%-8llx": reading it, and writing a value by it. */
#pragma once

#include "base/buf.h"

struct td_conversion {
	bool left, plus, space, alternate, zero;
	bool width_is_argument, precision_is_argument; // each was written as *
	int width, precision; // -1 for no precision
	unsigned size; // of an integer, in bytes
	char letter;
};

/** *@format is just after the percent sign, and is left at the conversion's letter. */
struct td_conversion td_conversion_parse(const char **format, unsigned long_size);
/** Give @how the argument that a * stood for. */
void td_conversion_set_width(struct td_conversion *how, int32_t width);
void td_conversion_set_precision(struct td_conversion *how, int32_t precision);

/** Pad what @out holds from @start on to the conversion's width. */
void td_conversion_pad(const struct td_conversion *how, struct td_buf *out, size_t start);
/** Append the low bytes of @number, for the letters d, i, u, o, x and X. */
void td_conversion_put_integer(const struct td_conversion *how, uint64_t number, struct td_buf *out);
