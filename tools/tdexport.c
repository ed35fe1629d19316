/* tdexport: a trace in the formats of other programs. */
#include "cli/cli.h"

#include <string.h>
#include <td/export.h>

static struct td_export_options options = { sizeof(options) };
static struct cli_list events;
static const char *output;
static bool list, force;

static const struct cli_tool tool = {
	.name = "tdexport",
	.summary = "Write a trace for Perfetto, KernelShark, flame graphs or Prometheus",
	.usage = "TRACE --format FORMAT [-o FILE] [OPTION]...\n--list",
	.description =
		"Writes to standard output, or with -o to a file. The file is never left half written.\n\n"
		"In a Perfetto trace, each kind of latency that --define adds gets tracks of its own. A "
		"KernelShark session opens zoomed in on the longest wait for a CPU in the selection. If you "
		"select only a window of time, it opens on that window.",
	.examples = "# Open the result at ui.perfetto.dev\n"
		    "tdexport trace.dat --format perfetto -o trace.pftrace\n"
		    "# Where did threads block?\n"
		    "tdexport trace.dat --format flamegraph --stacks offcpu -o offcpu.svg\n"
		    "# See a thread's worst wait, with: kernelshark -s wait.json\n"
		    "tdexport trace.dat --format kernelshark --pid 1234 -o wait.json\n",
	.options =
		(const struct cli_option[]){
			{ "format", 'f', "FORMAT",
			  "perfetto, folded, flamegraph, kernelshark, openmetrics or csit",
			  .text = &options.format },
			{ "output", 'o', "FILE",
			  "Write to FILE; the extensions .pftrace, .folded and .svg imply the format",
			  .text = &output, .is_output = true },
			{ "force", 0, NULL, "Replace a file that is not an earlier export in this format",
			  .flag = &force },
			{ "list", 'l', NULL, "List the formats", .flag = &list },
			{ "event", 'e', "LIST",
			  "For perfetto: add these events with their fields; '*' adds all", .list = &events },
			{ "stacks", 0, "SOURCE",
			  "For folded and flamegraph: take stacks from functions, samples, events or offcpu (default: the first of these that the trace has)",
			  .text = &options.stacks },
			{ "kind", 0, "KIND",
			  "For kernelshark: mark the longest sample of this kind of latency (default: runq)",
			  .text = &options.kind },
			{ "trace-file", 0, "FILE",
			  "For kernelshark: where the trace.dat is, if it has moved since its import",
			  .text = &options.trace_file },
			{ 0 },
		},
	.shared = CLI_SELECTION | CLI_SYMBOLS | CLI_DEFINITIONS,
	.max_operands = 1,
};

/** It lasts as long as @formats. */
static const char *format_of_output(const struct td_table *formats)
{
	const char *extension = output ? strrchr(output, '.') : NULL;
	for (size_t i = 0; extension && i < td_table_row_count(formats); i++) {
		const struct td_value *format = td_table_row(formats, i);
		if (format[1].type == TD_TEXT && strcmp(format[1].text, extension) == 0)
			return format[0].text;
	}
	return NULL;
}

static struct td_error *run(const char *trace, const struct td_table *formats, struct td_db **db)
{
	options.format = options.format ?: format_of_output(formats);
	struct td_error *error = td_export_check(&options) ?: cli_open(trace, false, db);
	if (error)
		return error;
	if (!output || strcmp(output, "-") == 0)
		return td_export(*db, &options, stdout);
	return td_export_save_with(*db, &options, output,
				   &TD_OPTIONS(td_output_options, .force = force, .inputs = cli_inputs()));
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	if (!list)
		cli_require_operands(1);
	options.selection = arguments->selection;
	options.events = events.items;
	options.definitions = cli_definitions();

	struct td_table *formats = NULL;
	struct td_db *db = NULL;
	struct td_error *error = td_export_formats(&formats);
	if (!error)
		error = list ? cli_print_table(formats) : run(arguments->operands[0], formats, &db);
	td_table_free(formats);
	return cli_finish(error, db);
}
