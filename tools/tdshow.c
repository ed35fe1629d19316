/* tdshow: print a trace's events, or what it holds. */
#include "cli/cli.h"

#include <stdlib.h>
#include <td/show.h>

static struct td_show_options options = { sizeof(options) };
static struct cli_list events, filters;
static bool info;

static const struct cli_tool tool = {
	.name = "tdshow",
	.summary = "Print a trace's events, or what it holds",
	.usage = "TRACE... [OPTION]...\nTRACE --calls [OPTION]...\nTRACE --info",
	.description =
		"Prints events in time order, as trace-cmd report -N -t does, but goes straight to the part "
		"that you select, however large the trace is. An event that its print format cannot print "
		"is shown as name=value pairs. Gaps of lost events are always shown, whichever threads and "
		"events you select. Several traces, such as those of a host and its guests, are merged by "
		"time.",
	.examples = "# What does this trace hold, and what can be asked of it?\n"
		    "tdshow trace.dat --info\n"
		    "# What happened around this time?\n"
		    "tdshow trace.dat --around 9.912345\n"
		    "# Scheduling and interrupts on CPU 2, in the last 5 ms\n"
		    "tdshow trace.dat --event sched,irq --cpu 2 --from -5ms\n"
		    "# What thread 128 did, and what was done to it\n"
		    "tdshow trace.dat --involving 128\n"
		    "# The system calls that failed\n"
		    "tdshow trace.dat --filter 'sys_exit: ret < 0'\n"
		    "# The call tree of the slowest vfs_write()\n"
		    "tdshow trace.dat --calls --slowest vfs_write\n",
	.options =
		(const struct cli_option[]){
			{ "info", 'i', NULL,
			  "Tell what the trace holds, its losses, and which analyses it supports",
			  .flag = &info },
			{ "event", 'e', "LIST",
			  "Only these events: names, systems or system:name, with * for any text",
			  .list = &events },
			{ "filter", 'F', "FILTER", "Only the events that match, as in trace-cmd report -F",
			  .list = &filters },
			{ "involving", 0, "PIDS",
			  "Only the events that these threads recorded, or that name them in a field",
			  .text = &options.involving },
			{ "calls", 0, NULL, "Show function_graph as a tree of calls, with durations",
			  .flag = &options.calls },
			{ "slowest", 0, "FUNCTION", "Show only the longest call of this function, as a tree",
			  .text = &options.slowest },
			{ "around", 'a', "T", "Only the events next to this time", .text = &options.around },
			{ "context", 'C', "N", "Show N events on each side of --around (default: 20)",
			  .number = &options.context },
			{ "limit", 'n', "N", "Only the first N events", .number = &options.limit },
			{ "tail", 0, "N", "Only the last N events", .number = &options.tail },
			{ "raw", 'R', NULL, "Show each field as name=value", .flag = &options.raw },
			{ "user-symbols", 0, NULL, "Name the frames of user stacks; see --sysroot",
			  .flag = &options.user_symbols },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_SELECTION | CLI_SYMBOLS,
	.min_operands = 1,
	.max_operands = -1,
};

static bool selects_events(void)
{
	const struct td_selection *part = &options.selection;
	return part->from || part->to || part->pids || part->cpus || part->comm || part->buffer ||
	       options.events || options.around || options.limit || options.tail || options.filters ||
	       options.involving || options.calls || options.slowest;
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	options.selection = arguments->selection;
	options.events = events.items;
	options.filters = filters.items;
	if (info && selects_events())
		cli_usage_error("--info tells of the whole trace, and takes no selection");
	size_t count = arguments->operand_count;
	if (info && count > 1)
		cli_usage_error("--info takes one trace");

	struct td_db **dbs = cli_allocated(calloc(count, sizeof(*dbs)));
	struct td_error *error = NULL;
	for (size_t i = 0; i < count && !error; i++)
		error = cli_open(arguments->operands[i], false, &dbs[i]);
	if (!error)
		error = info ? td_show_info(*dbs, &arguments->print, stdout)
			     : td_show_merged(dbs, count, &options, &arguments->print, stdout);
	bool partial = false;
	for (size_t i = 1; i < count; i++) {
		partial |= dbs[i] && td_db_is_partial(dbs[i]);
		td_db_close(dbs[i]);
	}
	int status = cli_finish(error, *dbs);
	free(dbs);
	return status == CLI_DONE && partial ? CLI_PARTIAL : status;
}
