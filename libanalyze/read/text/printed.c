#include "read/text/printed.h"

#include "base/times.h"
#include "read/text/states.h"

enum {
	MAX_ERRNO = 4095,
	LONGEST_COMM = 80, // as an array
};

/* No name is used by two of the fields that are printed in this style. */
static const struct {
	const char *name;
	int64_t value;
} constants[] = {
	// irq_handler_exit's ret
	{ "unhandled", 0 },
	{ "handled", 1 },
	// A timer's mode and clock
	{ "ABS", 0 },
	{ "REL", 1 },
	{ "PINNED", 2 },
	{ "SOFT", 4 },
	{ "HARD", 8 },
	{ "HRTIMER_MODE_ABS", 0 },
	{ "HRTIMER_MODE_REL", 1 },
	{ "CLOCK_REALTIME", 0 },
	{ "CLOCK_MONOTONIC", 1 },
	{ "CLOCK_BOOTTIME", 7 },
	{ "CLOCK_TAI", 11 },
	// contention_begin's flags
	{ "SPIN", 1 },
	{ "READ", 2 },
	{ "WRITE", 4 },
	{ "RT", 8 },
	{ "PERCPU", 16 },
	{ "MUTEX", 32 },
	// timerlat's context
	{ "irq", 0 },
	{ "thread", 1 },
	{ "user-ret", 2 },
	{ "false", 0 },
	{ "true", 1 },
};

static bool read_hex(struct td_chars text, int64_t *number)
{
	td_chars_take(&text, "0x");
	return td_chars_take_hex(&text, (uint64_t *)number) && text.at == text.end;
}

static bool read_integer(struct td_chars text, int64_t *number)
{
	if (td_chars_start(text, "0x"))
		return read_hex(text, number);
	bool is_negative = td_chars_take(&text, "-");
	uint64_t size;
	if (!td_chars_take_decimal(&text, &size) || text.at != text.end || (is_negative && size > INT64_MAX))
		return false;
	*number = (int64_t)(is_negative ? -size : size);
	return true;
}

static bool read_constant(struct td_chars text, int64_t *number)
{
	for (size_t i = 0; i < td_countof(constants); i++) {
		if (td_chars_are(text, constants[i].name)) {
			*number = constants[i].value;
			return true;
		}
	}
	return read_integer(text, number);
}

static bool read_symbolic(struct td_chars text, int64_t *number)
{
	*number = 0;
	for (int64_t part; text.at < text.end; td_chars_take(&text, "|")) {
		if (!read_constant(td_chars_take_until(&text, "|"), &part))
			return false;
		*number |= part;
	}
	return true;
}

/* "254,0" */
static bool read_device(struct td_chars text, int64_t *number)
{
	uint32_t major, minor;
	if (!td_chars_take_index(&text, 1U << (32 - TD_MINOR_BITS), &major) || !td_chars_take(&text, ",") ||
	    !td_chars_take_index(&text, 1U << TD_MINOR_BITS, &minor))
		return false;
	*number = major << TD_MINOR_BITS | minor;
	return text.at == text.end;
}

static bool read_seconds(struct td_chars text, int64_t *number)
{
	return td_decimal_read(&text.at, text.end, TD_NS_PER_SECOND, number) && text.at == text.end;
}

static bool read_pointer(struct td_printed *value)
{
	struct td_chars text = td_chars_trim(value->text), rest = text;
	// options/fields prints one into the kernel's own data as "name+0x8/0x20 (-1928275384)".
	if (td_chars_take_last(&rest, ")") && td_chars_take_shape(&rest, "%w ("))
		return read_integer(rest, &value->number);
	// Until it has a key to hash pointers with, the kernel prints none.
	value->is_hidden = td_chars_are(text, "(____ptrval____)") || td_chars_are(text, "(ptrval)");
	return value->is_hidden || td_chars_are(text, "(null)") || td_chars_are(text, "(nil)") ||
	       read_hex(text, &value->number);
}

/* An error is printed as an unsigned long, which has 32 bits on some machines. */
static bool read_return(struct td_chars text, int64_t *number)
{
	if (!read_integer(text, number))
		return false;
	if (*number <= UINT32_MAX && *number > UINT32_MAX - MAX_ERRNO)
		*number = (int32_t)*number;
	return true;
}

