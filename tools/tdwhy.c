#include "cli/cli.h"

#include <td/why.h>

static struct td_why_options options = { .size = sizeof(options) };
static bool findings;
static const char *host_path;

static const struct cli_tool tool = {
	.name = "tdwhy",
	.summary = "Explain a delay: who and what took the time",
	.usage = "TRACE [--pid LIST | --comm GLOB] [--kind KIND] [--worst N]\n"
		 "TRACE --pid PID --at T\n"
		 "TRACE --pid PID --from T --to T\n"
		 "TRACE --on-cpu N [--at T | --from T --to T]\n"
		 "TRACE --findings",
	.description =
		"Finds a thread's worst delay, and gives its reason and its culprit. The reason may be a "
		"busy CPU, interrupts, throttling, a lock, a slow peer, a disk, memory, a stop or a late "
		"timer. The parts of a delay add up to its length exactly. A thread that only waits for "
		"work, or for its timer, does not count as delayed.\n\n"
		"If you select one thread, --from and --to ask what it did in that whole window. If you "
		"select several, or give --worst or --kind, they only limit where to search for delays.",
	.examples = "# The worst delay in the trace\n"
		    "tdwhy trace.dat\n"
		    "# The three worst of the audio threads\n"
		    "tdwhy trace.dat --comm 'audio*' --worst 3\n"
		    "# What thread 1234 was waiting for at that time\n"
		    "tdwhy trace.dat --pid 1234 --at 9.7300\n"
		    "# The slowest cycle of a periodic thread\n"
		    "tdwhy trace.dat --comm control --kind cycle\n"
		    "# What disturbed CPU 3 at that time\n"
		    "tdwhy trace.dat --on-cpu 3 --at 57.0708\n"
		    "# A guest's delay, followed into its host\n"
		    "tdwhy trace-guest.dat --host trace.dat --comm control\n"
		    "# All the trouble in the trace, the most harmful first\n"
		    "tdwhy trace.dat --findings",
	.options =
		(const struct cli_option[]){
			{ "worst", 'n', "N", "Explain the N worst delays (default: 1)",
			  .number = &options.worst },
			{ "at", 0, "T", "Explain the thread's whole time off the CPU around T",
			  .text = &options.at },
			{ "kind", 0, "KIND",
			  "Explain the worst samples of this kind of latency (see tdlat --list), such as cycle",
			  .text = &options.kind },
			{ "on-cpu", 0, "N",
			  "Explain what ran on CPU N at the time of --at, or between --from and --to",
			  .text = &options.on_cpu },
			{ "host", 0, "TRACE", "Follow a guest's delays into the host's TRACE",
			  .text = &host_path },
			{ "realtime", 0, NULL, "Rank only real-time threads", .flag = &options.realtime },
			{ "waits", 0, NULL, "Rank only waits for a CPU, and no sleeps",
			  .flag = &options.waits_only },
			{ "findings", 0, NULL,
			  "List the known kinds of trouble in the trace, such as priority inversion",
			  .flag = &findings },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_SELECTION | CLI_SYMBOLS | CLI_TOPOLOGY | CLI_DEFINITIONS,
	.min_operands = 1,
	.max_operands = 1,
};

static void check_usage(const struct td_selection *selection)
{
	bool ranks = options.worst || options.realtime || options.waits_only || options.kind;
	if (findings && (ranks || options.at || options.on_cpu))
		cli_usage_error(
			"--findings does not go with --at, --kind, --on-cpu, --worst, --realtime or --waits");
	if (options.on_cpu && (ranks || selection->pids || selection->comm || selection->cpus))
		cli_usage_error("--on-cpu takes a time or a window, and no other selection");
	if (options.kind && (options.at || options.waits_only))
		cli_usage_error("--kind does not go with --at or --waits");
	if (options.at && (selection->from || selection->to))
		cli_usage_error("give --at, or --from and --to, but not both");
	if (options.at && !options.on_cpu && !selection->pids && !selection->comm)
		cli_usage_error("--at needs a thread: add --pid or --comm, or --on-cpu for a CPU");
}

static struct td_error *print_answer(struct td_db *db, const struct cli_arguments *arguments)
{
	struct td_why *why = NULL;
	options.selection = arguments->selection;
	struct td_error *error =
		findings ? td_why_search(db, &options, &why) : td_why_explain(db, &options, &why);
	if (error)
		return error;
	error = td_why_print(why, &arguments->print, stdout);
	if (!cli_is_for_people())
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
	struct td_error *error = cli_open(arguments->operands[0], false, &db) ?: cli_open_host(host_path, &options.host) ?: print_answer(db, arguments);
	td_db_close(options.host);
	return cli_finish(error, db);
}
