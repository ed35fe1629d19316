#include "symbol/hex.h"

#include <td/symbol.h>

#include <errno.h>
#include <string.h>

const uint8_t td_hex_digits[256] = {
	['0'] = 1,  ['1'] = 2,	['2'] = 3,  ['3'] = 4,	['4'] = 5,  ['5'] = 6,	['6'] = 7,  ['7'] = 8,
	['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
	['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

/** SQLite prints a kernel address so. */
static bool parse_negative(const char *text, uint64_t *value)
{
	char *end;
	errno = 0;
	*value = (uint64_t)strtoll(text, &end, 10);
	return !errno && end > text && !*end;
}

bool td_hex_parse(const char *text, uint64_t *value)
{
	text += strspn(text, " \t\"'[<(");
	if (text[0] == '-')
		return parse_negative(text, value);
	if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X'))
		text += 2;
	if (!td_hex_digits[(uint8_t)*text])
		return false;
	*value = 0;
	for (; td_hex_digits[(uint8_t)*text]; text++) {
		if (*value >> 60)
			return false;
		*value = *value << 4 | (td_hex_digits[(uint8_t)*text] - 1U);
		if ((text[1] == '_' || text[1] == '`') && td_hex_digits[(uint8_t)text[2]])
			text++;
	}
	text += *text == 'h' || *text == 'H' ? 1 : strspn(text, "uUlL");
	return !text[strspn(text, " \t\r\n\"']>):,;")];
}

struct td_error *td_address_parse(const char *text, uint64_t *addr)
{
	if (!td_hex_parse(text, addr))
		return td_error_new(TD_E_INVALID, "\"%s\" is not a hex number of up to 64 bits", text);
	return NULL;
}
