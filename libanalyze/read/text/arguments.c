/* The arguments of a system call. */
#include "format/event.h"
#include "read/text/body.h"

enum {
	SYSCALL_ARGUMENTS = 6,
};

/* Take a string in quotes. They are not escaped within it, so it ends where the next argument begins. */
static struct td_chars take_string(struct td_chars *text)
{
	for (struct td_chars string = { text->at, text->at }; string.end < text->end; string.end++) {
		struct td_chars rest = { string.end, text->end };
		if (!td_chars_take(&rest, "\""))
			continue;
		td_chars_take(&rest, "..."); // it was longer
		if (rest.at == rest.end ||
		    td_chars_take_shape(&(struct td_chars){ rest.at, rest.end }, ", %a")) {
			*text = rest;
			return string;
		}
	}
	return td_chars_take_until(text, "");
}

/* Its field has the name that the binary record has for it. */
static void add_string(struct td_body *body, struct td_chars name, struct td_chars string, unsigned index)
{
	char *made = body->made_fields[index];
	snprintf(made, sizeof(body->made_fields[0]), "__%.*s_val", (int)td_chars_size(name), name.at);
	td_body_add_as(body, td_chars_of(made), string, TD_AS_TEXT);
}

static bool add_number(struct td_body *body, struct td_chars name, struct td_chars text, enum td_style style)
{
	if (!td_body_add_as(body, name, text, style))
		return false;
	struct td_printed *value = &body->values[body->count - 1];
	if (style == TD_AS_UNKNOWN && td_chars_take_shape(&text, "09") &&
	    text.at == text.end) { // a file's mode
		value->number = 0;
		for (const char *digit = value->text.at; digit < text.end; digit++)
			value->number = (int64_t)((uint64_t)value->number * 8 + (*digit - '0'));
		value->is_number = true;
	}
	return true;
}

static bool parse_in_style(struct td_body *body, struct td_chars text, enum td_style style)
{
	body->count = 0;
	unsigned strings = 0;
	do {
		// With options/verbose, a type precedes the name.
		struct td_chars declaration = td_chars_take_until(&text, ":=");
		struct td_chars name = td_chars_take_last_word(&declaration);
		if (name.at == name.end || td_chars_size(name) > TD_LONGEST_NAME ||
		    !td_is_name_char(*name.at) || !td_chars_take(&text, ": ") ||
		    !add_number(body, name, td_chars_take_until(&text, ", "), style))
			return false;
		if (td_chars_take(&text, " (")) // its bytes, as in "(6b:3d, ...)"
			td_chars_take_until(&text, ")");
		td_chars_take_until(&text, ",\"");
		if (td_chars_take(&text, "\"") && strings < TD_MOST_STRINGS)
			add_string(body, name, take_string(&text), strings++);
	} while (td_chars_take(&text, ", "));
	return text.at == text.end;
}

/* They are in hexadecimal, with or without 0x. Only a kernel that prints names for flags has decimal ones. */
bool td_body_parse_arguments(struct td_body *body, struct td_chars text)
{
	return parse_in_style(body, text, TD_AS_HEX) || parse_in_style(body, text, TD_AS_UNKNOWN);
}

/* "id=231 args=ARRAY[e7, 00, ...]". Nothing tells the byte order, and nearly every machine's is little. */
bool td_body_parse_raw_arguments(struct td_body *body, struct td_chars text)
{
	const char *array = td_chars_find(text, " args=ARRAY[");
	if (!array || !td_body_split(body, (struct td_chars){ text.at, array }) || body->count != 1)
		return false;
	text.at = array + strlen(" args=");
	uint8_t bytes[SYSCALL_ARGUMENTS * sizeof(uint64_t)];
	size_t size = 0;
	while (size < sizeof(bytes) && td_take_array_byte(&text, &bytes[size]))
		size++;
	if (!td_chars_are(text, "]") || (size != sizeof(bytes) && size != sizeof(bytes) / 2))
		return false;
	size_t width = size / SYSCALL_ARGUMENTS;
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		td_body_add_number(body, body->known->fields[1 + i].name,
				   (int64_t)td_load(bytes + i * width, width, false));
	return true;
}
