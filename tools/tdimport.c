#include "cli/cli.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <td/import.h>
#include <td/units.h>
#include <unistd.h>

static struct td_import_options options = { sizeof(options) };
static struct cli_list events, filters, maps;
static const char *writer = "bulk";

static const struct cli_tool tool = {
	.name = "tdimport",
	.summary = "Turn a kernel trace or a counter file into a SQLite database",
	.usage = "[FILE] [-o DB] [OPTION]...\nCOUNTERS --into DB [--at T]",
	.description =
		"FILE is a trace.dat, a perf.data or a text trace, and may be compressed or in an archive. "
		"The default is trace.dat, and - is standard input. The database is never left half "
		"written. An earlier database of the same name is kept as NAME.old.\n\n"
		"--event and --filter choose which events are stored. The tables of threads, scheduling and "
		"spans are still derived from all events. --from, --to and --cpu limit those tables as "
		"well.\n\n"
		"A counter file is the output of perf stat, simpleperf stat, bpftool -j map dump or "
		"bpftrace.",
	.examples = "# trace.dat to trace.db\n"
		    "tdimport\n"
		    "# Only the scheduler's events of the last two seconds\n"
		    "tdimport big.dat -o end.db --event 'sched_*' --from -2s\n"
		    "# Only the switches to real-time threads\n"
		    "tdimport --filter 'sched_switch: next_prio < 100'\n"
		    "# Add perf stat's counts to a trace, from half a second after its start\n"
		    "tdimport stat.csv --into trace.db --at +0.5s\n",
	.options =
		(const struct cli_option[]){
			{ "output", 'o', "DB", "The database to write (default: FILE with .db for .dat)",
			  .text = &options.output },
			{ "force", 'f', NULL, "Overwrite a file that is not a tdtools database",
			  .flag = &options.force },
			{ "strict", 0, NULL,
			  "Refuse a damaged trace, instead of importing the part that can be read",
			  .flag = &options.strict },
			{ "verify", 0, NULL,
			  "Check every event against libtracecmd's reading of FILE; if its database exists already, that one is checked",
			  .flag = &options.verify },
			{ "event", 'e', "LIST",
			  "Only these events: names, systems or system:name, with * for any text",
			  .list = &events },
			{ "filter", 'F', "FILTER", "Keep what matches, as in trace-cmd report -F",
			  .list = &filters },
			{ "clock-hz", 0, "RATE",
			  "Convert a clock that counts ticks to nanoseconds at this rate, such as 2445.4MHz",
			  .text = &options.clock_hz },
			{ "kallsyms", 0, "FILE",
			  "Take kernel symbols from a saved /proc/kallsyms, or a System.map",
			  .text = &options.kallsyms },
			{ "vmlinux", 0, "FILE", "Take kernel symbols from FILE, if the trace has none",
			  .text = &options.vmlinux },
			{ "kaslr", 0, "HEX", "How far KASLR moved the kernel, where the trace does not tell",
			  .text = &options.kaslr },
			{ "sysroot", 0, "DIR", "Unwind perf's saved user stacks with the programs under DIR",
			  .text = &options.sysroot },
			{ "maps", 0, "PID=FILE",
			  "Take a process's maps from a saved /proc/PID/maps; may be repeated",
			  .list = &maps },
			{ "machine", 0, "NAME",
			  "If a text trace has the events of several machines, import those of NAME",
			  .text = &options.machine },
			{ "topology", 0, "FILE",
			  "Store the CPUs' nodes, sockets and cores, from the output of lscpu -p",
			  .text = &options.topology },
			{ "into", 0, "DB", "Add a counter file to this database", .text = &options.into },
			{ "at", 0, "T", "With --into: the time in the trace at which the counting began",
			  .text = &options.at },
			{ "big-endian", 0, NULL, "Read a BPF map that has no BTF as big-endian",
			  .flag = &options.big_endian },
			{ "jobs", 'j', "N", "Threads to use (default: one for each core)",
			  .number = &options.jobs },
			{ "writer", 0, "bulk|sql",
			  "Write SQLite's pages directly (default), or INSERT each row", .text = &writer },
			{ 0 },
		},
	.shared = CLI_WINDOW | CLI_CPUS,
	.max_operands = 1,
};

