/* tdbatch: reports on many traces, and one database over all of them. */
#include "cli/cli.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <td/batch.h>
#include <td/units.h>

static struct td_batch_options options = { sizeof(options) };
static struct td_slurm_options slurm_options = { sizeof(slurm_options) };
static struct cli_list budget_texts, budget_files, sbatch_arguments;
static const char *timeout_text, *shard_text;
static bool merge_only, slurm, follow;

static const struct cli_tool tool = {
	.name = "tdbatch",
	.summary = "Report on many traces, and gather them in one database",
	.usage = "DIR|FILE... -o OUT [OPTION]...\n"
		 "--list FILE -o OUT [OPTION]...\n"
		 "--merge -o OUT",
	.description =
		"Finds the traces in each DIR by their content, and writes a report for each. "
		"OUT/index.html summarises them all, and OUT/fleet.db has the same figures as tables. Run "
		"the same command again to resume after an interruption, or to add new and changed traces. "
		"Traces that have not changed are not analysed again.\n\n"
		"The exit status is 4 if any trace exceeds a budget. Otherwise it is 5 if a budget cannot "
		"be judged on some trace, or on a file that may be a trace but cannot be read. Otherwise it "
		"is 3 if a trace failed, or was damaged and read only in part.",
	.examples =
		"# Which of last night's traces are bad, and why?\n"
		"tdbatch traces/ -o out --budget 'wakeup comm=audio* p99<200us'\n"
		"# The fleet's 99th percentile, by kernel\n"
		"tdsql out/fleet.db \"SELECT kernel, merged_percentile(histogram, 99) FROM latency JOIN trace "
		"USING (trace_id) WHERE kind = 'wakeup' GROUP BY kernel\"\n"
		"# On a cluster\n"
		"tdbatch /shared/traces -o /shared/out --slurm --sbatch=--partition=short --wait\n",
	.options =
		(const struct cli_option[]){
			{ "output", 'o', "OUT", "The folder to write", .text = &options.output,
			  .is_output = true },
			{ "force", 'f', NULL, "Replace a fleet.db or an index.html that no batch wrote",
			  .flag = &options.force },
			{ "list", 0, "FILE",
			  "Read the names of files and folders from FILE, separated by newlines or NULs",
			  .text = &options.list },
			{ "jobs", 'j', "N", "Analyse N traces at a time (default: one for each core)",
			  .number = &options.jobs },
			{ "timeout", 0, "TIME",
			  "Give up on a trace after TIME, such as 30s (default: 10min; 0 for no limit)",
			  .text = &timeout_text },
			{ "budget", 'b', "BUDGET",
			  "Check each trace against BUDGET, as tdreport does; may be repeated",
			  .list = &budget_texts },
			{ "budgets", 0, "FILE", "Read budgets from FILE, one on each line",
			  .list = &budget_files },
			{ "keep-db", 0, NULL, "Keep each trace's database, in OUT/databases",
			  .flag = &options.keep_db },
			{ "no-reports", 0, NULL, "Skip each trace's own HTML report",
			  .flag = &options.no_reports },
			{ "sysroot", 0, "DIR", "Find the traced machines' programs and libraries under DIR",
			  .text = &options.sysroot },
			{ "shard", 0, "I/N",
			  "Analyse only shard I of N, and do not merge; I may run from 0 to N-1 or from 1 to N",
			  .text = &shard_text },
			{ "merge", 0, NULL, "Only write fleet.db and index.html, from the results so far",
			  .flag = &merge_only },
			{ "slurm", 0, NULL,
			  "Submit the work to Slurm: an array with a task for each shard, then a job that merges",
			  .flag = &slurm },
			{ "sbatch", 0, "ARG", "Pass ARG to sbatch; may be repeated",
			  .list = &sbatch_arguments },
			{ "shards", 0, "N",
			  "Split the traces among N tasks (default: chosen from the number of traces)",
			  .number = &slurm_options.shards },
			{ "throttle", 0, "N", "Run no more than N of the array's tasks at a time",
			  .number = &slurm_options.throttle },
			{ "wait", 0, NULL, "Wait for Slurm's jobs to end, and exit with the batch's status",
			  .flag = &follow },
			{ 0 },
		},
	.shared = CLI_SELECTION | CLI_DEFINITIONS,
	.max_operands = -1,
};

static void check_usage(const struct cli_arguments *arguments)
{
	if (!options.output)
		cli_usage_error("name the folder to write with -o");
	if (!arguments->operand_count && !options.list && !merge_only && !shard_text)
		cli_usage_error("name a folder of traces, files, or a --list");
	if (merge_only + slurm + !!shard_text > 1)
		cli_usage_error("--shard, --merge and --slurm exclude each other");
	if (!slurm && (follow || sbatch_arguments.count || slurm_options.shards || slurm_options.throttle))
		cli_usage_error("--wait, --sbatch, --shards and --throttle need --slurm");
}

