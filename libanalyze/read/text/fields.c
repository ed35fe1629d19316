/* Finding the values in a body, as "name=value" or by a pattern. */
#include "base/map.h"
#include "read/text/body.h"

enum {
	MOST_TRIES = 256, // at where the texts in a pattern end, so that no line takes long
};

const struct td_known_event *td_body_first_known(struct td_body *body, struct td_chars name)
{
	size_t size = td_chars_size(name);
	if (size > sizeof(body->recent[0].name))
		return td_known_event_named(name, NULL);
	struct td_recent_name *recent =
		&body->recent[td_hash_bytes(name.at, size) % td_countof(body->recent)];
	if (!td_chars_equal(name, (struct td_chars){ recent->name, recent->name + recent->size })) {
		memcpy(recent->name, name.at, recent->size = size);
		recent->known = td_known_event_named(name, NULL);
	}
	return recent->known;
}

void td_body_start(struct td_body *body, const char *name)
{
	body->name = td_chars_of(name);
	body->known = td_body_first_known(body, body->name);
	body->is_unexpected = body->is_unnamed = false;
	body->count = 0;
}

struct td_printed *td_body_find(const struct td_body *body, struct td_chars name)
{
	for (size_t i = 0; i < body->count; i++)
		if (td_chars_equal(body->values[i].name, name))
			return (struct td_printed *)&body->values[i];
	return NULL;
}

static enum td_style style_of(const struct td_body *body, struct td_chars name)
{
	const struct td_known_field *field = td_known_field_named(body->known, name);
	if (field)
		return field->style;
	return td_chars_take_last(&name, "comm") ? TD_AS_TEXT : TD_AS_UNKNOWN;
}

bool td_body_add_as(struct td_body *body, struct td_chars name, struct td_chars text, enum td_style style)
{
	if (body->count == TD_MAX_TEXT_FIELDS || td_body_find(body, name))
		return false;
	struct td_printed *value = &body->values[body->count];
	*value = (struct td_printed){ name, text, style, body->is_splitting && body->has_decimal_pairs };
	bool is_read = td_printed_read(value);
	body->count += is_read;
	return is_read;
}

bool td_body_add(struct td_body *body, struct td_chars name, struct td_chars text)
{
	return td_body_add_as(body, name, text, style_of(body, name));
}

void td_body_add_number(struct td_body *body, const char *name, int64_t number)
{
	struct td_chars chars = td_chars_of(name);
	body->values[body->count++] = (struct td_printed){
		chars, { chars.end, chars.end }, style_of(body, chars), .is_number = true, .number = number,
	};
}

/* The name before the sign at @equals, if it is a word of its own within @text; otherwise it is empty. */
static struct td_chars name_before(struct td_chars text, const char *equals)
{
	struct td_chars name = { equals, equals };
	while (name.at > text.at &&
	       (td_is_name_char(name.at[-1]) || (name.at < equals && td_is_among(name.at[-1], "-."))))
		name.at--;
	bool is_word = name.at == text.at || td_is_among(name.at[-1], " \t\n,[(");
	if (!is_word || td_is_digit(*name.at) || !td_is_name_char(*name.at) ||
	    td_chars_size(name) > TD_LONGEST_NAME)
		name.at = equals;
	return name;
}

/* The name that ends the value of @current, which @text starts with. It is empty if there is none. */
static struct td_chars next_name(const struct td_body *body, struct td_chars current, struct td_chars text)
{
	const struct td_known_field *field = td_known_field_named(body->known, current);
	bool only_known = field && td_is_free_text(field->style);
	const char *at = text.at;
	if (td_chars_start(text, "\""))
		at = memchr(at + 1, '"', td_chars_size(text) - 1) ?: at;
	for (; (at = memchr(at, '=', text.end - at)); at++) {
		struct td_chars name = name_before(text, at);
		bool is_whole_value = name.at == text.at && current.at != current.end;
		if (name.at != name.end && !is_whole_value && !td_chars_equal(name, current) &&
		    !td_body_find(body, name) && (!only_known || td_known_field_named(body->known, name)))
			return name;
	}
	return (struct td_chars){ text.end, text.end };
}

