#include "render/escape.h"

#include "base/scope.h"
#include "render/characters.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>
#include <td/table.h>

/* Writes one character in a format's own way, or returns false to leave it to the common rule. */
typedef bool special_case(struct td_buf *out, struct td_character c);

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

static bool put_hex(struct td_buf *out, struct td_character c)
{
	for (size_t i = 0; i < c.size; i++)
		td_buf_printf(out, "\\x%02x", (uint8_t)c.bytes[i]);
	return true;
}

static bool put_itself(struct td_buf *out, struct td_character c)
{
	td_buf_add(out, c.bytes, c.size);
	return true;
}

static bool put_after(struct td_buf *out, const char *prefix, struct td_character c)
{
	td_buf_puts(out, prefix);
	return put_itself(out, c);
}

static bool put_instead(struct td_buf *out, const char *text)
{
	td_buf_puts(out, text);
	return true;
}

static void escape(struct td_buf *out, const char *text, size_t size, special_case *special)
{
	for (size_t at = 0; at < size;) {
		// No format minds letters or digits, and most text is little else.
		size_t start = at;
		while (at < size && isascii(text[at]) && isalnum(text[at]))
			at++;
		td_buf_add(out, text + start, at - start);
		if (at == size)
			break;
		struct td_character c = td_character_at(text + at, size - at);
		if (!special || !special(out, c))
			(is_unsafe(c.code) ? put_hex : put_itself)(out, c);
		at += c.size;
	}
}

void td_escape_terminal(struct td_buf *out, const char *text, size_t size)
{
	escape(out, text, size, NULL);
}

static bool keep_newline(struct td_buf *out, struct td_character c)
{
	return c.code == '\n' && put_itself(out, c);
}

void td_escape_lines(struct td_buf *out, const char *text, size_t size)
{
	escape(out, text, size, keep_newline);
}

void td_print_safely(const char *text, FILE *out)
{
	td_scoped(buf) struct td_buf safe = { 0 };
	td_escape_lines(&safe, text, strlen(text));
	fputs(safe.failed ? "(out of memory)" : td_buf_text(&safe), out);
}

static bool put_json_code(struct td_buf *out, struct td_character c)
{
	if (!is_unsafe(c.code) && c.code != '<')
		return false;
	td_buf_printf(out, "\\u%04x", c.code);
	return true;
}

static bool in_json_string(struct td_buf *out, struct td_character c)
{
	if (c.code == TD_NOT_A_CHARACTER)
		return put_instead(out, "\\") && put_hex(out, c);
	if (is_one_of(c.code, "\n\t"))
		return put_instead(out, c.code == '\n' ? "\\n" : "\\t");
	return is_one_of(c.code, "\"\\") ? put_after(out, "\\", c) : put_json_code(out, c);
}

void td_escape_json(struct td_buf *out, const char *text, size_t size)
{
	td_buf_putc(out, '"');
	escape(out, text, size, in_json_string);
	td_buf_putc(out, '"');
}

/* In valid JSON, C0 characters stand only between tokens, and other unsafe ones only in strings. */
static bool in_json_value(struct td_buf *out, struct td_character c)
{
	return c.code < ' ' ? put_instead(out, " ") : put_json_code(out, c);
}

void td_escape_json_value(struct td_buf *out, const char *text, size_t size)
{
	json_t *parsed =
		json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
	if (parsed)
		escape(out, text, size, in_json_value);
	else
		td_escape_json(out, text, size);
	json_decref(parsed);
}

static bool in_html(struct td_buf *out, struct td_character c)
{
	switch (c.code) {
	case '&':
		return put_instead(out, "&amp;");
	case '<':
		return put_instead(out, "&lt;");
	case '>':
		return put_instead(out, "&gt;");
	case '"':
		return put_instead(out, "&quot;");
	case '\'':
		return put_instead(out, "&#39;");
	default:
		return keep_newline(out, c);
	}
}

void td_escape_html(struct td_buf *out, const char *text, size_t size)
{
	escape(out, text, size, in_html);
}

static bool in_markdown(struct td_buf *out, struct td_character c)
{
	// Entities, because some renderers take a tag even after a backslash.
	if (is_one_of(c.code, "&<>"))
		return in_html(out, c);
	return is_one_of(c.code, "\\`*_[]|~$#") && put_after(out, "\\", c);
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
		escape(out, text + start, at - start, in_markdown);
		td_buf_putc(out, '_');
		start = at + 1;
	}
	escape(out, text + start, size - start, in_markdown);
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

static bool in_single_quotes(struct td_buf *out, struct td_character c)
{
	return c.code == '\'' && put_instead(out, "'\\''");
}

static bool in_dollar_quotes(struct td_buf *out, struct td_character c)
{
	// A shell without $'...' would end the word at \', and run the rest.
	return is_one_of(c.code, "'\\") && put_hex(out, c);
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
	escape(out, text, size, unsafe ? in_dollar_quotes : in_single_quotes);
	td_buf_putc(out, '\'');
}

static bool is_formula(const char *text, size_t size)
{
	size_t at = 0;
	while (at < size && text[at] == ' ')
		at++;
	return at < size && is_one_of((uint8_t)text[at], "=+-@\t\r\n");
}

static bool in_csv(struct td_buf *out, struct td_character c)
{
	if (c.code == '"')
		return put_after(out, "\"", c);
	return is_one_of(c.code, "\n\t") && put_itself(out, c);
}

static bool in_raw_csv(struct td_buf *out, struct td_character c)
{
	return in_csv(out, c) || put_itself(out, c);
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
	escape(out, text, size, guard == TD_GUARD_NONE ? in_raw_csv : in_csv);
	if (quoted)
		td_buf_putc(out, '"');
}

static bool in_raw_tsv(struct td_buf *out, struct td_character c)
{
	return !is_one_of(c.code, "\t\r\n") && put_itself(out, c);
}

void td_escape_tsv(struct td_buf *out, const char *text, size_t size, enum td_field_guard guard)
{
	// A spreadsheet would take a leading quote off, and run what it held.
	if (guard == TD_GUARD_ALL && size && (text[0] == '"' || is_formula(text, size)))
		td_buf_putc(out, '\'');
	escape(out, text, size, guard == TD_GUARD_NONE ? in_raw_tsv : NULL);
}
