/* tdlat: latency statistics for each thread, CPU or name. */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>
#include <td/latency.h>
#include <td/units.h>
#include <unistd.h>

enum {
	KINDS_A_LINE = 9,
};

static struct td_latency_options options = { .size = sizeof(options) };
static struct cli_list by;
static const char *over, *bucket, *every, *deadline;
static unsigned limit, worst;
static bool histogram, list;

static struct cli_tool tool = {
	.name = "tdlat",
	.summary = "Measure the latencies in a trace, by thread, CPU or name",
	.usage = "TRACE [KIND] [OPTION]...\n"
		 "TRACE --pair START END [OPTION]...\n"
		 "--list",
	.examples =
		"# Which threads waited longest for a CPU after being woken\n"
		"tdlat trace.dat --limit 10\n"
		"# The five worst waits of one program, with their times\n"
		"tdlat trace.dat runq --comm 'audio*' --worst 5\n"
		"# Where a thread's time in the kernel went\n"
		"tdlat trace.dat syscall --pid 132 --by name --sort total\n"
		"# How often each periodic thread took more than 2 ms for a cycle\n"
		"tdlat trace.dat cycle --deadline 2ms\n"
		"# The longest wait in each second, as a plot\n"
		"tdlat trace.dat --by none --every 1s\n"
		"# Between any two events\n"
		"tdlat trace.dat --pair block_rq_insert:dev,sector block_rq_complete:dev,sector\n"
		"# What was allocated and never freed, by function\n"
		"tdlat trace.dat --pair kmalloc:ptr kfree:ptr --open --by call_site --sum bytes_alloc\n"
		"# The time from one frame to the next, as a kind of your own\n"
		"tdlat trace.dat frame --define 'frame=print[buf =~ \"NewFrame\"]..print[buf =~ \"NewFrame\"]'",
	.options =
		(const struct cli_option[]){
			{ "by", 'b', "KEYS",
			  "Group by pid, comm, tgid, cpu, node, socket, core, name, priority, stack, caller, a field of a pair's start event, or none",
			  .list = &by },
			{ "sort", 's', "COLUMN", "Order the groups by this column (default: max)",
			  .text = &options.sort },
			{ "limit", 'n', "N", "Show only the first N groups", .number = &limit },
			{ "worst", 'w', "N", "List the N longest samples", .number = &worst },
			{ "hist", 0, NULL, "Draw a histogram; with --by, one for each group",
			  .flag = &histogram },
			{ "bucket", 0, "D", "Draw a histogram whose buckets are D wide, such as 50us",
			  .text = &bucket },
			{ "every", 0, "D", "Give each group's figures for every D of time, and plot them",
			  .text = &every },
			{ "deadline", 0, "D", "Count the samples that took longer than D as missed",
			  .text = &deadline },
			{ "sum", 0, "FIELD", "Add up this field of a pair's start event",
			  .text = &options.sum },
			{ "over", 0, "D", "Only samples that are longer than D", .text = &over },
			{ "open", 0, NULL, "Only samples that never ended", .flag = &options.open },
			{ "priority", 0, "LIST",
			  "Only these kernel priorities, such as 0-49; or rt for real-time, or dl for deadline",
			  .text = &options.priorities },
			{ "name", 0, "GLOB", "Only samples of this name: a system call, handler, function...",
			  .text = &options.name },
			{ "start", 0, "EVENT",
			  "Measure a wakeup from sched_waking or from sched_wakeup: give waking or wakeup",
			  .text = &options.start },
			{ "self", 0, NULL,
			  "Measure a span's own time, without nested spans, interrupts and time off the CPU",
			  .flag = &options.self },
			{ "pair", 0, "START",
			  "Measure from each START event to the END event whose fields have the same values; write each as EVENT:FIELD,...[CONDITION]",
			  .text = &options.pair_start },
			{ "list", 'l', NULL, "List the kinds, and how to record each", .flag = &list },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_SELECTION | CLI_SYMBOLS | CLI_TOPOLOGY | CLI_DEFINITIONS,
	.max_operands = 2,
};

/* The description names the kinds that the library has. */
static void describe_kinds(void)
{
	static char text[4096];
	struct td_table *kinds = NULL;
	td_error_free(td_latency_kinds(&kinds));
	FILE *out = cli_allocated(fmemopen(text, sizeof(text) - 1, "w"));
	fputs("KIND is what to measure, and --list says what each means:", out);
	for (size_t row = 0; kinds && row < td_table_row_count(kinds); row++)
		fprintf(out, "%s%s,", row % KINDS_A_LINE ? " " : "\n", td_table_row(kinds, row)[0].text);
	fputs("\nor one of your own from --define. The default is wakeup.\n"
	      "\nEach measured interval is a sample, and percentiles are exact. A sample that overlaps lost events "
	      "is left out of the figures, and counted in the column cut. One that had not ended when the trace "
	      "did is counted in the column open.",
	      out);
	fclose(out);
	td_table_free(kinds);
	tool.description = text;
}

static int64_t duration_of(const char *option, const char *text, int64_t least)
{
	int64_t ns = 0;
	struct td_error *error = text ? td_duration_parse(text, &ns) : NULL;
	if (error) {
		struct td_error *named =
			td_error_new(TD_E_INVALID, "--%s: %s", option, td_error_message(error));
		td_error_free(error);
		exit(cli_finish(named, NULL));
	}
	if (text && ns < least)
		cli_usage_error("--%s must be longer than 0", option);
	return ns;
}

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

static const char *only_defined_kind(void)
{
	const char *first = td_definitions_text(cli_definitions(), 0);
	if (!first || td_definitions_text(cli_definitions(), 1))
		return NULL;
	static char *name;
	return name = cli_allocated(strndup(first, strcspn(first, "=")));
}

/* Gives the trace. A pair's END is an operand, and --pair may stand before the trace or after it. */
static const char *take_operands(const struct cli_arguments *arguments)
{
	char **operands = arguments->operands;
	cli_require_operands(1);
	if (!options.pair_start) {
		// With one definition and no KIND, that is what the user means.
		options.kind = operands[1] ?: only_defined_kind();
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
	histogram |= bucket != NULL;
	if (worst && (histogram || by.count || options.sort || every || deadline || options.sum))
		cli_usage_error("--worst lists single samples, so it cannot go with --hist, --by, --sort, "
				"--every, --deadline or --sum");
	if (histogram && (deadline || options.sum))
		cli_usage_error("a histogram has no column for --deadline or --sum");
	options.over = duration_of("over", over, 0);
	options.bucket = duration_of("bucket", bucket, 1);
	options.every = duration_of("every", every, 1);
	options.deadline = duration_of("deadline", deadline, 1);
	options.definitions = cli_definitions();
	options.selection = arguments->selection;
	options.by = joined_keys();
	options.limit = worst && (!limit || worst < limit) ? worst : limit;
	options.for_people = cli_is_for_people();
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
	describe_kinds();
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
