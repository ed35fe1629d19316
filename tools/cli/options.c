/* Reading the command line. */
#include "cli/internal.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <td/guess.h>

const struct cli_tool *cli_tool;
struct cli_arguments cli_arguments;

const char *cli_topology;

static const char *format_name, *length;
static struct cli_list pids, cpus, comms, unwanted_comms, inputs;
static bool wants_help, wants_version;

static const struct {
	unsigned group; // 0 for every tool
	struct cli_option option;
} shared_options[] = {
	{ CLI_WINDOW,
	  { "from", 0, "T", "Start at T: 123.456789, +1.5s from the start, or -20ms before the end",
	    .text = &cli_arguments.selection.from } },
	{ CLI_WINDOW, { "to", 0, "T", "End at T", .text = &cli_arguments.selection.to } },
	{ CLI_WINDOW, { "for", 0, "D", "End D after --from, such as 20ms", .text = &length } },
	{ CLI_THREADS, { "pid", 0, "LIST", "Only these threads, such as 12,40-45", .list = &pids } },
	{ CLI_THREADS,
	  { "comm", 0, "GLOB", "Only threads whose name matches; may be repeated", .list = &comms } },
	{ CLI_THREADS,
	  { "not-comm", 0, "GLOB", "Leave out threads whose name matches; may be repeated",
	    .list = &unwanted_comms } },
	{ CLI_CPUS, { "cpu", 0, "LIST", "Only these CPUs, such as 0,2-3", .list = &cpus } },
	{ CLI_BUFFER,
	  { "buffer", 0, "NAME", "Only this ftrace instance; the main one is called top",
	    .text = &cli_arguments.selection.buffer } },
	{ CLI_TOPOLOGY,
	  { "topology", 0, "FILE", "Take the CPUs' nodes, sockets and cores from the output of lscpu -p",
	    .text = &cli_topology } },
	{ CLI_FORMAT,
	  { "format", 0, "FORMAT", "table (the default), csv, tsv, json or markdown",
	    .text = &format_name } },
	{ CLI_FORMAT,
	  { "raw-text", 0, NULL,
	    "In csv and tsv, leave text as it is, even if a spreadsheet would run it as a formula",
	    .flag = &cli_arguments.print.raw_text } },
	{ 0, { "quiet", 'q', NULL, "No progress and no warnings", .flag = &cli_arguments.quiet } },
	{ 0, { "help", 'h', NULL, "Show this help", .flag = &wants_help } },
	{ 0, { "version", 0, NULL, "Show the version", .flag = &wants_version } },
};

/* The tool's own options, then the shared ones that it takes. */
static struct cli_option *options;

static const struct cli_option *find_name(const char *name)
{
	for (const struct cli_option *option = options; option->name; option++)
		if (strcmp(option->name, name) == 0)
			return option;
	return NULL;
}

static const struct cli_option *find_letter(char letter)
{
	for (const struct cli_option *option = options; option->name; option++)
		if (option->letter == letter)
			return option;
	return NULL;
}

static size_t count_options(const struct cli_option *list)
{
	size_t count = 0;
	while (list && list[count].name)
		count++;
	return count;
}

static void gather_options(void)
{
	const size_t shared_count = sizeof(shared_options) / sizeof(*shared_options);
	const struct cli_option *const lists[] = {
		cli_tool->options,
		cli_tool->shared & CLI_DEFINITIONS ? cli_definition_options : NULL,
		cli_tool->shared & CLI_SYMBOLS ? cli_symbol_options : NULL,
	};
	size_t list_count = sizeof(lists) / sizeof(*lists), most = shared_count, count = 0;
	for (size_t list = 0; list < list_count; list++)
		most += count_options(lists[list]);
	options = cli_allocated(calloc(most + 1, sizeof(*options)));
	for (size_t list = 0; list < list_count; list++)
		for (const struct cli_option *option = lists[list]; option && option->name; option++)
			options[count++] = *option;
	for (size_t i = 0; i < shared_count; i++) {
		struct cli_option option = shared_options[i].option;
		if ((shared_options[i].group & ~cli_tool->shared) || find_name(option.name))
			continue;
		if (find_letter(option.letter))
			option.letter = 0;
		options[count++] = option;
	}
}

static unsigned read_number(const struct cli_option *option, const char *value)
{
	char *end;
	errno = 0;
	unsigned long number = strtoul(value, &end, 10);
	if (!isdigit((unsigned char)*value) || *end || errno || number > UINT_MAX)
		cli_usage_error("--%s takes a whole number up to %u, not '%s'", option->name, UINT_MAX,
				value);
	return (unsigned)number;
}

void cli_list_add(struct cli_list *list, const char *value)
{
	list->items = cli_allocated(reallocarray(list->items, list->count + 2, sizeof(*list->items)));
	list->items[list->count++] = value;
	list->items[list->count] = NULL;
}

/* @attached is a value in the option's own word; otherwise one is taken from *@rest. */
static void apply(const struct cli_option *option, const char *attached, char ***rest)
{
	if (option->flag) {
		if (attached)
			cli_usage_error("--%s takes no value", option->name);
		*option->flag = true;
		return;
	}
	const char *value = attached ? attached : *(*rest)++;
	if (!value)
		cli_usage_error("--%s needs a value: --%s %s", option->name, option->name, option->argument);
	// The last value wins, but dropping half of a selection would give a wrong answer unnoticed.
	if (option->text == &cli_arguments.selection.buffer && *option->text)
		cli_usage_error("--%s can be given only once", option->name);
	if (!option->is_output &&
	    (strcmp(option->argument, "FILE") == 0 || strstr(option->argument, "=FILE")))
		cli_list_add(&inputs, strchr(option->argument, '=') && strchr(value, '=')
					      ? strchr(value, '=') + 1
					      : value);
	if (option->text)
		*option->text = value;
	else if (option->number)
		*option->number = read_number(option, value);
	else
		cli_list_add(option->list, value);
}

