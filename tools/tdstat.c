#include "cli/cli.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <td/record.h>
#include <td/units.h>

static struct td_record_options recording = { sizeof(recording) };
static struct td_counter_options showing = { sizeof(showing) };
static struct cli_list bundle_names, events, definitions;
static const char *interval, *duration;

static const struct cli_tool tool = {
	.name = "tdstat",
	.summary = "Record and show bundles of counters",
	.usage = "list [sources|events|bundles]\n"
		 "record --bundle B [-I T] (-o DB | --into DB) (-- COMMAND | --pid P | -a)\n"
		 "run CONFIG.yaml [-o DB | --into DB] [-- COMMAND | --pid P]\n"
		 "show DB [--bundle B] [--raw] [--intervals]",
	.description =
		"A bundle is a named set of counter events, together with the figures that are computed "
		"from them, such as instructions per cycle.\n\n"
		"list tells which bundles and events this machine can count. record counts until the "
		"command or process ends, or until Ctrl-C. run records what a YAML file describes, in the "
		"format of FD.io CSIT's telemetry. show prints recorded or imported counts; its DB may also "
		"be the output of perf stat, bpftool or bpftrace.",
	.examples = "# What can be counted here\n"
		    "tdstat list bundles\n"
		    "# A command's page faults, every 100 ms\n"
		    "tdstat record --bundle page-faults -I 100ms -o faults.db -- make\n"
		    "tdstat show faults.db --intervals\n"
		    "# Instructions per cycle, from perf's own output\n"
		    "tdstat show stat.csv --bundle inst-and-clock\n",
	.options =
		(const struct cli_option[]){
			{ "bundle", 'b', "B", "The bundle to record or show; may be repeated for record",
			  .list = &bundle_names },
			{ "event", 'e', "EVENT", "Record a single event, such as cycles:u or r01c2",
			  .list = &events },
			{ "define", 0, "FILE", "Read more events and bundles from this YAML file",
			  .list = &definitions },
			{ "output", 'o', "DB", "The new database to record to", .text = &recording.output,
			  .is_output = true },
			{ "into", 0, "DB", "Add the recording to this database", .text = &recording.into },
			{ "force", 'f', NULL, "Overwrite a file that is not a tdtools database",
			  .flag = &recording.force },
			{ "all-cpus", 'a', NULL, "Record the whole system, by CPU",
			  .flag = &recording.system_wide },
			{ "per-thread", 0, NULL, "With -a: count each thread instead of each CPU",
			  .flag = &recording.per_thread },
			{ "interval", 'I', "T", "Read the counters this often, such as 100ms",
			  .text = &interval },
			{ "duration", 'd', "T", "Stop recording after this long", .text = &duration },
			{ "raw", 0, NULL,
			  "Show the counts themselves, with their enabled and running times and their status",
			  .flag = &showing.raw },
			{ "intervals", 0, NULL, "Show each reading, in place of the totals",
			  .flag = &showing.intervals },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_WINDOW | CLI_THREADS | CLI_CPUS,
	.min_operands = 1,
	.max_operands = -1,
};

static struct td_error *print_and_free(struct td_error *error, struct td_table **table)
{
	error = error ?: cli_print_table(*table);
	td_table_free(*table);
	return error;
}

static void refuse_recording_options(const char *verb)
{
	if (recording.output || recording.into || recording.force || recording.system_wide ||
	    recording.per_thread || interval || duration || events.count)
		cli_usage_error("%s does not record, and takes no option of record", verb);
}

static int list(const struct cli_arguments *arguments, const struct td_bundles *bundles)
{
	static const char *const kinds[] = { "sources", "events", "bundles" };
	unsigned listing = 0;
	refuse_recording_options("list");
	for (char **word = arguments->operands + 1; *word; word++) {
		unsigned bit = 0;
		while (strcmp(kinds[bit], *word) != 0)
			if (++bit == sizeof(kinds) / sizeof(*kinds))
				cli_usage_error("list takes sources, events or bundles, not '%s'", *word);
		listing |= 1U << bit;
	}
	struct td_table *table = NULL;
	listing = listing ?: TD_LIST_SOURCES | TD_LIST_EVENTS | TD_LIST_BUNDLES;
	return cli_finish(print_and_free(td_record_list(bundles, listing, &table), &table), NULL);
}

static int show(const struct cli_arguments *arguments, const struct td_bundles *bundles)
{
	refuse_recording_options("show");
	if (arguments->operand_count != 2 || bundle_names.count > 1)
		cli_usage_error("show takes one database, and at most one bundle");
	showing.bundles = bundles;
	showing.bundle = bundle_names.count ? bundle_names.items[0] : NULL;
	showing.selection = arguments->selection;
	struct td_db *db = NULL;
	struct td_table *table = NULL;
	struct td_error *error = cli_open(arguments->operands[1], false, &db);
	return cli_finish(print_and_free(error ?: td_counter_table(db, &showing, &table), &table), db);
}

static struct td_error *prepare_recording(const struct cli_arguments *arguments, char **command)
{
	const struct td_selection *selection = &arguments->selection;
	if (selection->from || selection->to || selection->comm || selection->cpus || showing.raw ||
	    showing.intervals)
		cli_usage_error("--from, --to, --comm, --cpu, --raw and --intervals are for show");
	if (selection->pids) {
		char *end;
		long pid = strtol(selection->pids, &end, 10);
		if (*end || pid <= 0 || pid > INT_MAX)
			cli_usage_error("--pid takes the id of one process here, not '%s'", selection->pids);
		recording.pid = (int)pid;
	}
	recording.command = command;
	recording.observer = arguments->observer;
	cli_catch_interrupts();
	struct td_error *error = interval ? td_duration_parse(interval, &recording.interval) : NULL;
	return error ?: duration ? td_duration_parse(duration, &recording.duration) : NULL;
}

static int finish_recording(struct td_error *error)
{
	if (!error)
		cli_note("see the counts with: tdstat show %s", recording.into ?: recording.output);
	return cli_finish(error, NULL);
}

static int record(const struct cli_arguments *arguments, const struct td_bundles *bundles)
{
	return finish_recording(prepare_recording(arguments, arguments->operands + 1)
					?: td_record(bundles, bundle_names.items, events.items, &recording));
}

static int run(const struct cli_arguments *arguments, const struct td_bundles *bundles)
{
	(void)bundles;
	const char *config = arguments->operands[1];
	if (!config || bundle_names.count || events.count)
		cli_usage_error("run takes a file of programs, and no --bundle or --event");
	static char output[NAME_MAX + 1];
	const char *name = basename(config), *extension = strrchr(name, '.') ?: strchr(name, '\0');
	snprintf(output, sizeof(output), "%.*s.db", (int)(extension - name), name);
	if (!recording.output && !recording.into)
		recording.output = output;
	return finish_recording(prepare_recording(arguments, arguments->operands + 2)
					?: td_record_programs(config, &recording));
}

static const struct verb {
	const char *name;
	int (*act)(const struct cli_arguments *arguments, const struct td_bundles *bundles);
} verbs[] = { { "list", list }, { "record", record }, { "run", run }, { "show", show }, { 0 } };

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	const struct verb *verb = verbs;
	while (verb->name && strcmp(verb->name, arguments->operands[0]) != 0)
		verb++;
	if (!verb->name)
		cli_usage_error("'%s' is not list, record, run or show", arguments->operands[0]);
	struct td_bundles *bundles = NULL;
	struct td_error *error = td_bundles_load(definitions.items, &bundles);
	int status = error ? cli_finish(error, NULL) : verb->act(arguments, bundles);
	td_bundles_free(bundles);
	return status;
}