static void print_event_counts(const struct td_import_summary *summary)
{
	printf("%s event%s", td_count_text(summary->events).text, summary->events == 1 ? "" : "s");
	if (summary->skipped)
		printf(" (of %s)", td_count_text(summary->events + summary->skipped).text);
	printf(" over %s, ", td_duration_text(summary->duration, summary->ticks).text);
	if (summary->unmarked)
		printf("%s lost at unknown times%s", td_count_text(summary->unmarked).text,
		       summary->gaps ? ", " : "");
	else if (!summary->gaps)
		printf("%s", summary->partial ? "some may be missing" : "none lost");
	if (summary->gaps)
		printf("%s%s lost in %s gap%s", summary->lost && summary->uncounted_gaps ? "more than " : "",
		       summary->lost ? td_count_text(summary->lost).text : "an unknown number",
		       td_count_text(summary->gaps).text, summary->gaps == 1 ? "" : "s");
}

static void print_summary(const struct td_import_summary *summary, const char *output)
{
	if (summary->counters)
		printf("%s sample%s of %s metric%s", td_count_text(summary->samples).text,
		       summary->samples == 1 ? "" : "s", td_count_text(summary->metrics).text,
		       summary->metrics == 1 ? "" : "s");
	else
		print_event_counts(summary);
	printf(": ");
	td_print_safely(output, stdout);
	putchar('\n');
}

static void print_verdict(const struct td_import_summary *summary, const char *output)
{
	printf("verified against libtracecmd, %s events and %s fields are equal: ",
	       td_count_text(summary->verified_events).text, td_count_text(summary->verified_fields).text);
	td_print_safely(output, stdout);
	putchar('\n');
}

/* Each recording that is overwritten and imported again leaves one more, and they are large. */
static size_t count_kept(const char *output)
{
	size_t count = 0;
	for (char path[PATH_MAX];; count++)
		if (snprintf(path, sizeof(path), "%s.old.%zu", output, count + 1) >= PATH_MAX ||
		    access(path, F_OK))
			return count;
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	if (strcmp(writer, "bulk") != 0 && strcmp(writer, "sql") != 0)
		cli_usage_error("--writer is bulk or sql, not '%s'", writer);
	if (options.verify && options.into)
		cli_usage_error("--verify is for traces, and --into for counter files");
	const char *input = arguments->operand_count ? arguments->operands[0] : "trace.dat";
	options.writer = strcmp(writer, "sql") == 0 ? TD_WRITER_SQL : TD_WRITER_BULK;
	options.events = events.items;
	options.filters = filters.items;
	options.maps = maps.items;
	options.from = arguments->selection.from;
	options.to = arguments->selection.to;
	options.cpus = arguments->selection.cpus;
	options.observer = arguments->observer;

	cli_end_on_interrupt();
	struct td_import_summary summary = { sizeof(summary) };
	char *beside = cli_allocated(td_import_default_output(input));
	const char *output = options.into ?: options.output ?: beside;
	size_t kept_before = count_kept(output);
	struct td_error *error = td_import(input, &options, &summary);
	if (count_kept(output) > kept_before)
		cli_note("an earlier database that nothing can make again is now %s.old.%zu; "
			 "such files stay until you delete them",
			 output, kept_before + 1);
	if (!error && !arguments->quiet) {
		if (!summary.reused)
			print_summary(&summary, output);
		if (summary.verified)
			print_verdict(&summary, output);
	}
	free(beside);
	int status = cli_finish(error, NULL);
	bool in_part = summary.partial || (options.verify && !summary.verified);
	return status == CLI_DONE && in_part ? CLI_PARTIAL : status;
}
