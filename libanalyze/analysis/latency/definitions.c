#include "analysis/latency/definitions.h"

#include "analysis/latency/kinds.h"
#include "analysis/latency/pair_side.h"
#include "base/decode.h"

#include <ctype.h>

#define BLANKS " \t\r\n"
#define FORMS "write NAME=START..END, or NAME=SELECT ts, dur FROM ..."

enum {
	MAX_KINDS = 256,
	MAX_FILE_SIZE = 1 << 20,
};

/* Copy the text from @at to @end, without the blanks around it. */
static char *copy_trimmed(struct td_arena *arena, const char *at, const char *end)
{
	while (at < end && strchr(BLANKS, *at))
		at++;
	while (at < end && strchr(BLANKS, end[-1]))
		end--;
	return td_arena_copy(arena, at, end - at);
}

static struct td_error *check_name(const char *name)
{
	// tddiff compares the first three, and a file of budgets has lines that start with the last.
	static const char *const taken[] = { "cpu", "event", "counter", "pair", "define" };
	bool is_word = isalpha((unsigned char)*name);
	for (const char *at = name; *at; at++)
		is_word &= isalnum((unsigned char)*at) || *at == '_' || *at == '-';
	if (!is_word)
		return td_error_new(
			TD_E_INVALID,
			"\"%s\" is not a name: start with a letter, and use letters, digits, _ and -", name);
	for (size_t i = 0; i < td_countof(taken); i++)
		if (!strcmp(name, taken[i]))
			return td_error_new(TD_E_INVALID, "the name %s is taken; choose another", name);
	return NULL;
}

static struct td_error *parse_pair(struct td_arena *arena, const char *name, const char *body,
				   struct td_latency_kind *kind)
{
	const char *dots = td_find_unquoted(body, "..");
	if (!dots && td_find_unquoted(body, "[") && strstr(body, ".."))
		return td_error_new(TD_E_INVALID, "a quote or a [ is not closed in \"%s\"", body);
	if (!dots)
		return td_error_new(TD_E_INVALID, "there is no .. between two events: " FORMS);
	const char *start = TD_NEED(copy_trimmed(arena, body, dots));
	const char *end = TD_NEED(copy_trimmed(arena, dots + 2, strchr(body, 0)));
	if (!*start || !*end || td_find_unquoted(end, ".."))
		return td_error_new(TD_E_INVALID, "it needs one event on each side of the ..: " FORMS);
	TD_TRY(td_pair_kind(name, start, end, kind));
	kind->summary = td_arena_printf(arena, "%s: time from %s to %s", name, start, end);
	return NULL;
}

static struct td_error *parse(struct td_arena *arena, const char *text, struct td_latency_kind *kind)
{
	const char *equals = strchr(text, '=');
	if (!equals)
		return td_error_new(TD_E_INVALID, "it has no name: " FORMS);
	const char *name = TD_NEED(copy_trimmed(arena, text, equals));
	const char *body = TD_NEED(copy_trimmed(arena, equals + 1, strchr(text, 0)));
	TD_TRY(td_error_wrap(check_name(name), FORMS));
	if (td_is_query(body)) {
		*kind = td_queried_kind(name, body);
		kind->summary = td_arena_printf(arena, "%s: time in the intervals of its query", name);
	} else {
		TD_TRY(parse_pair(arena, name, body, kind));
	}
	kind->traits |= TD_KIND_DEFINED;
	kind->section = "defined";
	kind->noun = td_arena_printf(arena, "%s sample", name);
	kind->definition = td_arena_printf(arena, "%s=%s", name, body);
	return kind->summary && kind->noun && kind->definition ? NULL : td_error_nomem();
}

/* The list is copied, so that whoever has the earlier one can go on with it. */
static struct td_error *add_kind(struct td_arena *arena, const char *text,
				 const struct td_latency_kind **list)
{
	const struct td_latency_kind *kinds = *list ?: td_latency_kinds_of(NULL);
	struct td_latency_kind kind = { .name = "", .definition = "" };
	TD_TRY(parse(arena, text, &kind));
	size_t count = 0, defined = 0;
	for (; kinds[count].name; count++) {
		const char *earlier = kinds[count].definition;
		defined += earlier != NULL;
		if (strcmp(kinds[count].name, kind.name) != 0)
			continue;
		if (!earlier)
			return td_error_new(TD_E_INVALID, "%s is a built-in kind; choose another name",
					    kind.name);
		return strcmp(earlier, kind.definition) != 0
			       ? td_error_new(TD_E_INVALID, "that name is already defined, as '%s'", earlier)
			       : NULL;
	}
	if (defined == MAX_KINDS)
		return td_error_new(TD_E_LIMIT, "there are more than the limit of %d definitions", MAX_KINDS);
	struct td_latency_kind *longer = TD_NEED(td_arena_alloc(arena, (count + 2) * sizeof(*longer)));
	memcpy(longer, kinds, count * sizeof(*longer));
	longer[count] = kind;
	*list = longer;
	return NULL;
}

