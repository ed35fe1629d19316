#include "export/exposition.h"

#include "render/characters.h"
#include "render/escape.h"
#include "render/printer.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

/* A family of any type may come to have samples with these. */
static const char *const suffixes[] = { "", "_total", "_created", "_info", "_bucket", "_count", "_sum" };

void td_exposition_free(struct td_exposition *exposition)
{
	td_buf_free(&exposition->family);
	td_buf_free(&exposition->line);
	td_strings_free(&exposition->names);
}

/* Append the letters and digits of @text, with one underscore for whatever stands before or between them. */
static void add_words(struct td_buf *name, const char *text, bool keep_dots)
{
	for (bool gap = true; text && *text; text++) {
		bool kept = (isascii(*text) && isalnum(*text)) || (keep_dots && *text == '.' && name->size);
		if (kept && (name->size ? gap : isdigit(*text)))
			td_buf_putc(name, '_');
		if (kept)
			td_buf_putc(name, *text);
		gap = !kept;
	}
}

static bool ends_with(const struct td_buf *name, const char *end)
{
	return name->size > strlen(end) && strcmp(name->data + name->size - strlen(end), end) == 0;
}

/* Whether the family's name with each suffix is new; with @claim, they no longer are. */
static bool is_free(struct td_exposition *exposition, bool claim)
{
	struct td_buf *name = &exposition->family;
	size_t size = name->size;
	bool unused = true;
	for (size_t i = 0; i < td_countof(suffixes); i++) {
		td_buf_puts(name, suffixes[i]);
		unused &= !td_strings_find(&exposition->names, td_buf_text(name), name->size);
		if (claim && !td_strings_add(&exposition->names, td_buf_text(name), name->size))
			name->failed = true;
		td_buf_truncate(name, size);
	}
	return unused;
}

static struct td_error *name_family(struct td_exposition *exposition, const struct td_metric *metric,
				    const struct td_buf *unit)
{
	struct td_buf *name = &exposition->family;
	td_buf_truncate(name, 0);
	add_words(name, metric->prefix, exposition->csit);
	add_words(name, metric->name, exposition->csit);
	if (!name->size)
		td_buf_puts(name, "map"); // bpftrace's is just @
	if (*exposition->suffix && ends_with(name, exposition->suffix))
		td_buf_truncate(name, name->size - strlen(exposition->suffix));
	if (unit->size && ends_with(name, unit->data))
		td_buf_truncate(name, name->size - unit->size);
	size_t stem = name->size;
	td_buf_puts(name, td_buf_text(unit));
	for (size_t number = 2; !name->failed && !is_free(exposition, false); number++) {
		td_buf_truncate(name, stem);
		td_buf_printf(name, "_%zu%s", number, td_buf_text(unit));
	}
	is_free(exposition, true);
	return td_buf_check(name);
}

static void add_escaped(struct td_buf *line, const char *text, bool quotes)
{
	td_scoped(buf) struct td_buf safe = { 0 };
	td_escape_lines(&safe, text, strlen(text));
	line->failed |= safe.failed;
	for (const char *c = td_buf_text(&safe); *c; c++) {
		if (*c == '\\' || *c == '\n' || (quotes && *c == '"'))
			td_buf_putc(line, '\\');
		td_buf_putc(line, *c == '\n' ? 'n' : *c);
	}
}

struct td_error *td_expose_family(struct td_exposition *exposition, const struct td_metric *metric)
{
	bool info = strcmp(metric->type, "info") == 0, csit = exposition->csit;
	exposition->suffix = info ? "_info" : strcmp(metric->type, "counter") == 0 ? "_total" : "";
	td_scoped(buf) struct td_buf words = { 0 }, unit = { 0 };
	add_words(&words, info || csit ? NULL : metric->unit, false);
	if (words.size)
		td_buf_printf(&unit, "_%s", words.data);
	TD_TRY(td_buf_check(&words) ?: td_buf_check(&unit));
	TD_TRY(name_family(exposition, metric, &unit));

	struct td_buf *line = &exposition->line;
	const char *name = exposition->family.data, *heading_suffix = csit ? exposition->suffix : "";
	td_buf_printf(line, "# HELP %s%s ", name, heading_suffix);
	add_escaped(line, metric->description ?: metric->name, !csit);
	td_buf_printf(line, "\n# TYPE %s%s %s\n", name, heading_suffix,
		      csit && info ? "gauge" : metric->type);
	if (unit.size)
		td_buf_printf(line, "# UNIT %s %s\n", name, unit.data + 1);
	if (csit && !info)
		exposition->suffix = "";
	return td_write_out(line, exposition->out);
}

static void add_real(struct td_buf *line, double real)
{
	if (isinf(real))
		td_buf_puts(line, real > 0 ? "+Inf" : "-Inf");
	else
		td_put_real(line, real);
}

TD_DEFINE_ORDER(compare_names, const char *, strcmp(*a, *b));

static struct td_error *add_labels(struct td_buf *line, json_t *labels)
{
	td_scoped(json) json_t *valid = json_object();
	td_scoped(buf) struct td_buf name = { 0 };
	td_scoped(vec) TD_VEC(const char *) names = { 0 };
	const char *key;
	json_t *value;
	json_object_foreach(labels, key, value) {
		td_buf_truncate(&name, 0);
		add_words(&name, key, false);
		while (!name.failed && (!name.size || json_object_get(valid, name.data)))
			td_buf_puts(&name, name.size ? "_2" : "label");
		if (name.failed || json_object_set(valid, name.data, value) != 0)
			return td_error_nomem();
	}
	json_object_foreach(valid, key, value)
		TD_TRY(td_vec_push(&names, key));
	td_vec_sort(&names, compare_names);
	td_vec_each(label, &names) {
		td_buf_printf(line, "%c%s=\"", label == names.at ? '{' : ',', *label);
		add_escaped(line, json_string_value(json_object_get(valid, *label)) ?: "", true);
		td_buf_putc(line, '"');
	}
	td_buf_puts(line, names.count ? "} " : " ");
	return NULL;
}

struct td_error *td_expose_sample(struct td_exposition *exposition, const char *suffix, json_t *labels,
				  struct td_value value)
{
	struct td_buf *line = &exposition->line;
	td_buf_printf(line, "%s%s", exposition->family.data, suffix ?: exposition->suffix);
	TD_TRY(add_labels(line, labels));
	if (value.type == TD_INTEGER)
		td_buf_printf(line, "%" PRId64 "%s", value.integer, exposition->csit ? ".0" : "");
	else
		add_real(line, value.real);
	if (exposition->csit)
		td_buf_printf(line, " %" PRId64, exposition->date / 1000000);
	td_buf_putc(line, '\n');
	return td_write_out(line, exposition->out);
}

struct td_error *td_expose_bucket(struct td_exposition *exposition, json_t *labels, double bound,
				  struct td_value count)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_scoped(json) json_t *bounded = json_copy(labels);
	add_real(&text, bound);
	if (text.failed || json_object_set_new(bounded, "le", json_string(text.data)) != 0)
		return td_error_nomem();
	return td_expose_sample(exposition, "_bucket", bounded, count);
}
