#include "counter/parse/json_values.h"

#include "base/text.h"
#include "counter/number.h"

#include <td/units.h>

enum {
	MAX_PARTS = 4000000, // of one value: its commas and opening brackets
	MAX_BYTES = 64 << 20,
};

struct walk {
	const struct td_counter_file *file;
	const struct td_json_visitor *visitor;
	const char *text, *at, *end;
	struct td_buf value; // the current one, repaired
};

static void td_drop_walk(struct walk *walk)
{
	td_buf_free(&walk->value);
}

/* Copy the string that starts at @text, up to the end of its line at most, and give its end. */
static const char *repair_string(const char *text, const char *end, struct td_buf *out)
{
	td_buf_putc(out, *text++);
	while (text < end && *text != '"' && *text != '\n') {
		bool escape = *text == '\\' && (text[1] == '"' || text[1] == '\\');
		size_t size = escape ? 2 : td_utf8_length(text, end - text);
		if (!size || (unsigned char)*text < ' ')
			td_buf_printf(out, size ? "\\u%04x" : "\\\\x%02x", (unsigned char)*text);
		else
			td_buf_add(out, text, size);
		text += size ?: 1;
	}
	td_buf_add(out, text, text < end);
	return text + (text < end);
}

static const char *repair_number(const char *text, struct td_buf *out)
{
	size_t size = strspn(text, "0123456789.eE+-");
	struct td_value number;
	bool too_large = size == td_digit_count(text) &&
			 td_number_read(text, size, TD_MARK_UNKNOWN, &number) == TD_NUMBER &&
			 number.type == TD_REAL;
	td_buf_add(out, "\"", too_large);
	td_buf_add(out, text, size);
	td_buf_add(out, "\"", too_large);
	return text + size;
}

/* Copy the value whose opening bracket is at walk->at, and move past it. Its lines stay as they are. */
static struct td_error *take_value(struct walk *walk)
{
	struct td_buf *out = &walk->value;
	size_t depth = 0, parts = 0;
	td_buf_truncate(out, 0);
	do {
		size_t plain = strcspn(walk->at, "\"-0123456789{}[],");
		td_buf_add(out, walk->at, plain);
		walk->at += plain;
		char next = *walk->at;
		if (!next)
			break;
		if (!strchr("{}[],", next)) {
			walk->at = next == '"' ? repair_string(walk->at, walk->end, out)
					       : repair_number(walk->at, out);
		} else {
			td_buf_putc(out, *walk->at++);
			depth += (next == '{' || next == '[') - (next == '}' || next == ']');
			parts += next != '}' && next != ']';
		}
		if (parts > MAX_PARTS || out->size > MAX_BYTES)
			return td_error_new(
				TD_E_LIMIT,
				"one JSON value has more than %s parts or %d MiB, the limit for a counter "
				"file; dump one map at a time",
				td_count_text(MAX_PARTS).text, MAX_BYTES >> 20);
	} while (depth);
	return td_buf_check(out);
}

static struct td_error *bad_json(const struct walk *walk, const char *at, int line, const char *problem)
{
	return td_error_new(TD_E_CORRUPT, "line %zu: bad JSON: %s; import the file as it was written",
			    td_line_number(walk->text, at) + td_max(line, 1) - 1, problem);
}

/* @item is its position in a list, from 1, or else 0. */
static struct td_error *visit_value(struct walk *walk, size_t item)
{
	const char *start = walk->at;
	TD_TRY(td_counter_progress(walk->file, walk->text, start));
	td_scoped(json) json_t *value = NULL;
	struct td_error *error = take_value(walk);
	if (!error) {
		json_error_t problem = { 0 };
		value = json_loadb(walk->value.data, walk->value.size, JSON_REJECT_DUPLICATES, &problem);
		if (!value)
			return !*problem.text || json_error_code(&problem) == json_error_out_of_memory
				       ? td_error_nomem()
				       : bad_json(walk, start, problem.line, problem.text);
		error = walk->visitor->visit(walk->visitor->context, value);
	}
	if (!error)
		return NULL;
	error = item ? td_error_wrap(error, "entry %zu", item) : error;
	return td_error_wrap(error, "line %zu", td_line_number(walk->text, start));
}

static struct td_error *visit_list(struct walk *walk)
{
	walk->at = td_skip_white(walk->at + 1);
	for (size_t item = 1; *walk->at != ']'; item++) {
		if (item > 1 && *walk->at == ',')
			walk->at = td_skip_white(walk->at + 1);
		else if (item > 1 && *walk->at)
			return bad_json(walk, walk->at, 1, "',' or ']' expected");
		if (*walk->at != '{')
			return bad_json(walk, walk->at, 1,
					*walk->at ? "'{' expected" : "the file ends within a list");
		TD_TRY(visit_value(walk, item));
		walk->at = td_skip_white(walk->at);
	}
	walk->at++;
	if (walk->visitor->end_list)
		walk->visitor->end_list(walk->visitor->context);
	return NULL;
}

/* A title in brackets, or a shell's prompt, is no list. */
static bool starts_list(const char *at)
{
	return *at == '[' && strchr("{]", *td_skip_white(at + 1));
}

struct td_error *td_json_each(const struct td_counter_file *file, const char *text,
			      const struct td_json_visitor *visitor)
{
	td_scoped(walk) struct walk walk = { file, visitor, text, text, strchr(text, '\0') };
	while (*(walk.at += strspn(walk.at, ", \t\n"))) {
		const char *line = walk.at;
		if (*line == '{' || starts_list(line)) {
			TD_TRY(*line == '{' ? visit_value(&walk, 0) : visit_list(&walk));
			continue;
		}
		walk.at = strchrnul(line, '\n');
		if (memmem(line, walk.at - line, "\":", 2))
			return td_error_new(TD_E_CORRUPT,
					    "line %zu: JSON that lacks its start; remove the line",
					    td_line_number(text, line));
	}
	return NULL;
}
