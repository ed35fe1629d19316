#include "query/tokens.h"

#include <ctype.h>
#include <string.h>

static const char *skip_past(const char *at, const char *end_mark)
{
	const char *end = strstr(at, end_mark);
	return end ? end + strlen(end_mark) : at + strlen(at);
}

static const char *skip_blanks(const char *at)
{
	for (;;) {
		if (isspace((uint8_t)*at))
			at++;
		else if (strncmp(at, "--", 2) == 0)
			at = skip_past(at, "\n");
		else if (strncmp(at, "/*", 2) == 0)
			at = skip_past(at + 2, "*/");
		else
			return at;
	}
}

static bool is_in_word(char c)
{
	return !isascii(c) || isalnum(c) || c == '_';
}

static const char *token_end(const char *at)
{
	char quote[] = { *at == '[' ? ']' : *at, '\0' };
	if (strchr("'\"`[", *at)) {
		do
			at = skip_past(at + 1, quote);
		while (*at == *quote);
		return at;
	}
	if (!is_in_word(*at) && !(*at == '.' && isdigit((uint8_t)at[1])))
		return at + 1;
	bool number = *at == '.' || isdigit((uint8_t)*at);
	while (is_in_word(*at) || (number && *at == '.'))
		at++;
	return at;
}

bool td_token_next(const char **rest, struct td_token *token)
{
	const char *start = skip_blanks(*rest);
	*rest = *start ? token_end(start) : start;
	*token = (struct td_token){ start, *rest - start };
	return token->size;
}

struct td_token td_token_name(struct td_token token)
{
	bool quoted = token.size >= 2 && strchr("\"`[", *token.text);
	return quoted ? (struct td_token){ token.text + 1, token.size - 2 } : token;
}

static bool equals(struct td_token token, const char *word, size_t size)
{
	token = td_token_name(token);
	return token.size == size && strncasecmp(token.text, word, size) == 0;
}

bool td_token_is(struct td_token token, const char *word)
{
	return equals(token, word, strlen(word));
}

bool td_token_is_any(struct td_token token, const char *words)
{
	for (size_t size; *words; words += size + (words[size] == ' ')) {
		size = strcspn(words, " ");
		if (equals(token, words, size))
			return true;
	}
	return false;
}

bool td_sql_mentions(const char *sql, const char *word)
{
	for (struct td_token token; td_token_next(&sql, &token);)
		if (td_token_is(token, word))
			return true;
	return false;
}

size_t td_sql_first_length(const char *sql)
{
	const char *rest = sql;
	for (struct td_token token; td_token_next(&rest, &token) && *token.text != ';';)
		continue;
	return rest - sql;
}

struct td_token td_sql_first_word(const char *sql)
{
	struct td_token token;
	while (td_token_next(&sql, &token) && *token.text == ';')
		continue;
	return token;
}
