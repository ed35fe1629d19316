#include "read/text/body.h"

#include "format/task_state.h"

enum {
	MOST_USER_BYTES = 192, // the kernel saves up to 165 of a write(), and trace-cmd prints on to a NUL
};

static bool has_required_fields(const struct td_body *body)
{
	for (const struct td_known_field *field = body->known->fields; field->name; field++)
		if (!field->is_optional &&
		    !td_body_find(body, (struct td_chars){ field->name, field->name + field->size }))
			return false;
	return true;
}

static bool parse_by_pattern(struct td_body *body, const struct td_known_event *known, struct td_chars text)
{
	body->known = known;
	for (const char *const *pattern = known->patterns; *pattern; pattern++) {
		body->count = 0;
		if (td_body_match(body, *pattern, text) &&
		    (!strchr(*pattern, '*') || has_required_fields(body)))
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
	if (is_call &&
	    (known->patterns[0] ? td_body_parse_raw_arguments : td_body_parse_arguments)(body, text))
		return has_required_fields(body);
	if (!strcmp(known->name, "blktrace") && td_body_parse_blk(body, text))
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

/* "(fn+0x0/0x30)" or "(0x401000 <- 0x401100)". Its user may have given it the name of any event. */
static bool is_probe(struct td_chars text)
{
	if (!td_chars_take(&text, "("))
		return td_chars_start(text, "__probe_");
	struct td_chars place = td_chars_take_until(&text, ")");
	return td_chars_find(place, "0x") || td_chars_start(place, "ffff");
}

static void parse_named(struct td_body *body, struct td_chars name, struct td_chars text)
{
	body->name = name;
	for (const struct td_known_event *known = td_body_first_known(body, name);
	     known && !body->is_unexpected; known = td_known_event_named(name, known)) {
		if (parse_known(body, known, text))
			return;
		body->is_unexpected = !strchr(known->name, '*');
	}
	// trace-cmd report -R prints a stack as bytes, whose order it does not tell.
	body->is_unexpected =
		body->is_unexpected && !is_probe(text) && !td_chars_find(text, " caller=ARRAY[");
	body->known = NULL;
	body->count = 0;
	if (!td_body_split(body, text))
		keep_whole(body, text);
}

/* The kernel prints the events of one system call as "sys_read(fd: 3)" and "sys_read -> 0x1". */
static bool parse_system_call(struct td_body *body, struct td_chars rest)
{
	struct td_chars name = td_chars_take_name(&rest);
	bool is_exit = td_chars_take(&rest, " -> ");
	if (!td_chars_take(&name, "sys_") || td_chars_size(name) > TD_LONGEST_NAME ||
	    (!is_exit && !(td_chars_take(&rest, "(") && td_chars_take_last(&rest, ")"))))
		return false;
	snprintf(body->made_name, sizeof(body->made_name), "sys_%s_%.*s", is_exit ? "exit" : "enter",
		 (int)td_chars_size(name), name.at);
	parse_named(body, td_chars_of(body->made_name), rest);
	return true;
}

static void parse_nameless(struct td_body *body, struct td_chars text)
{
	for (const struct td_known_event *known = td_known_events; known->is_nameless; known++) {
		if (parse_by_pattern(body, known, text)) {
			body->name = td_chars_of(known->name);
			return;
		}
	}
	if (td_body_parse_blk(body, text))
		return;
	body->name = td_chars_of("unnamed");
	body->is_unnamed = true;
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

/*
 * Take what stands before a colon: an event's name, or for trace_printk() and markers the function that wrote
 * it, as in "fn.part.0+0x8c/0x190 [module]: ".
 */
static bool take_label(struct td_chars *text, struct td_chars *name)
{
	struct td_chars rest = *text;
	do
		td_chars_take_name(&rest);
	while (td_chars_take(&rest, "."));
	*name = (struct td_chars){ text->at, rest.at };
	if (!td_chars_start(rest, ":")) {
		if (!memchr(rest.at, ':', td_chars_size(rest)))
			return false;
		td_chars_take_shape(&rest, "+0x%x/0x%x");
		td_take_symbol_details(&rest);
	}
	if (name->at == name->end || td_chars_size(*name) > TD_LONGEST_NAME || !td_chars_take(&rest, ":") ||
	    (!td_chars_skip_blanks(&rest) && rest.at < rest.end))
		return false;
	*text = rest;
	return true;
}

/* Without symbols, the kernel prints the address of the function that wrote a marker, or 0. */
static bool wrote_marker(struct td_chars name)
{
	struct td_chars function =
		td_chars_take_until(&(struct td_chars){ name.at + (*name.at == '.'), name.end }, ".");
	return td_chars_are(function, "tracing_mark_write") || td_chars_are(name, "0") ||
	       td_chars_start(name, "0x");
}

static bool is_number(struct td_chars text)
{
	return (td_chars_take_shape(&text, "9.9") || td_chars_take_shape(&text, "9")) && text.at == text.end;
}

void td_body_parse(struct td_body *body, struct td_chars text, bool is_comment)
{
	body->is_unexpected = body->is_unnamed = false;
	td_chars_skip_blanks(&text);
	struct td_chars rest = text, name;
	bool is_labelled = take_label(&rest, &name);
	if (is_labelled && wrote_marker(name))
		parse_named(body, td_chars_of("print"), text);
	else if (is_labelled && !is_number(name))
		parse_named(body, name, rest);
	else if (!parse_system_call(body, text))
		(is_comment ? parse_comment : parse_nameless)(body, text);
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
	const struct td_printed *written = td_body_value(body, "__buf_val");
	if (written)
		return last->text.end - written->text.at + td_chars_size(line) < MOST_USER_BYTES &&
		       td_body_value(body, "__syscall_nr");
	// A thread's name may hold a newline.
	struct td_chars name = last->name;
	size_t size = td_chars_size(last->text) + 1 + td_chars_size(td_chars_take_until(&line, " "));
	if (td_chars_take_last(&name, "comm"))
		return size <= TD_COMM_LENGTH && td_chars_find(line, "=");
	return body->is_unexpected && td_chars_are(last->name, TD_TEXT_FIELD);
}
