#include "format/c_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

size_t td_c_word_length(const char *at)
{
	size_t length = 0;
	while (isalnum((unsigned char)at[length]) || at[length] == '_')
		length++;
	return isdigit((unsigned char)*at) ? 0 : length;
}

/* The quote that closes the one at @at, or the end of the text. */
static const char *closing_quote(const char *at)
{
	char quote = *at++;
	for (; *at && *at != quote; at++)
		at += *at == '\\' && at[1];
	return at;
}

const char *td_c_argument_end(const char *at)
{
	for (int depth = 0; *at && (depth || !strchr(",)}", *at)); at += *at != '\0') {
		if (*at == '"' || *at == '\'')
			at = closing_quote(at);
		depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
	}
	return at;
}

/* *@at is just after the backslash, and is left at the escape's last character. */
static char unescape(const char **at)
{
	static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
	const char *letter = strchr(letters, **at);
	if (letter)
		return meanings[letter - letters];
	bool is_hex = **at == 'x';
	char digits[4] = { 0 }, *end;
	strncpy(digits, *at + is_hex, is_hex ? 2 : 3);
	long code = strtol(digits, &end, is_hex ? 16 : 8);
	if (end == digits || !isxdigit((unsigned char)*digits))
		return **at;
	*at += is_hex + (end - digits) - 1;
	return (char)code;
}

void td_c_unquote(const char **at, struct td_buf *out)
{
	const char *end = closing_quote(*at);
	for (++*at; *at < end; ++*at) {
		bool is_escape = **at == '\\' && *at + 1 < end;
		*at += is_escape;
		td_buf_putc(out, is_escape ? unescape(at) : **at);
	}
	*at = end + (*end != '\0');
}
