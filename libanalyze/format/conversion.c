#include "format/conversion.h"

#include "base/scope.h"

#include <ctype.h>

enum {
	MAX_WIDTH = 1024,
	MAX_PRECISION = 1 << 16, // no record is longer
};

static int parse_count(const char **format, bool *is_argument)
{
	*is_argument = **format == '*';
	*format += *is_argument;
	int count = 0;
	for (; !*is_argument && isdigit((unsigned char)**format); ++*format)
		count = td_min(count * 10 + (**format - '0'), MAX_PRECISION);
	return count;
}

static unsigned parse_size(const char **format, unsigned long_size)
{
	const struct {
		const char *letters;
		unsigned size;
	} sizes[] = {
		{ "hh", 1 },	    { "h", 2 },		{ "ll", 8 },	    { "L", 8 },
		{ "l", long_size }, { "z", long_size }, { "Z", long_size }, { "t", long_size },
	};
	for (size_t i = 0; i < td_countof(sizes); i++) {
		size_t length = strlen(sizes[i].letters);
		if (strncmp(*format, sizes[i].letters, length) == 0) {
			*format += length;
			return sizes[i].size;
		}
	}
	return 4;
}

struct td_conversion td_conversion_parse(const char **format, unsigned long_size)
{
	size_t flags = strspn(*format, "-+ #0");
	struct td_conversion how = {
		.left = memchr(*format, '-', flags),
		.plus = memchr(*format, '+', flags),
		.space = memchr(*format, ' ', flags),
		.alternate = memchr(*format, '#', flags),
		.zero = memchr(*format, '0', flags),
		.precision = -1,
	};
	*format += flags;
	td_conversion_set_width(&how, parse_count(format, &how.width_is_argument));
	if (**format == '.') {
		++*format;
		td_conversion_set_precision(&how, parse_count(format, &how.precision_is_argument));
	}
	how.size = parse_size(format, long_size);
	how.letter = **format;
	return how;
}

void td_conversion_set_width(struct td_conversion *how, int32_t width)
{
	how->left |= width < 0;
	how->width = (int)td_min(llabs(width), MAX_WIDTH);
}

void td_conversion_set_precision(struct td_conversion *how, int32_t precision)
{
	how->precision = td_max(td_min(precision, MAX_PRECISION), 0);
}

static void insert(struct td_buf *out, size_t at, char filler, size_t count)
{
	if (!count || !td_buf_reserve(out, count))
		return;
	memmove(out->data + at + count, out->data + at, out->size - at);
	memset(out->data + at, filler, count);
	out->size += count;
	out->data[out->size] = '\0';
}

void td_conversion_pad(const struct td_conversion *how, struct td_buf *out, size_t start)
{
	size_t used = out->size - start;
	if (used < (size_t)how->width)
		insert(out, how->left ? out->size : start, ' ', how->width - used);
}

static const char *prefix_of(const struct td_conversion *how, bool is_signed, int64_t value)
{
	if (is_signed)
		return value < 0 ? "-" : how->plus ? "+" : how->space ? " " : "";
	if (!how->alternate || how->letter == 'u')
		return "";
	return how->letter == 'x' ? "0x" : how->letter == 'X' ? "0X" : value ? "0" : "";
}

void td_conversion_put_integer(const struct td_conversion *how, uint64_t number, struct td_buf *out)
{
	bool is_signed = how->letter == 'd' || how->letter == 'i';
	unsigned unused = 64 - 8 * how->size;
	int64_t value = (int64_t)(number << unused) >> unused;
	uint64_t rest = is_signed && value < 0 ? -(uint64_t)value : number << unused >> unused;

	const char *alphabet = how->letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	unsigned bits = how->letter == 'o' ? 3 : tolower(how->letter) == 'x' ? 4 : 0;
	char digits[24], *const end = digits + sizeof(digits), *first = end;
	do {
		*--first = alphabet[bits ? rest & ((1U << bits) - 1) : rest % 10];
		rest = bits ? rest >> bits : rest / 10;
	} while (rest);

	size_t start = out->size;
	const char *prefix = prefix_of(how, is_signed, value);
	int least = td_min(how->precision, MAX_WIDTH);
	if (how->zero && !how->left)
		least = td_max(least, how->width - (int)strlen(prefix));
	if (*prefix)
		td_buf_puts(out, prefix);
	insert(out, out->size, '0', td_max(least - (end - first), 0));
	td_buf_add(out, first, end - first);
	td_conversion_pad(how, out, start);
}
