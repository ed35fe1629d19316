#include "cli/cli.h"

#include <td/why.h>

static struct td_why_options options = { .size = sizeof(options) };
static bool findings;

static const struct cli_tool tool = {
	.name = "tdwhy",
	.summary = "Explain a delay: who and what took the time",
	.usage = "TRACE [--pid LIST | --comm GLOB] [--worst N]\n"
		 "TRACE --pid PID --at T\n"
		 "TRACE --pid PID --from T --to T\n"
		 "TRACE --findings",
	.description =
		"Explains the worst waits for a CPU, and the worst sleeps that another thread ended. A sleep is\n"
		"followed through its chain of wakers, and ranked by how long that chain was kept from running.\n"
		"The parts of a delay add up to it exactly.\n"
		"\n"
		"With one thread, --from and --to explain that window of its life. With several threads or with\n"
		"--worst, they limit the search.",
	.examples = "# The worst delay in the trace\n"
		    "tdwhy trace.dat\n"
		    "# The three worst of the audio threads\n"
		    "tdwhy trace.dat --comm 'audio*' --worst 3\n"
		    "# What thread 1234 was waiting for at that time\n"
		    "tdwhy trace.dat --pid 1234 --at 9.7300\n"
		    "# Inversions, hogs, storms and the like, in the whole trace\n"
		    "tdwhy trace.dat --findings",
	.options =
		(const struct cli_option[]){
			{ "worst", 'n', "N", "Explain the N worst delays (default: 1)",
			  .number = &options.worst },
			{ "at", 0, "T", "Explain the whole time off the CPU that holds T",
			  .text = &options.at },
			{ "realtime", 0, NULL, "Rank only real-time threads", .flag = &options.realtime },
			{ "waits", 0, NULL, "Rank only waits for a CPU, and no sleeps",
			  .flag = &options.waits_only },
			{ "findings", 0, NULL, "List known kinds of trouble instead", .flag = &findings },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_SELECTION,
	.min_operands = 1,
	.max_operands = 1,
};

static void check_usage(const struct td_selection *selection)
{
	if (findings && (options.at || options.worst || options.realtime || options.waits_only))
		cli_usage_error("--findings does not go with --at, --worst, --realtime or --waits");
	if (options.at && (selection->from || selection->to))
		cli_usage_error("give --at, or --from and --to, but not both");
	if (options.at && !selection->pids && !selection->comm)
		cli_usage_error("--at needs a thread: add --pid or --comm");
}

static struct td_error *print_answer(struct td_db *db, const struct cli_arguments *arguments)
{
	struct td_why *why = NULL;
	options.selection = arguments->selection;
	struct td_error *error =
		findings ? td_why_find(db, &options.selection, &why) : td_why_explain(db, &options, &why);
	if (error)
		return error;
	error = td_why_print(why, &arguments->print, stdout);
	enum td_format format = arguments->print.format;
	if (format != TD_FORMAT_TABLE && format != TD_FORMAT_MARKDOWN)
		for (size_t i = 0; td_why_note(why, i); i++)
			cli_note("note: %s", td_why_note(why, i));
	td_why_free(why);
	return error;
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	check_usage(&arguments->selection);
	struct td_db *db = NULL;
	struct td_error *error = cli_open(arguments->operands[0], false, &db);
	if (!error)
		error = print_answer(db, arguments);
	return cli_finish(error, db);
}
