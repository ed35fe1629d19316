#include "render/escape.h"

#include "base/scope.h"
#include "render/characters.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>
#include <td/table.h>

/* How a format writes characters. Letters and digits always stay. */
struct rules {
	char instead[0x80][8]; // of an ASCII character; empty to leave it to the rule below
	enum {
		UNSAFE_AS_HEX,
		UNSAFE_AS_JSON,
		UNSAFE_AS_IS,
	} unsafe;
};

static const struct rules terminal, lines = { { ['\n'] = "\n" } };

static const struct rules json_string_rules = {
	{ ['\n'] = "\\n", ['\t'] = "\\t", ['"'] = "\\\"", ['\\'] = "\\\\", ['<'] = "\\u003c" },
	UNSAFE_AS_JSON,
};

/* In valid JSON, C0 characters stand only between tokens, and other unsafe ones only in strings. */
static const struct rules json_value_rules = { { [0 ... 0x1f] = " ", ['<'] = "\\u003c" }, UNSAFE_AS_JSON };

static const struct rules html = {
	{ ['&'] = "&amp;",
	  ['<'] = "&lt;",
	  ['>'] = "&gt;",
	  ['"'] = "&quot;",
	  ['\''] = "&#39;",
	  ['\n'] = "\n" },
};

/* Entities, because some renderers take a tag even after a backslash. */
static const struct rules markdown = {
	{ ['&'] = "&amp;",
	  ['<'] = "&lt;",
	  ['>'] = "&gt;",
	  ['\\'] = "\\\\",
	  ['`'] = "\\`",
	  ['*'] = "\\*",
	  ['_'] = "\\_",
	  ['['] = "\\[",
	  [']'] = "\\]",
	  ['|'] = "\\|",
	  ['~'] = "\\~",
	  ['$'] = "\\$",
	  ['#'] = "\\#" },
};

static const struct rules single_quotes = { { ['\''] = "'\\''" } };
/* A shell without $'...' would end the word at \', and run the rest. */
static const struct rules dollar_quotes = { { ['\''] = "\\x27", ['\\'] = "\\x5c" } };

static const struct rules csv = { { ['"'] = "\"\"", ['\n'] = "\n", ['\t'] = "\t" } };
static const struct rules raw_csv = { { ['"'] = "\"\"" }, UNSAFE_AS_IS };
static const struct rules raw_tsv = { { ['\t'] = "\\x09", ['\r'] = "\\x0d", ['\n'] = "\\x0a" },
				      UNSAFE_AS_IS };

static bool is_unsafe(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
	       code == 0xfffe || code == 0xffff || code == TD_NOT_A_CHARACTER;
}

static bool is_one_of(uint32_t code, const char *set)
{
	return code && code < 0x80 && strchr(set, (int)code);
}

static void put_character(struct td_buf *out, struct td_character c, const struct rules *rules)
{
	if (c.code < 0x80 && *rules->instead[c.code])
		td_buf_puts(out, rules->instead[c.code]);
	else if (rules->unsafe == UNSAFE_AS_IS || !is_unsafe(c.code))
		td_buf_add(out, c.bytes, c.size);
	else if (rules->unsafe == UNSAFE_AS_JSON && c.code != TD_NOT_A_CHARACTER)
		td_buf_printf(out, "\\u%04x", c.code);
	else
		for (size_t i = 0; i < c.size; i++)
			td_buf_printf(out, "%s\\x%02x", rules->unsafe == UNSAFE_AS_JSON ? "\\" : "",
				      (uint8_t)c.bytes[i]);
}

static void escape(struct td_buf *out, const char *text, size_t size, const struct rules *rules)
{
	for (size_t at = 0; at < size;) {
		// Most text is little else than letters and digits.
		size_t start = at;
		while (at < size && isascii(text[at]) && isalnum(text[at]))
			at++;
		td_buf_add(out, text + start, at - start);
		if (at == size)
			break;
		struct td_character c = td_character_at(text + at, size - at);
		put_character(out, c, rules);
		at += c.size;
	}
}

void td_escape_terminal(struct td_buf *out, const char *text, size_t size)
{
	escape(out, text, size, &terminal);
}

void td_escape_lines(struct td_buf *out, const char *text, size_t size)
{
	escape(out, text, size, &lines);
}

void td_print_safely(const char *text, FILE *out)
{
	td_scoped(buf) struct td_buf safe = { 0 };
	td_escape_lines(&safe, text, strlen(text));
	fputs(safe.failed ? "(out of memory)" : td_buf_text(&safe), out);
}

void td_escape_json(struct td_buf *out, const char *text, size_t size)
{
	td_buf_putc(out, '"');
	escape(out, text, size, &json_string_rules);
	td_buf_putc(out, '"');
}

