/* tdreport: a post-mortem report on a trace, and latency budgets for CI. */
#include "cli/cli.h"

#include <string.h>
#include <td/report.h>

static struct td_report_options options = { sizeof(options) };
static struct td_output_options writing = { sizeof(writing) };
static struct cli_list outputs, plots, budget_texts, budget_files;
static const char *format_name, *junit, *host;

static const struct cli_tool tool = {
	.name = "tdreport",
	.summary = "Report on a trace, and check it against latency budgets",
	.usage = "TRACE [-o FILE] [--budget BUDGET]... [OPTION]...",
	.description =
		"Prints a one-screen summary of the trace. With -o it writes the whole report, as .html, "
		".md, .json or .txt. The HTML is one file that needs no network.\n\n"
		"A budget is a limit on a latency, such as 'wakeup comm=audio* p99<200us'. It starts with a "
		"kind of latency (see tdlat --list). Any of comm=, pid=, cpu=, name=, priority=, buffer=, "
		"from= and to= may narrow it. It ends with upper or lower limits on max, min, mean, total, "
		"count or a percentile. With budgets, the verdicts are printed in place of the summary.\n\n"
		"The exit status is 4 if a budget is exceeded. Otherwise it is 5 if one cannot be judged, "
		"because nothing matches it or because lost events could hide a breach.",
	.examples = "# What happened?\n"
		    "tdreport trace.dat\n"
		    "# One file for a bug report\n"
		    "tdreport trace.dat -o report.html\n"
		    "# Fail a CI job\n"
		    "tdreport trace.dat --budget 'wakeup comm=audio* p99<200us' --junit budgets.xml\n",
	.options =
		(const struct cli_option[]){
			{ "output", 'o', "FILE",
			  "Write the report, in the format of FILE's extension; may be repeated",
			  .list = &outputs, .is_output = true },
			{ "force", 0, NULL, "Overwrite a file that is not an earlier report",
			  .flag = &writing.force },
			{ "format", 0, "FORMAT", "summary (default), text, markdown, html or json",
			  .text = &format_name },
			{ "incidents", 0, "N", "Explain the N worst delays (default: 5)",
			  .number = &options.incidents },
			{ "limit", 'n', "N", "Show N rows in each ranking (default: 20, and 100 for wakeups)",
			  .number = &options.rows },
			{ "host", 0, "TRACE", "Follow a guest's delays into the host's TRACE",
			  .text = &host },
			{ "plot", 0, "EVENT.FIELD[:KEY]",
			  "Plot a numeric field over time, with a line for each value of KEY; may be repeated",
			  .list = &plots },
			{ "budget", 'b', "BUDGET", "Check the trace against BUDGET; may be repeated",
			  .list = &budget_texts },
			{ "budgets", 0, "FILE", "Read budgets from FILE, one on each line",
			  .list = &budget_files },
			{ "junit", 0, "FILE", "Write the verdicts on the budgets as JUnit XML",
			  .text = &junit, .is_output = true },
			{ 0 },
		},
	.shared = CLI_SELECTION | CLI_SYMBOLS | CLI_TOPOLOGY | CLI_DEFINITIONS,
	.min_operands = 1,
	.max_operands = 1,
};

static bool is_standard_output(const char *path)
{
	return strcmp(path, "-") == 0;
}

/** --format, or else the extension of @path. */
static enum td_report_format format_of(const char *path)
{
	const char *extension = strrchr(path, '.');
	const char *name = format_name
				   ?: is_standard_output(path) ? "summary"
			      : extension		       ? extension + 1
							       : "";
	enum td_report_format format;
	struct td_error *error = td_report_format_parse(name, &format);
	if (!error)
		return format;
	td_error_free(error);
	if (format_name)
		cli_usage_error("'%s' is not a format of reports: use summary, text, markdown, html or json",
				format_name);
	cli_usage_error("%s: name it .html, .md, .json or .txt, or give --format", path);
}

static void check_usage(void)
{
	if (junit && !budget_texts.count && !budget_files.count)
		cli_usage_error("--junit needs --budget or --budgets");
	format_of("-");
	for (size_t i = 0; i < outputs.count; i++)
		format_of(outputs.items[i]);
}

static struct td_error *check_outputs(void)
{
	writing.inputs = cli_inputs();
	struct td_error *error = junit ? td_junit_check_output(junit, &writing) : NULL;
	for (size_t i = 0; !error && i < outputs.count; i++)
		if (!is_standard_output(outputs.items[i]))
			error = td_report_check_output(outputs.items[i], &writing);
	return error;
}

static struct td_error *write_report(struct td_db *db, bool color, bool *printed)
{
	struct td_report *report = NULL;
	struct td_error *error = td_report_new(db, &options, &report);
	for (size_t i = 0; !error && i < (outputs.count ?: 1); i++) {
		const char *path = outputs.count ? outputs.items[i] : "-";
		*printed |= is_standard_output(path);
		error = is_standard_output(path)
				? td_report_print(report, format_of(path), color, stdout)
				: td_report_save_with(report, format_of(path), path, &writing);
	}
	td_report_free(report);
	return error;
}

/** A log must tell why the job failed, even when the report went to a file. */
static struct td_error *print_verdicts(const struct td_verdicts *verdicts, bool color)
{
	struct td_report *report = NULL;
	struct td_error *error = td_report_of_verdicts(verdicts, &report);
	error = error ?: td_report_print(report, TD_REPORT_SUMMARY, color, stdout);
	td_report_free(report);
	return error;
}

static struct td_error *run(struct td_db *db, const struct td_budgets *budgets, bool color,
			    enum td_outcome *outcome)
{
	struct td_verdicts *verdicts = NULL;
	struct td_error *error =
		budgets ? td_budgets_judge(budgets, db, &options.selection, &verdicts) : NULL;
	options.verdicts = verdicts;
	bool printed = false;
	if (!error && (!budgets || outputs.count || format_name))
		error = write_report(db, color, &printed);
	if (verdicts) {
		*outcome = td_verdicts_outcome(verdicts);
		if (!error && junit)
			error = td_verdicts_save_junit_with(&options.verdicts, 1, junit, &writing);
		if (!error && !printed)
			error = print_verdicts(verdicts, color);
	}
	td_verdicts_free(verdicts);
	return error;
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	check_usage();
	options.selection = arguments->selection;
	options.plots = plots.items;
	options.no_stacks = !outputs.count && format_of("-") == TD_REPORT_SUMMARY;

	struct td_budgets *budgets = NULL;
	struct td_db *db = NULL;
	enum td_outcome outcome = TD_BUDGET_MET;
	struct td_error *error = check_outputs() ?: cli_read_budgets(&budget_files, &budget_texts, &budgets);
	error = error ?: cli_open(arguments->operands[0], false, &db) ?: cli_open_host(host, &options.host);
	error = error ?: run(db, budgets, arguments->print.color, &outcome);
	td_budgets_free(budgets);
	td_db_close(options.host);
	int status = cli_finish(error, db);
	if (outcome == TD_BUDGET_MET || (status != CLI_DONE && status != CLI_PARTIAL))
		return status;
	return outcome == TD_BUDGET_EXCEEDED ? CLI_BUDGET_EXCEEDED : CLI_BUDGET_UNKNOWN;
}
