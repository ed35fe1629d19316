#include "format/bprint.h"

#include "format/conversion.h"

#include <ctype.h>

struct packed {
	struct td_bytes bytes;
	size_t at;
	struct td_abi abi;
	struct td_function_namer namer;
};

/* Numbers are aligned to their size, but to no more than 4. */
static bool take_number(struct packed *packed, unsigned size, uint64_t *number)
{
	size_t align = td_min(size, 4);
	size_t at = (packed->at + align - 1) / align * align;
	if (at + size > packed->bytes.size)
		return false;
	*number = td_load(packed->bytes.data + at, size, packed->abi.big_endian);
	packed->at = at + size;
	return true;
}

/* The string that comes next, or NULL if it has no end. */
static const char *peek_string(const struct packed *packed)
{
	if (packed->at >= packed->bytes.size)
		return NULL;
	const char *text = (const char *)packed->bytes.data + packed->at;
	return memchr(text, '\0', packed->bytes.size - packed->at) ? text : NULL;
}

static void add_text(struct td_buf *out, const struct td_conversion *how, const char *text, int precision)
{
	td_buf_printf(out, "%*.*s", how->left ? -how->width : how->width, precision, text);
}

static bool add_string(struct td_buf *out, const struct td_conversion *how, struct packed *packed)
{
	const char *text = peek_string(packed);
	if (!text)
		return false;
	packed->at += strlen(text) + 1;
	add_text(out, how, text, how->precision);
	return true;
}

static bool add_char(struct td_buf *out, const struct td_conversion *how, struct packed *packed)
{
	uint64_t code;
	if (!take_number(packed, 1, &code))
		return false;
	add_text(out, how, (char[]){ (char)code, '\0' }, -1);
	return true;
}

static bool add_integer(struct td_buf *out, const struct td_conversion *how, struct packed *packed)
{
	uint64_t number;
	// Since Linux 6.14, %hd and %hhd take the room of an int.
	if (!take_number(packed, packed->abi.release >= TD_RELEASE(6, 14) ? td_max(how->size, 4) : how->size,
			 &number))
		return false;
	td_conversion_put_integer(how, number, out);
	return true;
}

/* Since Linux 4.16, a %p that follows its pointer is packed as finished text; before, as the pointer. */
static bool is_packed_as_text(const struct packed *packed, char kind)
{
	const char *text = peek_string(packed);
	if (!isalnum((unsigned char)kind) || strchr("SsFfxKe", kind) || !text)
		return false;
	if (packed->abi.release >= TD_RELEASE(4, 16))
		return true;
	// Older kernels may have that as a backport.
	for (const char *at = text; *at; at++)
		if (*at < ' ' || *at > '~')
			return false;
	return *text;
}

static bool add_function(struct td_buf *out, const struct td_conversion *how, struct packed *packed,
			 char kind)
{
	struct packed rest = *packed;
	uint64_t addr;
	td_scoped(buf) struct td_buf name = { 0 };
	if (!kind || !strchr("SsFf", kind) || !take_number(&rest, rest.abi.long_size, &addr) ||
	    !rest.namer.name(rest.namer.context, addr, kind == 'S' || kind == 'F', &name))
		return false;
	add_text(out, how, td_buf_text(&name), -1);
	*packed = rest;
	return true;
}

static bool add_pointer(struct td_buf *out, struct td_conversion how, struct packed *packed, char kind)
{
	if (add_function(out, &how, packed, kind))
		return true;
	if (is_packed_as_text(packed, kind))
		return add_string(out, &(struct td_conversion){ .precision = -1 }, packed);
	how.letter = 'x';
	how.alternate = true;
	how.size = packed->abi.long_size;
	return add_integer(out, &how, packed);
}

/* Gives the rest of the format, or NULL at a conversion that the kernel does not know. */
static const char *add_conversion(struct td_buf *out, const char *format, struct packed *packed)
{
	struct td_conversion how = td_conversion_parse(&format, packed->abi.long_size);
	uint64_t count;
	if (how.width_is_argument && take_number(packed, 4, &count))
		td_conversion_set_width(&how, (int32_t)count);
	if (how.precision_is_argument && take_number(packed, 4, &count))
		td_conversion_set_precision(&how, (int32_t)count);
	if (!how.letter || !strchr("%scpdiuxXo", how.letter))
		return NULL;
	format++;
	bool found = true;
	if (how.letter == '%') {
		td_buf_putc(out, '%');
	} else if (how.letter == 's') {
		found = add_string(out, &how, packed);
	} else if (how.letter == 'c') {
		found = add_char(out, &how, packed);
	} else if (how.letter == 'p') {
		found = add_pointer(out, how, packed, *format);
		while (isalnum((unsigned char)*format))
			format++;
	} else {
		found = add_integer(out, &how, packed);
	}
	if (!found) {
		td_buf_putc(out, '?');
		packed->at = packed->bytes.size;
	}
	return format;
}

void td_bprint_format(struct td_buf *out, const char *format, struct td_bytes arguments, struct td_abi abi,
		      struct td_function_namer namer)
{
	struct packed packed = { .bytes = arguments, .abi = abi, .namer = namer };
	for (const char *percent; (percent = strchr(format, '%'));) {
		td_buf_add(out, format, percent - format);
		format = add_conversion(out, percent + 1, &packed);
		if (!format) {
			format = percent;
			break;
		}
	}
	td_buf_puts(out, format);
}