static bool read_number(struct td_printed *value)
{
	struct td_chars text = value->text;
	int64_t *number = &value->number;
	if (value->is_decimal && read_integer(text, number))
		return true;
	switch (value->style) {
	case TD_AS_HEX:
		return read_hex(text, number);
	case TD_AS_POINTER:
		return read_pointer(value);
	case TD_AS_RETURN:
		return read_return(text, number);
	case TD_AS_SECONDS:
		return read_integer(text, number) || read_seconds(text, number);
	case TD_AS_DEVICE:
		return read_integer(text, number) || read_device(text, number);
	case TD_AS_STATE:
		return read_integer(text, number) || td_state_read(text, number);
	case TD_AS_SYMBOLIC:
		// A later kernel's new constant leaves the value unknown, and the event usable.
		value->is_hidden = !read_symbolic(text, number);
		return true;
	default:
		return read_integer(text, number);
	}
}

static void guess(struct td_printed *value)
{
	struct td_chars text = value->text;
	if (td_chars_start(text, "(") && read_pointer(value)) {
		value->is_number = value->is_unsigned = true;
		return;
	}
	td_chars_take_last(&text, " [ns]");
	bool is_hex = td_chars_start(text, "0x");
	// Only hexadecimal is padded this far, even if these digits are all decimal ones.
	bool is_padded = !is_hex && td_chars_size(text) >= 8 && *text.at == '0';
	value->is_number = !is_padded && read_integer(text, &value->number);
	value->is_unsigned = value->is_number && (is_hex || (value->number < 0 && *text.at != '-'));
}

/* With options/fields, a number is "0x19c (412)", "(0x19c)" or "(0)". Only the decimal one tells its sign. */
static void pick_one_spelling(struct td_printed *value)
{
	struct td_chars rest = value->text, hex = rest;
	bool has_hex = td_chars_take_shape(&rest, "0x%x ");
	hex.end = rest.at - has_hex;
	if (!td_chars_take(&rest, "(") || !td_chars_take_last(&rest, ")") ||
	    !read_integer(rest, &(int64_t){ 0 }))
		return;
	bool is_signed =
		value->style == TD_AS_SIGNED || value->style == TD_AS_RETURN || value->style == TD_AS_UNKNOWN;
	value->text = has_hex && !is_signed ? hex : rest;
}

static bool is_symbol(struct td_chars text)
{
	static const bool ends_name[UINT8_MAX + 1] = { [' '] = true, ['|'] = true, ['='] = true, ['#'] = true,
						       [','] = true, ['"'] = true, [';'] = true };
	struct td_chars name = { text.at, text.at };
	while (name.end < text.end && !ends_name[(uint8_t)*name.end])
		name.end++;
	text.at = name.end;
	return name.at < name.end && (text.at == text.end || *text.at == ' ');
}

void td_take_symbol_details(struct td_chars *text)
{
	if (!td_chars_start(*text, " "))
		return;
	if (td_chars_take(text, " [")) {
		td_chars_take_until(text, "]");
		td_chars_take(text, "]");
	}
	if (!td_chars_take_shape(text, " <%x>"))
		td_chars_take_shape(text, " (0x%x)");
}

bool td_printed_read(struct td_printed *value)
{
	if (value->text.at < value->text.end && value->text.end[-1] == ')' && !td_is_free_text(value->style))
		pick_one_spelling(value);
	switch (value->style) {
	case TD_AS_UNKNOWN:
		guess(value);
		return true;
	case TD_AS_TEXT:
	case TD_AS_FRAMES:
		return true;
	case TD_AS_COMM:
		return td_chars_size(value->text) <= LONGEST_COMM;
	case TD_AS_FUNCTION:
		return is_symbol(value->text);
	default:
		return value->is_number = read_number(value);
	}
}

bool td_take_array_byte(struct td_chars *array, uint8_t *byte)
{
	uint64_t number;
	if ((!td_chars_take(array, "ARRAY[") && !td_chars_take(array, ", ")) ||
	    !td_chars_take_hex(array, &number))
		return false;
	*byte = (uint8_t)number;
	return true;
}