struct td_error *td_definitions_new(struct td_definitions **definitions)
{
	*definitions = calloc(1, sizeof(**definitions));
	return *definitions ? NULL : td_error_nomem();
}

void td_definitions_free(struct td_definitions *definitions)
{
	if (definitions)
		td_arena_free(&definitions->arena);
	free(definitions);
}

struct td_error *td_definitions_add(struct td_definitions *definitions, const char *text)
{
	return td_error_wrap(add_kind(&definitions->arena, text, &definitions->kinds), "definition '%.300s'",
			     text);
}

const struct td_latency_kind *td_definitions_kinds(const struct td_definitions *definitions)
{
	return definitions && definitions->kinds ? definitions->kinds : td_latency_kinds_of(NULL);
}

const char *td_definitions_text(const struct td_definitions *definitions, size_t index)
{
	for (const struct td_latency_kind *kind = td_definitions_kinds(definitions); kind->name; kind++)
		if (kind->definition && !index--)
			return kind->definition;
	return NULL;
}

struct td_error *td_db_define(struct td_db *db, const struct td_definitions *definitions)
{
	const char *text;
	for (size_t i = 0; (text = td_definitions_text(definitions, i)); i++)
		TD_TRY(td_error_wrap(add_kind(&db->arena, text, &db->kinds), "definition '%.300s'", text));
	return NULL;
}

const char *td_definition_in(const char *line)
{
	line += strspn(line, BLANKS);
	size_t size = strcspn(line, BLANKS);
	return size == strlen("define") && !strncasecmp(line, "define", size)
		       ? line + size + strspn(line + size, BLANKS)
		       : NULL;
}

/* In a budget's comment a lone quote is common, so only the budget's own parser can find that comment. */
static struct td_error *add_line(struct td_lines *lines, const struct td_buf *line, unsigned number)
{
	TD_TRY(td_buf_check(line));
	const char *text = td_buf_text(line);
	const char *end = td_definition_in(text) ? td_find_unquoted(text, "#") : NULL;
	text = TD_NEED(copy_trimmed(&lines->arena, text, end ?: text + line->size));
	return *text && *text != '#' ? td_vec_push(&lines->all, (struct td_line){ text, number }) : NULL;
}

static struct td_error *split_lines(const char *text, struct td_lines *lines)
{
	td_scoped(buf) struct td_buf line = { 0 };
	for (unsigned number = 1, first = 1; *text; number++) {
		size_t size = strcspn(text, "\r\n");
		td_buf_add(&line, text, size);
		bool goes_on = size && text[size - 1] == '\\' && td_definition_in(td_buf_text(&line));
		text += size + (strncmp(text + size, "\r\n", 2) == 0 ? 2 : text[size] != '\0');
		if (goes_on) {
			td_buf_truncate(&line, line.size - 1);
			td_buf_putc(&line, '\n');
		}
		if (goes_on && *text)
			continue;
		TD_TRY(add_line(lines, &line, first));
		td_buf_truncate(&line, 0);
		first = number + 1;
	}
	return NULL;
}

struct td_error *td_lines_read(const char *path, struct td_lines *lines)
{
	td_scoped(buf) struct td_buf file = { 0 };
	TD_TRY(td_decode_path(path, MAX_FILE_SIZE, &file));
	if (strlen(td_buf_text(&file)) != file.size)
		return td_error_new(TD_E_INVALID, "%s: this is not a text file", path);
	return split_lines(td_buf_text(&file), lines);
}

void td_lines_free(struct td_lines *lines)
{
	td_vec_free(&lines->all);
	td_arena_free(&lines->arena);
}

struct td_error *td_definitions_add_lines(struct td_definitions *definitions, const struct td_lines *lines,
					  const char *path)
{
	td_vec_each(line, &lines->all) {
		const char *text = td_definition_in(line->text);
		if (text)
			TD_TRY(td_error_wrap(td_definitions_add(definitions, text), "%s:%u", path,
					     line->number));
	}
	return NULL;
}

struct td_error *td_definitions_read(struct td_definitions *definitions, const char *path)
{
	td_scoped(lines) struct td_lines lines = { 0 };
	TD_TRY(td_lines_read(path, &lines));
	td_vec_each(line, &lines.all)
		if (td_definition_in(line->text))
			return td_definitions_add_lines(definitions, &lines, path);
	return td_error_new(TD_E_INVALID,
			    "%s: it has no definition: write a line like 'define NAME=START..END'", path);
}
