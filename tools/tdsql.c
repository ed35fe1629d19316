/* tdsql: SQL on a trace. */
#include "tdsql/session.h"

#include <string.h>
#include <unistd.h>

static struct session session;
static struct cli_list files, attachments;
static const char *shown;
static bool writable, listing;

static const struct cli_tool tool = {
	.name = "tdsql",
	.summary = "Query a trace with SQL",
	.usage = "TRACE [SQL | @QUERY | .COMMAND]... [OPTION]...\n--list\n--show QUERY",
	.description =
		"TRACE is a database, or anything that tdimport reads. With no SQL, tdsql reads standard input, "
		"or shows a prompt if that is a terminal. The command .tables lists the tables, .describe TABLE "
		"explains the columns, and .help lists the other commands.\n\n"
		"--from, --to and --buffer apply to the saved queries, and to SQL that uses :from, :to and "
		":buffer_id.",
	.examples =
		"# Count the events of each kind\n"
		"tdsql trace.dat 'SELECT name, count(*) FROM events GROUP BY name'\n"
		"# Run a saved query on the last second\n"
		"tdsql trace.dat @cpu-by-thread --from -1s\n"
		"# One thread's waits for a CPU, for a spreadsheet\n"
		"tdsql trace.dat 'SELECT ts, dur FROM sched_wait WHERE pid = :pid' --param pid=128 --format csv\n"
		"# Compare two traces\n"
		"tdsql new.dat --attach old=old.dat 'SELECT max(dur) FROM old.sched_wait'\n"
		"# Explore at a prompt\n"
		"tdsql trace.dat",
	.options =
		(const struct cli_option[]){
			{ "file", 'f', "FILE", "Run the SQL of FILE first; - is standard input",
			  .list = &files },
			{ "param", 'p', "NAME=VALUE", "Give :NAME a value", .list = &session.parameters },
			{ "attach", 0, "NAME=TRACE", "Read another trace's tables as NAME.table",
			  .list = &attachments },
			{ "write", 0, NULL, "Allow changes to the database", .flag = &writable },
			{ "plain", 0, NULL, "Show times, durations and addresses as plain numbers",
			  .flag = &session.plain_numbers },
			{ "timer", 0, NULL, "Say how long each query takes", .flag = &session.timer },
			{ "list", 'l', NULL, "List the saved queries", .flag = &listing },
			{ "show", 0, "QUERY", "Print a saved query's SQL", .text = &shown },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_WINDOW | CLI_BUFFER | CLI_SYMBOLS | CLI_TOPOLOGY,
	.max_operands = -1,
};

/* They make one script, so that their changes stand or fall together. */
static struct td_error *run_operands(char **operands)
{
	struct text script = { 0 };
	for (; *operands; operands++) {
		if (script.size)
			text_add(&script, "\n;\n", 3);
		text_add(&script, *operands, strlen(*operands));
	}
	struct td_error *error = script.size ? session_run_script(&session, script.data) : NULL;
	text_clear(&script);
	return error;
}

static struct td_error *run(char **operands)
{
	struct td_error *error = cli_open(operands[0], writable, &session.db);
	for (size_t i = 0; !error && i < attachments.count; i++)
		error = session_attach(&session, attachments.items[i]);
	for (size_t i = 0; !error && i < files.count; i++)
		error = session_run_file(&session, files.items[i]);
	if (error)
		return error;
	if (operands[1] || files.count)
		error = run_operands(operands + 1);
	else
		error = isatty(STDIN_FILENO) ? run_prompt(&session) : session_run_file(&session, "-");
	return error ? error : td_query_finish(session.db);
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	session.print = arguments->print;
	session.selection = &arguments->selection;
	if (listing || shown)
		return cli_finish(listing ? list_queries(&session, "") : show_query(&session, shown), NULL);
	cli_require_operands(1);
	if (strcmp(arguments->operands[0], "-") == 0 && arguments->operand_count == 1 && !files.count)
		cli_usage_error("standard input holds the trace, so give the SQL as an argument or with -f");
	for (size_t i = 0; i < session.parameters.count; i++)
		cli_list_add(&session.unused_parameters, session.parameters.items[i]);
	struct td_error *error = run(arguments->operands);
	for (size_t i = 0; !error && i < session.unused_parameters.count; i++) {
		const char *assignment = session.unused_parameters.items[i];
		cli_note("warning: the SQL does not use :%.*s", (int)strcspn(assignment, "="), assignment);
	}
	int status = cli_finish(error, session.db);
	return status == CLI_DONE && session.partial ? CLI_PARTIAL : status;
}
