#include "read/text/chars.h"

struct td_chars td_chars_trim(struct td_chars chars)
{
	td_chars_skip_blanks(&chars);
	while (chars.end > chars.at && td_is_blank(chars.end[-1]))
		chars.end--;
	return chars;
}

struct td_chars td_chars_take_name(struct td_chars *chars)
{
	const char *start = chars->at;
	while (chars->at < chars->end && td_is_name_char(*chars->at))
		chars->at++;
	return (struct td_chars){ start, chars->at };
}

static unsigned digit_value(char c)
{
	if (td_is_digit(c))
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10U : UINT8_MAX;
}

static inline bool take_digits(struct td_chars *chars, unsigned base, uint64_t *number)
{
	const char *at = chars->at;
	uint64_t sum = 0;
	for (; at < chars->end && digit_value(*at) < base; at++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit_value(*at), &sum))
			return false;
	if (at == chars->at)
		return false;
	chars->at = at;
	*number = sum;
	return true;
}

bool td_chars_take_decimal(struct td_chars *chars, uint64_t *number)
{
	return take_digits(chars, 10, number);
}

bool td_chars_take_hex(struct td_chars *chars, uint64_t *number)
{
	return take_digits(chars, 16, number);
}

bool td_chars_take_index(struct td_chars *chars, uint32_t limit, uint32_t *number)
{
	struct td_chars rest = *chars;
	uint64_t wide;
	td_chars_skip_blanks(&rest);
	if (!td_chars_take_decimal(&rest, &wide) || wide >= limit)
		return false;
	*chars = rest;
	*number = wide;
	return true;
}

struct td_chars td_chars_take_last_word(struct td_chars *chars)
{
	struct td_chars word = { chars->end, chars->end };
	while (word.at > chars->at && !td_is_blank(word.at[-1]))
		word.at--;
	for (chars->end = word.at; chars->end > chars->at && td_is_blank(chars->end[-1]);)
		chars->end--;
	return word;
}

static bool is_of_class(char c, char class)
{
	switch (class) {
	case '9':
	case 'd':
		return td_is_digit(c);
	case 'x':
		return digit_value(c) < 16;
	case 'a':
		return td_is_name_char(c) && !td_is_digit(c);
	default:
		return td_is_blank(c) == (class == '~');
	}
}

bool td_chars_take_shape(struct td_chars *chars, const char *shape)
{
	const char *at = chars->at;
	for (; *shape; shape++) {
		const char *start = at;
		bool is_class = *shape == '%' || *shape == '9' || *shape == '~';
		shape += *shape == '%';
		if (is_class)
			while (at < chars->end && is_of_class(*at, *shape) && (*shape != 'd' || at == start))
				at++;
		else
			at += at < chars->end && *at == *shape;
		if (at == start && *shape != '~')
			return false;
	}
	chars->at = at;
	return true;
}
