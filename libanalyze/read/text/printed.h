/* One field as it was printed, and undoing the printing. */
#pragma once

#include "read/text/chars.h"

enum {
	TD_MINOR_BITS = 20, // of a device's number
};

/** How a field is printed. Every number may also be the plain one that trace-cmd report -R gives. */
enum td_style {
	TD_AS_UNKNOWN, // a number if all of its column are, or else text
	TD_AS_TEXT,
	TD_AS_COMM,
	TD_AS_FRAMES, // lines of "=> function"
	TD_AS_FUNCTION,
	TD_AS_SIGNED,
	TD_AS_UNSIGNED,
	TD_AS_HEX, // with or without 0x
	TD_AS_POINTER,
	TD_AS_RETURN, // a system call's
	TD_AS_SECONDS,
	TD_AS_DEVICE,
	TD_AS_STATE,
	TD_AS_SYMBOLIC, // names of constants, joined by bars
};

static inline bool td_is_free_text(enum td_style style)
{
	return style == TD_AS_TEXT || style == TD_AS_COMM || style == TD_AS_FRAMES;
}

struct td_printed {
	struct td_chars name, text;
	enum td_style style;
	bool is_decimal; // even in a style that the kernel prints as hexadecimal
	bool is_hidden; // what was printed tells no value
	bool is_number;
	bool is_unsigned; // of a number in an unknown style
	int64_t number;
};

/** Work out the rest of @value from its text and style. False if the text is not in that style. */
bool td_printed_read(struct td_printed *value);
/** Take what may follow a function's name: " [module]", and its address as " <ffff>" or " (0xffff)". */
void td_take_symbol_details(struct td_chars *text);
/** Take the next byte of "ARRAY[6d, 69, 00]", which is how trace-cmd report -R prints raw bytes. */
bool td_take_array_byte(struct td_chars *array, uint8_t *byte);
