#include "cli/cli.h"

#include <limits.h>
#include <td/diff.h>

enum {
	ROWS_FOR_PEOPLE = 20,
};

static struct td_diff_options options = { .size = sizeof(options) };
static unsigned limit = UINT_MAX;

static const struct cli_tool tool = {
	.name = "tddiff",
	.summary = "Show what got slower between two traces, and why",
	.usage = "BEFORE AFTER",
	.description =
		"Compares each kind of latency, CPU time, event rates and counters. Threads are matched by "
		"name, not by pid. The changes that cost the most time come first, each with the cause of "
		"delay that grew the most.\n\n"
		"Figures vary even within one trace. A row counts as changed only if the two traces differ "
		"by more than that variation, with a stricter test when there are many rows. Other rows are "
		"marked as noise. An outlier is a single delay that is far longer than any in BEFORE.",
	.examples = "# What changed with the new kernel\n"
		    "tddiff old.dat new.dat\n"
		    "# Only the wakeups of the audio threads, after a second of warming up\n"
		    "tddiff old.dat new.dat --kind wakeup --comm 'audio*' --from +1s",
	.options =
		(const struct cli_option[]){
			{ "kind", 'k', "KIND",
			  "Compare only KIND: a kind of latency (see tdlat --list), cpu, event or counter",
			  .text = &options.kind },
			{ "limit", 'n', "N", "Show N rows, or all for 0 (default: 20 in a table)",
			  .number = &limit },
			{ "all", 0, NULL, "Show the rows that did not change too", .flag = &options.all },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_SELECTION | CLI_DEFINITIONS,
	.min_operands = 2,
	.max_operands = 2,
};

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	options.selection = arguments->selection;
	options.for_people = cli_is_for_people();
	if (limit != UINT_MAX)
		options.limit = limit;
	else if (options.for_people && !options.all)
		options.limit = ROWS_FOR_PEOPLE;

	struct td_db *before = NULL, *after = NULL;
	struct td_table *table = NULL;
	struct td_error *error = cli_open(arguments->operands[0], false, &before);
	if (!error)
		error = cli_open(arguments->operands[1], false, &after);
	if (!error)
		error = td_diff(before, after, &options, &table);
	if (!error)
		error = cli_print_table(table);
	td_table_free(table);
	// The exit code tells of a salvaged trace, whichever it is.
	bool first_is_partial = before && td_db_is_partial(before);
	td_db_close(first_is_partial ? after : before);
	return cli_finish(error, first_is_partial ? before : after);
}