/* Without what separates it from the next, and without quotes. *@closer tracks a bracket around pairs. */
static struct td_chars bare_value(struct td_chars value, bool is_last, const char **closer)
{
	const char *opened = NULL;
	if (!is_last) {
		opened = td_chars_take_last(&value, "[") ? "]" : td_chars_take_last(&value, "(") ? ")" : NULL;
		while (td_chars_take_last(&value, " ") || td_chars_take_last(&value, "\t"))
			;
		td_chars_take_last(&value, ",");
	}
	if (*closer && td_chars_take_last(&value, *closer))
		*closer = NULL;
	*closer = opened ?: *closer;
	struct td_chars unquoted = value;
	return td_chars_take(&unquoted, "\"") && td_chars_take_last(&unquoted, "\"") ? unquoted : value;
}

static bool split(struct td_body *body, struct td_chars text)
{
	const char *closer = NULL;
	td_chars_skip_blanks(&text);
	for (struct td_chars name = { text.at, text.at };;) {
		struct td_chars next = next_name(body, name, text);
		bool is_last = next.at == next.end;
		struct td_chars value = bare_value((struct td_chars){ text.at, next.at }, is_last, &closer);
		if (name.at != name.end && !td_body_add(body, name, value))
			return false;
		if (name.at == name.end && value.at != value.end &&
		    !td_body_add_as(body, td_chars_of(TD_TEXT_FIELD), value, TD_AS_TEXT))
			return false;
		if (is_last)
			return true;
		name = next;
		text.at = next.end + 1;
	}
}

bool td_body_split(struct td_body *body, struct td_chars text)
{
	body->is_splitting = true;
	bool fits = split(body, text);
	body->is_splitting = false;
	return fits;
}

/* Take a value that has no blanks, up to the character @stop. */
static struct td_chars take_word(struct td_chars *text, char stop, enum td_style style)
{
	const char *start = text->at;
	if (style == TD_AS_POINTER)
		td_chars_skip_blanks(text); // "(null)" is padded
	const char *at = text->at;
	while (at < text->end && *at != stop && !td_is_among(*at, " \t\n"))
		at++;
	text->at = at;
	if (style == TD_AS_FUNCTION)
		td_take_symbol_details(text);
	return (struct td_chars){ start, text->at };
}

static bool match(struct td_body *body, const char *pattern, struct td_chars text, unsigned *tries);

/* A name or a path may hold anything, so it ends at the first place from which the rest of @pattern fits. */
// NOLINTNEXTLINE(misc-no-recursion): once for each text in a pattern
static bool match_text(struct td_body *body, struct td_chars name, const char *pattern, struct td_chars text,
		       unsigned *tries)
{
	if (!*pattern)
		return td_body_add(body, name, text);
	size_t count = body->count;
	for (const char *end = text.at;
	     (end = memchr(end, *pattern, text.end - end)) && ++*tries < MOST_TRIES; end++) {
		body->count = count;
		if (!td_body_add(body, name, (struct td_chars){ text.at, end }))
			return false;
		if (match(body, pattern, (struct td_chars){ end, text.end }, tries))
			return true;
	}
	return false;
}

/* @pattern is just past a question mark. */
// NOLINTNEXTLINE(misc-no-recursion): once for each optional part
static bool match_optional(struct td_body *body, const char *pattern, struct td_chars text, unsigned *tries)
{
	size_t count = body->count;
	if (match(body, pattern, text, tries))
		return true;
	body->count = count;
	return match(body, strchr(pattern, '!'), text, tries);
}

/* The character that ends a value, if no blank does. */
static char stop_of(const char *pattern)
{
	return pattern[strspn(pattern, "?!")];
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool match(struct td_body *body, const char *pattern, struct td_chars text, unsigned *tries)
{
	while (*pattern) {
		char next = *pattern++;
		if (next == '*')
			return text.at == text.end || (*text.at == ' ' && td_body_split(body, text));
		if (next == '?')
			return match_optional(body, pattern, text, tries);
		if (next == '~') {
			td_chars_skip_blanks(&text);
		} else if (next == '{') {
			struct td_chars name = { pattern, strchr(pattern, '}') };
			pattern = name.end + 1;
			enum td_style style = style_of(body, name);
			if (td_is_free_text(style))
				return match_text(body, name, pattern, text, tries);
			struct td_chars word = take_word(&text, stop_of(pattern), style);
			if (name.at != name.end && !td_body_add_as(body, name, word, style))
				return false;
		} else if (next != '!' && (text.at == text.end || *text.at++ != next)) {
			return false;
		}
	}
	return text.at == text.end;
}

bool td_body_match(struct td_body *body, const char *pattern, struct td_chars text)
{
	return match(body, pattern, text, &(unsigned){ 0 });
}
