/* The table of formats, and where their output may go. */
#include "analysis/latency/definitions.h"
#include "analysis/latency/kinds.h"
#include "base/table.h"
#include "export/formats.h"
#include "store/guard.h"

#include <ctype.h>
#include <td/counter.h>

enum trait {
	IS_BINARY = 1 << 0,
	TAKES_EVENTS = 1 << 1,
	TAKES_STACKS = 1 << 2,
	IS_SESSION = 1 << 3,
};

static struct td_error *write_openmetrics(const struct td_export_job *job)
{
	return td_export_openmetrics(job->db, &job->options.selection, job->out);
}

static struct td_error *write_csit(const struct td_export_job *job)
{
	return td_export_csit(job->db, &job->options.selection, job->out);
}

/* Each whole line is frames with semicolons between them, and a weight. */
static bool is_folded(const char *head, size_t size)
{
	const char *line = head;
	for (const char *end; (end = memchr(line, '\n', head + size - line)); line = end + 1) {
		const char *weight = memrchr(line, ' ', end - line);
		if (!weight || !memchr(line, ';', end - line) || !isdigit((unsigned char)weight[1]) ||
		    weight + 1 + strspn(weight + 1, "0123456789") != end)
			return false;
	}
	return line > head;
}

static bool is_flamegraph(const char *head, size_t size)
{
	(void)size;
	return td_starts_with(
		head,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame\"");
}

/* A session that KernelShark saved has other white space, and is the user's work. */
static bool is_session(const char *head, size_t size)
{
	(void)size;
	return td_starts_with(head, "{\n  \"type\": \"kshark.config.session\",\n  \"data streams\"");
}

static bool is_metrics(const char *head, size_t size)
{
	(void)size;
	return strcmp(head, "# EOF\n") == 0 ||
	       (td_starts_with(head, "# HELP ") && td_starts_with(strchrnul(head, '\n'), "\n# TYPE "));
}

static const struct format {
	const char *name, *extension, *summary;
	struct td_error *(*write)(const struct td_export_job *job);
	struct td_output_kind output;
	unsigned traits;
} formats[] = {
	{ "perfetto",
	  ".pftrace",
	  "Scheduling, spans and counters, for ui.perfetto.dev",
	  td_write_perfetto,
	  { "an earlier export for Perfetto", td_is_perfetto_export },
	  IS_BINARY | TAKES_EVENTS },
	{ "folded",
	  ".folded",
	  "A line for each stack, for other flame graph tools",
	  td_write_folded,
	  { "a file of folded stacks", is_folded },
	  TAKES_STACKS },
	{ "flamegraph",
	  ".svg",
	  "A flame graph that needs only a browser",
	  td_write_flamegraph,
	  { "an earlier flame graph", is_flamegraph },
	  TAKES_STACKS },
	{ "kernelshark",
	  NULL,
	  "A session that is zoomed on a window or a wait",
	  td_write_kernelshark,
	  { "an earlier exported session", is_session },
	  IS_SESSION },
	{ "openmetrics",
	  NULL,
	  "Counters and latency histograms, for Prometheus",
	  write_openmetrics,
	  { "a file of metrics", is_metrics } },
	{ "csit",
	  NULL,
	  "The same, in the dialect of FD.io CSIT's telemetry",
	  write_csit,
	  { "a file of metrics", is_metrics } },
};

struct td_error *td_export_formats(struct td_table **table)
{
	static const struct td_column columns[] = { { "format" }, { "extension" }, { "summary" } };
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), false, &made));
	for (const struct format *format = formats; format < formats + td_countof(formats); format++)
		TD_TRY(td_table_add_row(made, TD_ROW(td_text(format->name), td_text(format->extension),
						     td_text(format->summary))));
	*table = td_take(made);
	return NULL;
}

static struct td_error *find_format(const char *name, const struct format **found)
{
	td_scoped(buf) struct td_buf names = { 0 };
	for (*found = formats; *found < formats + td_countof(formats); ++*found) {
		if (name && strcmp((*found)->name, name) == 0)
			return NULL;
		td_buf_printf(&names, "%s%s", names.size ? ", " : "", (*found)->name);
	}
	if (!name)
		return td_error_new(TD_E_INVALID, "give a --format: %s", td_buf_text(&names));
	return td_error_new(TD_E_INVALID, "'%s' is not a format of exports: use one of %s", name,
			    td_buf_text(&names));
}

static struct td_error *read_options(const struct td_export_options *given, struct td_export_options *options,
				     const struct format **format)
{
	TD_TRY(td_options_copy(options, sizeof(*options), given));
	TD_TRY(find_format(options->format, format));
	const struct {
		const char *name;
		bool given;
		enum trait needs;
	} extras[] = {
		{ "--event", options->events, TAKES_EVENTS },
		{ "--stacks", options->stacks, TAKES_STACKS },
		{ "--kind", options->kind, IS_SESSION },
		{ "--trace-file", options->trace_file, IS_SESSION },
	};
	for (size_t i = 0; i < td_countof(extras); i++)
		if (extras[i].given && !((*format)->traits & extras[i].needs))
			return td_error_new(TD_E_INVALID, "%s does not go with the format %s", extras[i].name,
					    options->format);
	return options->stacks ? td_stacks_check(options->stacks) : NULL;
}

struct td_error *td_export_check(const struct td_export_options *options)
{
	struct td_export_options ours;
	const struct format *format;
	TD_TRY(read_options(options, &ours, &format));
	const struct td_latency_kind *kind;
	return ours.kind ? td_latency_kind_named(td_definitions_kinds(ours.definitions), ours.kind, &kind)
			 : NULL;
}

struct td_error *td_export(struct td_db *db, const struct td_export_options *options, FILE *out)
{
	struct td_export_job job = { db, .out = out };
	const struct format *format;
	TD_TRY(read_options(options, &job.options, &format));
	if (format->traits & IS_BINARY && isatty(fileno(out)))
		return td_error_new(TD_E_INVALID,
				    "the format %s is binary, and not for a terminal: give -o FILE%s",
				    format->name, format->extension);
	struct td_error *error =
		td_scope_resolve(db, &job.options.selection, &job.scope) ?: format->write(&job);
	td_scope_free(&job.scope);
	return td_db_blame(db, error);
}

struct request {
	struct td_db *db;
	const struct td_export_options *options;
};

static struct td_error *fill_file(void *context, FILE *file)
{
	const struct request *request = context;
	return td_export(request->db, request->options, file);
}

struct td_error *td_export_save_with(struct td_db *db, const struct td_export_options *options,
				     const char *path, const struct td_output_options *given)
{
	struct td_export_options ours;
	struct td_output_options output;
	const struct format *format;
	TD_TRY(read_options(options, &ours, &format) ?: td_options_copy(&output, sizeof(output), given));
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	TD_TRY(td_db_add_to_inputs(db, &inputs) ?: td_inputs_add_list(&inputs, output.inputs));
	TD_TRY(ours.trace_file ? td_inputs_add(&inputs, ours.trace_file) : NULL);
	TD_TRY(td_target_write_with(&(struct td_target){ path, &format->output, &inputs, output.force },
				    fill_file, &(struct request){ db, options }));
	if (format->traits & IS_SESSION && strcmp(strrchr(path, '.') ?: "", ".json") != 0)
		td_warn(&db->observer, "%s: KernelShark opens only a session whose name ends in .json", path);
	return NULL;
}

struct td_error *td_export_save(struct td_db *db, const struct td_export_options *options, const char *path)
{
	return td_export_save_with(db, options, path, NULL);
}
