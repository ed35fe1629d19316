/*
 * libtraceevent gives up on a format at the first field that it does not understand, and keeps quiet about
 * it. So it gets the fields one at a time, and one that it rejects is offered again without its type.
 */
#include "format/fields.h"

#include "base/buf.h"
#include "base/vec.h"
#include "format/limits.h"
#include "format/tep.h"

#include <ctype.h>
#include <pthread.h>
#include <regex.h>

static const struct td_anomaly raw_field = {
	"fields_kept_raw",
	"Fields whose declaration was not understood; they are kept as plain numbers or bytes",
};
static const struct td_anomaly skipped_field = {
	"fields_skipped",
	"Lines of event formats that name no usable field",
};

struct parser {
	struct td_event_type *type;
	struct td_abi abi;
	struct td_arena *arena;
	struct td_stats *stats;
	struct tep_handle *tep;
	TD_VEC(struct td_field) fields;
};

static bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

#define WORD "[[:alnum:]_]+"

static regex_t usual_line;
static bool has_usual_line;

static void compile_usual_line(void)
{
	static const char pattern[] = "^[ \t]*field: ?" WORD "([ *]+" WORD "| ?\\*)+"
				      "(\\[[[:alnum:]_ +*/()<-]*\\]( ?" WORD ")?)?;"
				      "[ \t]*offset:[0-9]+;[ \t]*size:[0-9]+;([ \t]*signed:[0-9];)?$";
	has_usual_line = regcomp(&usual_line, pattern, REG_EXTENDED | REG_NOSUB) == 0;
}

/* On many of the lines that it rejects, the library leaks or frees twice, so it never sees them. */
static bool is_tame(const char *line)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, compile_usual_line);
	return has_usual_line && regexec(&usual_line, line, 0, NULL, 0) == 0 && !strstr(line, "_PR_FMT");
}

/* Such as __attribute__((btf_type_tag("user"))), in kernels that were built with clang. */
static void remove_attributes(char *line)
{
	for (char *start; (start = strstr(line, "__attribute__("));) {
		char *end = strchr(start, '(') + 1;
		for (int depth = 1; *end && depth; end++)
			depth += (*end == '(') - (*end == ')');
		memmove(start, end, strlen(end) + 1);
	}
}

static struct td_error *parse_line(struct parser *parser, const char *line,
				   const struct tep_format_field **field)
{
	*field = NULL;
	if (!is_tame(line))
		return NULL;
	// The empty line is an empty list of common fields. Print formats crash some versions.
	char text[TD_MAX_FIELD_LINE + 128];
	int size = snprintf(text, sizeof(text), "name: any\nID: 1\nformat:\n\n%s\n\nprint fmt: \"\"\n", line);
	struct tep_event *event;
	td_tep_lock();
	enum tep_errno status = tep_parse_format(parser->tep, &event, text, size, "any");
	td_tep_unlock();
	if (status == TEP_ERRNO__MEM_ALLOC_FAILED)
		return td_error_nomem();
	const struct tep_format_field *parsed =
		status || event->flags & TEP_EVENT_FL_FAILED ? NULL : event->format.fields;
	if (parsed && parsed->offset >= 0 && parsed->size >= 0)
		*field = parsed;
	return NULL;
}

/* Offer the line with its declaration cut down to "opaque NAME", or "opaque NAME[]" for an array. */
static struct td_error *parse_untyped(struct parser *parser, const char *line,
				      const struct tep_format_field **field)
{
	const char *rest = strchrnul(line, ';');
	const char *end = rest;
	while (end > line && end[-1] == ']')
		end = memrchr(line, '[', end - line) ?: line;
	const char *name = end;
	while (name > line && is_name_char(name[-1]))
		name--;
	char simple[TD_MAX_FIELD_LINE + 20];
	snprintf(simple, sizeof(simple), "\tfield:opaque %.*s%s%s", (int)(end - name), name,
		 memchr(line, '[', rest - line) ? "[]" : "", rest);
	return name == end ? NULL : parse_line(parser, simple, field);
}

static struct td_error *add_field(struct parser *parser, const char *start, size_t size)
{
	const struct tep_format_field *parsed = NULL;
	char line[TD_MAX_FIELD_LINE];
	if (size < sizeof(line)) {
		snprintf(line, sizeof(line), "%.*s", (int)size, start);
		remove_attributes(line);
		TD_TRY(parse_line(parser, line, &parsed));
		if (!parsed) {
			TD_TRY(parse_untyped(parser, line, &parsed));
			if (parsed)
				td_stats_add(parser->stats, &raw_field, 1);
		}
	}
	if (!parsed) {
		td_stats_add(parser->stats, &skipped_field, 1);
		return NULL;
	}

	struct td_field field = {
		.name = TD_NEED(td_arena_copy(parser->arena, parsed->name, strlen(parsed->name))),
		.declared_type = TD_NEED(td_arena_copy(parser->arena, parsed->type, strlen(parsed->type))),
		.offset = parsed->offset,
		.size = parsed->size,
		.is_signed = parsed->flags & TEP_FIELD_IS_SIGNED,
	};
	td_field_classify(&field, parser->type, parser->abi);
	return td_vec_push(&parser->fields, field);
}

static struct td_error *add_fields(struct parser *parser)
{
	size_t lines = 0;
	for (const char *line = parser->type->format; *line && !td_starts_with(line, "print fmt:");) {
		size_t size = strcspn(line, "\n");
		if (strncmp(line + strspn(line, " \t"), "field", 5) == 0) {
			if (++lines > TD_MAX_FIELDS)
				return td_error_new(TD_E_LIMIT,
						    "event %s has more than the limit of %d fields",
						    parser->type->name, TD_MAX_FIELDS);
			TD_TRY(add_field(parser, line, size));
		}
		line += size + (line[size] != '\0');
	}
	return NULL;
}

static struct td_error *keep_fields(const struct parser *parser)
{
	struct td_event_type *type = parser->type;
	size_t count = parser->fields.count;
	struct td_field *fields = TD_NEED(td_arena_alloc(parser->arena, (count + 1) * sizeof(*fields)));
	for (size_t i = 0; i < count; i++) {
		fields[i] = parser->fields.at[i];
		// An empty array in mid-record does not run to the end.
		if (fields[i].place == TD_PLACE_TAIL && fields[i].class != TD_CLASS_STACK && i + 1 < count)
			fields[i].place = TD_PLACE_FIXED;
	}
	type->fields = fields;
	type->field_count = count;

	// An event's own first field may be called common_ too, but an empty line comes before it.
	const char *own = strstr(type->format, ";\n\n") ?: strchr(type->format, '\0');
	for (const char *at = type->format; (at = strstr(at + 1, " common_")) && at < own;)
		if (type->common_count < count && td_starts_with(fields[type->common_count].name, "common_"))
			type->common_count++;
	type->flags = td_type_field(type, "common_flags");
	type->preempt_count = td_type_field(type, "common_preempt_count");
	type->has_message = strcmp(type->system, "ftrace") == 0 &&
			    (strcmp(type->name, "bprint") == 0 || strcmp(type->name, "bputs") == 0);
	return NULL;
}

struct td_error *td_fields_parse(struct td_event_type *type, struct td_abi abi, struct td_arena *arena,
				 struct td_stats *stats)
{
	td_scoped(tep) struct tep_handle *tep = TD_NEED(tep_alloc());
	struct parser parser = { type, abi, arena, stats, tep };
	struct td_error *error = add_fields(&parser) ?: keep_fields(&parser);
	td_vec_free(&parser.fields);
	return error;
}