void td_escape_json_value(struct td_buf *out, const char *text, size_t size)
{
	json_t *parsed =
		json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
	if (parsed)
		escape(out, text, size, &json_value_rules);
	else
		td_escape_json(out, text, size);
	json_decref(parsed);
}

void td_escape_html(struct td_buf *out, const char *text, size_t size)
{
	escape(out, text, size, &html);
}

static bool is_inside_word(const char *text, size_t size, size_t at)
{
	return at > 0 && at + 1 < size && isalnum((uint8_t)text[at - 1]) && isalnum((uint8_t)text[at + 1]);
}

static void escape_markdown_words(struct td_buf *out, const char *text, size_t size)
{
	// The underscore of sched_switch is not emphasis, and reads better bare.
	size_t start = 0;
	for (size_t at = 0; at < size; at++) {
		if (text[at] != '_' || !is_inside_word(text, size, at))
			continue;
		escape(out, text + start, at - start, &markdown);
		td_buf_putc(out, '_');
		start = at + 1;
	}
	escape(out, text + start, size - start, &markdown);
}

static size_t address_length(const char *text, size_t size)
{
	size_t length = 0;
	while (length < size &&
	       (isalnum((uint8_t)text[length]) || is_one_of((uint8_t)text[length], "._-+@:/")))
		length++;
	return length;
}

static bool would_be_linked(const char *word, size_t size)
{
	for (size_t at = 0; at + 1 < size; at++)
		if (word[at] == '@' || (size - at > 3 && (strncasecmp(word + at, "www.", 4) == 0 ||
							  strncmp(word + at, "://", 3) == 0)))
			return true;
	return false;
}

/* Forges find addresses and mentions after undoing escapes. Only code is left alone. */
void td_escape_markdown(struct td_buf *out, const char *text, size_t size)
{
	size_t start = 0;
	for (size_t at = 0, length; at < size; at += length ?: 1) {
		length = address_length(text + at, size - at);
		if (!would_be_linked(text + at, length))
			continue;
		escape_markdown_words(out, text + start, at - start);
		td_buf_printf(out, "`%.*s`", (int)length, text + at);
		start = at + length;
	}
	escape_markdown_words(out, text + start, size - start);
}

void td_escape_shell(struct td_buf *out, const char *text, size_t size)
{
	bool bare = size > 0, unsafe = false;
	for (size_t at = 0; at < size;) {
		struct td_character c = td_character_at(text + at, size - at);
		bare &= (c.code < 0x80 && isalnum((int)c.code)) || is_one_of(c.code, "_-+./:,@%") ||
			(c.code == '=' && at > 0);
		unsafe |= is_unsafe(c.code);
		at += c.size;
	}
	if (bare) {
		td_buf_add(out, text, size);
		return;
	}
	td_buf_puts(out, unsafe ? "$'" : "'");
	escape(out, text, size, unsafe ? &dollar_quotes : &single_quotes);
	td_buf_putc(out, '\'');
}

static bool is_formula(const char *text, size_t size)
{
	size_t at = 0;
	while (at < size && text[at] == ' ')
		at++;
	return at < size && is_one_of((uint8_t)text[at], "=+-@\t\r\n");
}

void td_escape_csv(struct td_buf *out, const char *text, size_t size, enum td_field_guard guard)
{
	// Empty text is quoted so that it differs from NULL. Some spreadsheets split at ; and tabs too.
	bool quoted = !size || text[0] == ' ' || text[size - 1] == ' ';
	for (size_t at = 0; at < size && !quoted; at++)
		quoted = is_one_of((uint8_t)text[at], ",;\"\t\r\n");
	if (quoted)
		td_buf_putc(out, '"');
	if (guard == TD_GUARD_ALL && is_formula(text, size))
		td_buf_putc(out, '\'');
	escape(out, text, size, guard == TD_GUARD_NONE ? &raw_csv : &csv);
	if (quoted)
		td_buf_putc(out, '"');
}

void td_escape_tsv(struct td_buf *out, const char *text, size_t size, enum td_field_guard guard)
{
	// A spreadsheet would take a leading quote off, and run what it held.
	if (guard == TD_GUARD_ALL && size && (text[0] == '"' || is_formula(text, size)))
		td_buf_putc(out, '\'');
	escape(out, text, size, guard == TD_GUARD_NONE ? &raw_tsv : &terminal);
}

void td_put_escaped(struct td_buf *out, td_escaper *escaper, const char *before, const char *text,
		    const char *after)
{
	if (!text)
		return;
	td_buf_puts(out, before);
	escaper(out, text, strlen(text));
	td_buf_puts(out, after);
}
