/* .tables, .describe and the other commands, and @name for a saved query. */
#include "tdsql/session.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <td/guess.h>

static struct td_error *print_and_free(struct session *session, struct td_error *error,
				       struct td_table *table)
{
	if (!error)
		error = td_table_print(table, &session->print, stdout);
	td_table_free(table);
	return error;
}

struct td_error *session_attach(struct session *session, const char *assignment)
{
	const char *equals = strchr(assignment, '=');
	if (!equals || equals == assignment || !equals[1])
		return td_error_new(TD_E_INVALID, "a trace is attached as name=TRACE, not '%s'", assignment);
	struct td_db *other = NULL;
	struct td_error *error = cli_open(equals + 1, false, &other);
	if (error)
		return error;
	char *name = cli_allocated(strndup(assignment, equals - assignment));
	error = td_query_attach(session->db, name, other);
	session->partial |= !error && td_db_is_partial(other);
	free(name);
	td_db_close(other);
	return error;
}

static struct td_error *list_tables(struct session *session, const char *glob)
{
	struct td_table *table = NULL;
	struct td_error *error = td_query_tables(session->db, *glob ? glob : NULL, &table);
	return print_and_free(session, error, table);
}

static struct td_error *describe(struct session *session, const char *name)
{
	struct td_table *table = NULL;
	struct td_error *error = td_query_describe(session->db, name, &table);
	return print_and_free(session, error, table);
}

struct td_error *list_queries(struct session *session, const char *unused)
{
	(void)unused;
	struct td_table *table = NULL;
	struct td_error *error = td_query_list(&table);
	return print_and_free(session, error, table);
}

struct td_error *show_query(struct session *session, const char *name)
{
	(void)session;
	const char *sql;
	struct td_error *error = td_query_saved(name + (*name == '@'), &sql);
	if (!error)
		fputs(sql, stdout);
	return error;
}

static struct td_error *set_format(struct session *session, const char *name)
{
	return td_format_parse(name, &session->print.format);
}

static struct td_error *set_switch(bool *setting, const char *word)
{
	if (*word && strcmp(word, "on") != 0 && strcmp(word, "off") != 0)
		return td_error_new(TD_E_INVALID, "write on or off, not '%s'", word);
	*setting = *word ? strcmp(word, "on") == 0 : !*setting;
	return NULL;
}

static struct td_error *set_timer(struct session *session, const char *word)
{
	return set_switch(&session->timer, word);
}

static struct td_error *set_plain(struct session *session, const char *word)
{
	return set_switch(&session->plain_numbers, word);
}

static struct td_error *set_parameter(struct session *session, const char *assignment)
{
	if (*assignment == '=' || !strchr(assignment, '='))
		return td_error_new(TD_E_INVALID, "usage: .param NAME=VALUE");
	cli_list_add(&session->parameters, cli_allocated(strdup(assignment)));
	return NULL;
}

static struct td_error *quit(struct session *session, const char *unused)
{
	(void)unused;
	session->ended = true;
	return NULL;
}

static struct td_error *print_help(struct session *session, const char *unused);

static const struct command {
	const char *name, *argument; // an argument in brackets is optional
	const char *help;
	struct td_error *(*run)(struct session *session, const char *argument);
} commands[] = {
	{ ".tables", "[GLOB]", "List the tables, with their row counts", list_tables },
	{ ".describe", "TABLE", "Say what each column means", describe },
	{ ".schema", "TABLE", "The same", describe },
	{ ".list", "", "List the saved queries; @NAME runs one", list_queries },
	{ ".show", "NAME", "Print a saved query's SQL", show_query },
	{ ".format", "FORMAT", "table, csv, tsv, json or markdown", set_format },
	{ ".plain", "[on|off]", "Show times, durations and addresses as plain numbers", set_plain },
	{ ".timer", "[on|off]", "Say how long each query takes", set_timer },
	{ ".param", "NAME=VALUE", "Give :NAME a value", set_parameter },
	{ ".attach", "NAME=TRACE", "Read another trace's tables as NAME.table", session_attach },
	{ ".read", "FILE", "Run the SQL and commands of a file", session_run_file },
	{ ".help", "", "Show this list", print_help },
	{ ".quit", "", "Leave, as Ctrl-D does", quit },
	{ ".exit", "", "The same", quit },
	{ 0 },
};

static struct td_error *print_help(struct session *session, const char *unused)
{
	(void)session, (void)unused;
	for (const struct command *command = commands; command->name; command++)
		printf("%-9s %-10s  %s\n", command->name, command->argument, command->help);
	puts("\nSQL ends with a semicolon. Tab completes a name, and Ctrl-C stops a query.");
	return NULL;
}

const char *command_name(size_t index)
{
	return commands[index].name;
}

/* Without the spaces around it, a final semicolon, or quotes. */
static char *trimmed(char *text)
{
	text += strspn(text, " \t");
	size_t size = strlen(text);
	while (size && (isspace((unsigned char)text[size - 1]) || text[size - 1] == ';'))
		size--;
	bool quoted = size >= 2 && strchr("'\"", *text) && text[size - 1] == *text;
	text[size - quoted] = '\0';
	return text + quoted;
}

static struct td_error *run_saved(struct session *session, const char *name)
{
	const char *sql;
	return td_query_saved(name, &sql) ?: session_run_sql(session, sql);
}

struct td_error *session_run_command(struct session *session, char *line)
{
	char *rest = trimmed(line);
	if (*rest == '@')
		return run_saved(session, rest + 1);
	const char *name = strsep(&rest, " \t"), *argument = rest ? trimmed(rest) : "";
	struct td_guess guess = { .word = name };
	for (const struct command *command = commands; command->name; command++) {
		td_guess_offer(&guess, command->name);
		if (strcmp(command->name, name) != 0)
			continue;
		if (*command->argument != '[' && !*argument != !*command->argument)
			return td_error_new(TD_E_INVALID, "usage: %s %s", name, command->argument);
		return command->run(session, argument);
	}
	if (guess.best)
		return td_error_new(TD_E_INVALID, "unknown command %s; did you mean %s?", name, guess.best);
	return td_error_new(TD_E_INVALID, "unknown command %s; .help lists them", name);
}