static _Noreturn void refuse_option(const char *word, const char *name)
{
	struct td_guess guess = { .word = name };
	for (const struct cli_option *option = options; option->name; option++)
		td_guess_offer(&guess, option->name);
	int size = (int)strcspn(word, "=");
	if (guess.best)
		cli_usage_error("unknown option %.*s; did you mean --%s?", size, word, guess.best);
	cli_usage_error("unknown option %.*s", size, word);
}

static void read_long_option(const char *word, char ***rest)
{
	const char *equals = strchrnul(word, '=');
	char name[64];
	snprintf(name, sizeof(name), "%.*s", (int)(equals - word - 2), word + 2);
	const struct cli_option *option = find_name(name);
	if (!option)
		refuse_option(word, name);
	apply(option, *equals ? equals + 1 : NULL, rest);
}

static void read_letters(const char *word, char ***rest)
{
	if (word[2] && find_name(word + 1)) // -format is not -f ormat
		refuse_option(word, word + 1);
	for (const char *at = word + 1; *at; at++) {
		const struct cli_option *option = find_letter(*at);
		if (!option)
			refuse_option(word, word + 1);
		apply(option, !option->flag && at[1] ? at + 1 : NULL, rest);
		if (!option->flag)
			return;
	}
}

/* "-", a negative number and SQL that opens with a comment are operands. */
static bool is_option(const char *word)
{
	if (word[0] != '-' || !word[1] || isdigit((unsigned char)word[1]))
		return false;
	return word[1] != '-' || !isspace((unsigned char)word[strcspn(word, "= \t\n")]);
}

static _Noreturn void print_and_exit(void (*print)(const struct cli_option *))
{
	print(options);
	exit(cli_finish(NULL, NULL));
}

static void print_version(const struct cli_option *unused)
{
	(void)unused;
	printf("%s (tdtools) %s\n", cli_tool->name, td_version());
}

static void read_words(char **rest)
{
	bool options_ended = false;
	while (*rest) {
		char *word = *rest++;
		if (options_ended || !is_option(word))
			cli_arguments.operands[cli_arguments.operand_count++] = word;
		else if (strcmp(word, "--") == 0)
			options_ended = true;
		else if (strcmp(word, "--print-man") == 0)
			print_and_exit(cli_print_man);
		else if (strcmp(word, "--print-completion") == 0)
			print_and_exit(cli_print_completion);
		else if (word[1] == '-')
			read_long_option(word, &rest);
		else
			read_letters(word, &rest);
		if (wants_help || wants_version)
			print_and_exit(wants_help ? cli_print_help : print_version);
	}
}

const char *const *cli_inputs(void)
{
	return inputs.items;
}

void cli_require_operands(int least)
{
	if (cli_arguments.operand_count < least)
		cli_usage_error("missing an argument\nUsage: %s %.*s", cli_tool->name,
				(int)strcspn(cli_tool->usage, "\n"), cli_tool->usage);
}

static void check_operands(void)
{
	int most = cli_tool->max_operands;
	cli_require_operands(cli_tool->min_operands);
	if (most >= 0 && cli_arguments.operand_count > most)
		cli_usage_error("unexpected argument '%s'", cli_arguments.operands[most]);
}

/* Each item after its mark, the first after @first_mark. NULL if there are none. */
static const char *joined(const char *start, const struct cli_list *list, const char *first_mark,
			  const char *mark)
{
	if (!list->count)
		return start;
	char *text = NULL;
	size_t size;
	FILE *stream = cli_allocated(open_memstream(&text, &size));
	fputs(start ?: "", stream);
	for (size_t i = 0; i < list->count; i++)
		fprintf(stream, "%s%s", i ? mark : first_mark, list->items[i]);
	return cli_allocated(fclose(stream) ? NULL : text);
}

static void complete_selection(struct td_selection *selection)
{
	static const char *wanted;
	selection->pids = joined(NULL, &pids, "", ",");
	selection->cpus = joined(NULL, &cpus, "", ",");
	wanted = joined(NULL, &comms, "", TD_OR_COMM);
	selection->comm = joined(wanted, &unwanted_comms, TD_NOT_COMM, TD_NOT_COMM);
	if (length && selection->to)
		cli_usage_error("give --to or --for, not both");
	if (length)
		selection->to = joined(NULL, &(struct cli_list){ &length, 1 }, TD_AFTER_FROM, "");
}

const struct cli_arguments *cli_parse(const struct cli_tool *tool, int argc, char **argv)
{
	cli_tool = tool;
	cli_catch_write_signals();
	cli_map_large_allocations();
	gather_options();
	const char *no_color = getenv("NO_COLOR");
	cli_arguments = (struct cli_arguments){
		.operands = cli_allocated(calloc(argc + 1, sizeof(char *))),
		.print = TD_OPTIONS(td_print_options,
				    .color = cli_is_terminal(stdout) && !(no_color && *no_color)),
		.observer = cli_observer(),
	};
	read_words(argv + (argc > 0));
	check_operands();
	for (char **operand = cli_arguments.operands; *operand; operand++)
		cli_list_add(&inputs, *operand);
	complete_selection(&cli_arguments.selection);
	struct td_error *error =
		format_name ? td_format_parse(format_name, &cli_arguments.print.format) : NULL;
	if (error)
		exit(cli_finish(error, NULL));
	return &cli_arguments;
}
