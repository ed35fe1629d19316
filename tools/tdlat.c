/* tdlat: latency statistics for each thread, CPU or name. */
#include "cli/cli.h"

#include <td/latency.h>
#include <unistd.h>

static struct td_latency_options options = { .size = sizeof(options) };
static struct cli_list by;
static unsigned limit, worst;
static bool histogram, list;

static const struct cli_tool tool = {
	.name = "tdlat",
	.summary = "Latency statistics per pid, comm, CPU or name",
	.usage = "TRACE [KIND] [OPTION]...\n"
		 "TRACE --pair START END [OPTION]...\n"
		 "--list",
	.description =
		"KIND is what to measure: wakeup (the default), preempt, runq, sleep, blocked, run or\n"
		"timer_wakeup; a span: syscall, irq, softirq, nmi, function, block, workqueue, timer, lock,\n"
		"irqsoff, preemptoff or marker; or what a tracer measured: timerlat or osnoise.\n"
		"\n"
		"Percentiles are exact. A sample that lost events may have touched is left out, and counted as\n"
		"cut. One that had not ended when the trace did is counted as open.",
	.examples = "# Which threads waited longest for a CPU after being woken\n"
		    "tdlat trace.dat --limit 10\n"
		    "# The five worst waits of one program, with their times\n"
		    "tdlat trace.dat runq --comm 'audio*' --worst 5\n"
		    "# Where a thread's time in the kernel went\n"
		    "tdlat trace.dat syscall --pid 132 --by name --sort total\n"
		    "# What cyclictest would have measured\n"
		    "tdlat trace.dat timer_wakeup --hist\n"
		    "# Between any two events\n"
		    "tdlat trace.dat --pair block_rq_insert:dev,sector block_rq_complete:dev,sector",
	.options =
		(const struct cli_option[]){
			{ "by", 'b', "KEYS",
			  "Group by any of pid, comm, tgid, cpu, name, priority, stack; or none",
			  .list = &by },
			{ "sort", 's', "COLUMN", "Order the groups by this column (default: max)",
			  .text = &options.sort },
			{ "limit", 'n', "N", "Show only the first N groups", .number = &limit },
			{ "worst", 'w', "N", "List the N longest single occurrences", .number = &worst },
			{ "hist", 0, NULL, "Draw a histogram; with --by, one for each group",
			  .flag = &histogram },
			{ "name", 0, "GLOB", "Only samples of this name: a system call, handler, function...",
			  .text = &options.name },
			{ "start", 0, "EVENT", "Start a wakeup's clock at waking or wakeup",
			  .text = &options.start },
			{ "self", 0, NULL,
			  "Measure spans without nested spans, interrupts and time off the CPU",
			  .flag = &options.self },
			{ "pair", 0, "START",
			  "Measure from START to END, each EVENT:FIELD,... with equal fields",
			  .text = &options.pair_start },
			{ "list", 'l', NULL, "List the kinds, and how to record each", .flag = &list },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_SELECTION | CLI_SYMBOLS,
	.max_operands = 2,
};

/* --by pid --by cpu is --by pid,cpu. */
static const char *joined_keys(void)
{
	static char keys[256];
	size_t used = 0;
	for (size_t i = 0; i < by.count; i++) {
		used += snprintf(keys + used, sizeof(keys) - used, "%s%s", i ? "," : "", by.items[i]);
		if (used >= sizeof(keys))
			cli_usage_error("--by is too long");
	}
	return by.count ? keys : NULL;
}

/* Gives the trace. A pair's END is an operand, and --pair may stand before the trace or after it. */
static const char *take_operands(const struct cli_arguments *arguments)
{
	char **operands = arguments->operands;
	cli_require_operands(1);
	if (!options.pair_start) {
		options.kind = operands[1];
		return operands[0];
	}
	if (arguments->operand_count < 2)
		cli_usage_error("--pair needs two events: tdlat TRACE --pair START END");
	bool pair_first = access(operands[0], F_OK) != 0 && access(operands[1], F_OK) == 0;
	options.pair_end = operands[pair_first ? 0 : 1];
	return operands[pair_first ? 1 : 0];
}

static void complete_options(const struct cli_arguments *arguments)
{
	if (worst && (histogram || by.count || options.sort))
		cli_usage_error(
			"--worst lists single occurrences, so it cannot go with --hist, --by or --sort");
	options.selection = arguments->selection;
	options.by = joined_keys();
	options.limit = worst && (!limit || worst < limit) ? worst : limit;
	options.for_people =
		arguments->print.format == TD_FORMAT_TABLE || arguments->print.format == TD_FORMAT_MARKDOWN;
}

static struct td_error *measure(const char *path, struct td_db **db, struct td_table **table)
{
	struct td_error *error = td_latency_check(&options); // before an import that may take a while
	if (!error)
		error = cli_open(path, false, db);
	if (error)
		return error;
	if (worst)
		return td_latency_worst(*db, &options, table);
	return histogram ? td_latency_histogram(*db, &options, table)
			 : td_latency_statistics(*db, &options, table);
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	struct td_db *db = NULL;
	struct td_table *table = NULL;
	struct td_error *error;
	if (list) {
		error = td_latency_kinds(&table);
	} else {
		const char *path = take_operands(arguments);
		complete_options(arguments);
		error = measure(path, &db, &table);
	}
	if (!error)
		error = cli_print_table(table);
	td_table_free(table);
	return cli_finish(error, db);
}
