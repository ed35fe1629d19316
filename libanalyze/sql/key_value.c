/* kv(text, key): the value of key=value in a message, as a number if it is one. */
#include "sql/call.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>

static const char blanks[] = " \t\r\n";

static bool is_in_key(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '-' || !isascii(c);
}

static bool starts_a_pair(const char *at)
{
	const char *end = at;
	while (is_in_key(*end))
		end++;
	return end > at && *end == '=';
}

static const char *closing_quote(const char *value)
{
	return *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
}

/* What follows the first "@key=" that is a whole word, and is in no quoted value. */
static const char *find_value(const char *text, const char *key)
{
	const char *start = text;
	for (const char *equals = text; (equals = strchr(equals, '=')); equals++) {
		size_t size = strlen(key);
		if ((size_t)(equals - start) >= size && strncmp(equals - size, key, size) == 0 &&
		    (equals - size == text || !is_in_key(*(equals - size - 1))))
			return equals + 1;
		start = equals = closing_quote(equals + 1) ?: equals;
	}
	return NULL;
}

/* A value ends at a blank, at a bracket that it did not open, or at the separator before the next pair. */
static size_t value_length(const char *value)
{
	const char *at = value;
	for (int depth = 0; *at && !strchr(blanks, *at); at++) {
		depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
		if (depth < 0 ||
		    (!depth && strchr(",;|", *at) && (strchr(blanks, at[1]) || starts_a_pair(at + 1))))
			break;
	}
	return at - value;
}

/* As in an event's table, a number of 2^63 or more is kept as the negative one with the same bits. */
static struct td_value number_or_text(const char *value, size_t size)
{
	const char *digits = value + (*value == '-' || *value == '+');
	if (!isdigit((unsigned char)*digits))
		return td_sized_text(value, size);
	bool is_hex = strncasecmp(digits, "0x", 2) == 0;
	char *end;
	errno = 0;
	int64_t integer = *value == '-' ? strtoll(value, &end, is_hex ? 16 : 10)
					: (int64_t)strtoull(value, &end, is_hex ? 16 : 10);
	if (end == value + size && !errno)
		return td_integer(integer);
	// Without a point, 12e4 is more likely a hexadecimal id.
	locale_t plain = is_hex || !memchr(value, '.', size) ? NULL : newlocale(LC_ALL_MASK, "C", NULL);
	if (!plain)
		return td_sized_text(value, size);
	double real = strtod_l(value, &end, plain);
	freelocale(plain);
	return end == value + size ? td_real(real) : td_sized_text(value, size);
}

static struct td_error *key_value(const struct td_sql_call *call)
{
	const char *text = td_sql_text_at(call, 0), *key = td_sql_text_at(call, 1);
	const char *value = text && key && *key ? find_value(text, key) : NULL;
	if (!value)
		return NULL;
	const char *quote = closing_quote(value);
	return td_sql_give(call->context, quote ? td_sized_text(value + 1, quote - value - 1)
						: number_or_text(value, value_length(value)));
}

const struct td_sql_function td_key_value_functions[] = { { "kv", 2, 2, key_value }, { 0 } };
