#include "read/text/body.h"

#include "format/task_state.h"

enum {
	SYSCALL_ARGUMENTS = 6,
};

static bool has_required_fields(const struct td_body *body)
{
	for (const struct td_known_field *field = body->known->fields; field->name; field++)
		if (!field->is_optional && !td_body_value(body, field->name))
			return false;
	return true;
}

/* "fd: 3, buf: 7ffc856aa8e0", all in hexadecimal. New kernels put a string after its address. */
static bool parse_arguments(struct td_body *body, struct td_chars text)
{
	do {
		struct td_chars name = td_chars_take_name(&text);
		if (name.at == name.end || !td_chars_take(&text, ": ") ||
		    !td_body_add_as(body, name, td_chars_take_until(&text, ", "), TD_AS_HEX))
			return false;
		if (td_chars_take(&text, " \""))
			td_chars_take_until(&text, "\"");
		td_chars_take_until(&text, ",");
	} while (td_chars_take(&text, ", "));
	return text.at == text.end;
}

/* "id=231 args=ARRAY[e7, 00, ...]". Nothing tells the byte order, and nearly every machine's is little. */
static bool parse_raw_arguments(struct td_body *body, struct td_chars text)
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

static bool parse_by_pattern(struct td_body *body, const struct td_known_event *known, struct td_chars text)
{
	body->known = known;
	for (const char *const *pattern = known->patterns; *pattern; pattern++) {
		body->count = 0;
		if (td_body_match(body, *pattern, text) && has_required_fields(body))
			return true;
	}
	body->count = 0;
	return false;
}

static bool parse_known(struct td_body *body, const struct td_known_event *known, struct td_chars text)
{
	if (parse_by_pattern(body, known, text))
		return true;
	bool is_call = td_chars_start(td_chars_of(known->name), "sys_enter");
	if (is_call && (known->patterns[0] ? parse_raw_arguments(body, text) : parse_arguments(body, text)) &&
	    has_required_fields(body))
		return true;
	body->count = 0;
	return td_body_split(body, text) && has_required_fields(body);
}

static void keep_whole(struct td_body *body, struct td_chars text)
{
	body->known = NULL;
	body->values[0] = (struct td_printed){ td_chars_of(TD_TEXT_FIELD), text, TD_AS_TEXT };
	body->count = 1;
}

static void parse_named(struct td_body *body, struct td_chars name, struct td_chars text)
{
	body->name = name;
	const struct td_known_event *known = NULL;
	while (!body->is_unexpected && (known = td_known_event_named(name, known))) {
		if (parse_known(body, known, text))
			return;
		body->is_unexpected = !strchr(known->name, '*');
	}
	body->known = NULL;
	body->count = 0;
	if (!td_body_split(body, text))
		keep_whole(body, text);
}

/* The kernel prints the events of one system call as "sys_read(fd: 3)" and "sys_read -> 0x1". */
static bool parse_system_call(struct td_body *body, struct td_chars name, struct td_chars rest)
{
	bool is_exit = td_chars_take(&rest, " -> ");
	if (!td_chars_take(&name, "sys_") ||
	    (!is_exit && !(td_chars_take(&rest, "(") && td_chars_take_last(&rest, ")"))))
		return false;
	snprintf(body->made_name, sizeof(body->made_name), "sys_%s_%.*s", is_exit ? "exit" : "enter",
		 (int)td_chars_size(name), name.at);
	parse_named(body, td_chars_of(body->made_name), rest);
	return true;
}

static void parse_nameless(struct td_body *body, struct td_chars text)
{
	for (const struct td_known_event *known = td_known_events; known->name; known++) {
		body->name = td_chars_of(known->name);
		if (known->is_nameless && parse_by_pattern(body, known, text))
			return;
	}
	body->name = td_chars_of("unnamed");
	keep_whole(body, text);
}

static void parse_comment(struct td_body *body, struct td_chars text)
{
	parse_nameless(body, text);
	if (body->known && body->values[0].style == TD_AS_FRAMES)
		return;
	td_body_start(body, "print");
	td_body_add(body, td_chars_of("buf"), text);
}

static void modernise_state(struct td_body *body)
{
	struct td_printed *state = td_body_value(body, "prev_state");
	state->number = td_state_modernise(state->number, td_body_value(body, "prev_comm")->text);
}

void td_body_parse(struct td_body *body, struct td_chars text, bool is_comment)
{
	body->is_unexpected = false;
	struct td_chars rest = text, name = td_chars_take_name(&rest);
	bool has_name = name.at != name.end && td_chars_size(name) <= TD_LONGEST_NAME;
	bool is_labelled = has_name && (td_chars_are(rest, ":") || td_chars_start(rest, ": "));
	// Without symbols, the kernel prints the address of the function that wrote a marker, or 0.
	if (is_labelled && (td_chars_are(name, "tracing_mark_write") || td_chars_are(name, "0") ||
			    td_chars_start(name, "0x"))) {
		parse_named(body, td_chars_of("print"), text);
	} else if (is_labelled && !td_is_digit(*name.at)) {
		rest.at++;
		td_chars_skip_blanks(&rest);
		parse_named(body, name, rest);
	} else if (!has_name || !parse_system_call(body, name, rest)) {
		(is_comment ? parse_comment : parse_nameless)(body, text);
	}
	if (body->known && td_chars_are(body->name, "sched_switch"))
		modernise_state(body);
}

/* "B|549|draw" or "E": one line, whatever follows it. */
static bool is_atrace_marker(struct td_chars text)
{
	return td_chars_are(text, "E") ||
	       (td_chars_size(text) > 2 && text.at[1] == '|' && td_is_digit(text.at[2]));
}

bool td_body_continues(const struct td_body *body, struct td_chars line)
{
	if (!body->count)
		return false;
	const struct td_printed *last = &body->values[body->count - 1];
	if (last->style == TD_AS_FRAMES)
		return td_chars_start(td_chars_trim(line), "=>");
	if (body->known && (td_chars_are(last->name, "buf") || td_chars_are(last->name, "message")))
		return !is_atrace_marker(last->text);
	// A thread's name may hold a newline.
	struct td_chars name = last->name;
	size_t size = td_chars_size(last->text) + 1 + td_chars_size(td_chars_take_until(&line, " "));
	if (td_chars_take_last(&name, "comm"))
		return size <= TD_COMM_LENGTH && td_chars_find(line, "=");
	return body->is_unexpected && td_chars_are(last->name, TD_TEXT_FIELD);
}