/** A bare number is in seconds, as for timeout(1). */
static int64_t parse_timeout(const char *text)
{
	char *with_unit;
	int size = asprintf(&with_unit, "%s%s", text, text[strspn(text, "0123456789.")] ? "" : "s");
	with_unit = cli_allocated(size < 0 ? NULL : with_unit);
	int64_t timeout;
	struct td_error *error = td_duration_parse(with_unit, &timeout);
	free(with_unit);
	if (error)
		cli_usage_error("--timeout: %s", td_error_message(error));
	return timeout ?: INT64_MAX;
}

/** Shard N of N is shard 0, so that both 0 to N - 1 and 1 to N cover all. */
static void parse_shard(const char *text, unsigned *shard, unsigned *shards)
{
	char first[10], second[10], more;
	bool valid = sscanf(text, "%9[0-9]/%9[0-9]%c", first, second, &more) == 2;
	*shard = valid ? strtoul(first, NULL, 10) : 0;
	*shards = valid ? strtoul(second, NULL, 10) : 0;
	if (!*shards || *shard > *shards)
		cli_usage_error("--shard takes I/N, such as 0/4, with I no more than N; not '%s'", text);
	*shard %= *shards;
}

static void print_count(int64_t count, const char *what)
{
	if (count)
		printf(", %s %s", td_count_text(count).text, what);
}

static void print_summary(const struct td_batch_summary *summary)
{
	printf("%s trace%s: %s ok", td_count_text(summary->traces).text, summary->traces == 1 ? "" : "s",
	       td_count_text(summary->traces - summary->partial - summary->failed).text);
	print_count(summary->partial, "salvaged");
	print_count(summary->failed, "failed");
	print_count(summary->exceeded, "over budget");
	print_count(summary->unjudged, "not judged");
	if (!merge_only && !slurm)
		printf("; %s analysed now", td_count_text(summary->analysed).text);
	if (summary->skipped)
		printf("; %s other file%s skipped", td_count_text(summary->skipped).text,
		       summary->skipped == 1 ? "" : "s");
	putchar('\n');
	if (shard_text)
		return;
	td_print_safely(options.output, stdout);
	puts(options.output[strlen(options.output) - 1] == '/' ? "index.html" : "/index.html");
}

static struct td_error *run_on_slurm(struct td_batch *batch, bool quiet, struct td_batch_summary *summary)
{
	char *program = realpath("/proc/self/exe", NULL);
	slurm_options.program = program ?: tool.name;
	slurm_options.arguments = sbatch_arguments.items;
	struct td_slurm_jobs jobs = { sizeof(jobs) };
	struct td_error *error = td_batch_submit(batch, &slurm_options, &jobs);
	free(program);
	if (error)
		return error;
	if (!quiet && jobs.shards)
		printf("Submitted job array %" PRIu64 ": %s to analyse, in %u shard%s\n", jobs.array_id,
		       td_count_text(jobs.traces).text, jobs.shards, jobs.shards == 1 ? "" : "s");
	if (!quiet)
		printf("Submitted job %" PRIu64 " to merge\n", jobs.merge_id);
	fflush(stdout);
	error = follow ? td_batch_wait(batch, summary) : NULL;
	if (error && cli_interrupted())
		cli_note("the jobs go on; scancel ends them");
	return error;
}

static struct td_error *run_here(struct td_batch *batch, unsigned shard, unsigned shards,
				 struct td_batch_summary *summary)
{
	struct td_error *error = merge_only ? NULL : td_batch_run(batch, shard, shards, summary);
	if (error || shard_text)
		return error;
	int64_t analysed = summary->analysed;
	error = td_batch_merge(batch, summary);
	summary->analysed = analysed;
	return error;
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	check_usage(arguments);
	unsigned shard = 0, shards = 1;
	if (shard_text)
		parse_shard(shard_text, &shard, &shards);
	options.timeout = timeout_text ? parse_timeout(timeout_text) : 0;
	options.inputs = (const char *const *)arguments->operands;
	options.selection = arguments->selection;
	options.observer = arguments->observer;
	options.keep_settings = merge_only;

	struct td_budgets *budgets = NULL;
	struct td_batch *batch = NULL;
	struct td_batch_summary summary = { sizeof(summary) };
	struct td_error *error = cli_read_budgets(&budget_files, &budget_texts, &budgets);
	options.budgets = budgets;
	options.definitions = cli_definitions();
	error = error ?: td_batch_open(&options, &batch);
	cli_end_on_interrupt();
	if (!error)
		error = slurm ? run_on_slurm(batch, arguments->quiet, &summary)
			      : run_here(batch, shard, shards, &summary);
	if (!error && !arguments->quiet && (!slurm || follow))
		print_summary(&summary);
	td_batch_close(batch);
	td_budgets_free(budgets);
	int status = cli_finish(error, NULL);
	if (status != CLI_DONE)
		return status;
	if (summary.exceeded || summary.unjudged)
		return summary.exceeded ? CLI_BUDGET_EXCEEDED : CLI_BUDGET_UNKNOWN;
	return summary.failed || summary.partial ? CLI_PARTIAL : CLI_DONE;
}
