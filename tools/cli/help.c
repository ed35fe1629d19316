/* A tool's description as --help, as a man page and as bash completion. */
#include "cli/internal.h"

#include <string.h>

enum {
	LINE_WIDTH = 100,
	WIDEST_OPTION = 30,
};

struct line {
	const char *text;
	int length;
};

/* Take the next line off *@rest. */
static bool next_line(const char **rest, struct line *line)
{
	if (!*rest || !**rest)
		return false;
	*line = (struct line){ *rest, (int)strcspn(*rest, "\n") };
	*rest += line->length + (line->text[line->length] == '\n');
	return true;
}

/* The cursor is at @indent, where further lines start too. */
static void print_wrapped(struct line line, int indent)
{
	int room = LINE_WIDTH - indent;
	for (const char *space; line.length > room && (space = memrchr(line.text, ' ', room + 1));) {
		int taken = (int)(space - line.text);
		printf("%.*s\n%*s", taken, line.text, indent, "");
		line = (struct line){ space + 1, line.length - taken - 1 };
	}
	printf("%.*s\n", line.length, line.text);
}

static int label(char *text, size_t size, const struct cli_option *option)
{
	char letter[] = { '-', option->letter, ',', '\0' };
	return snprintf(text, size, "  %3s --%s%s%s  ", option->letter ? letter : "", option->name,
			option->argument ? " " : "", option->argument ? option->argument : "");
}

static void print_options(const struct cli_option *options)
{
	char text[LINE_WIDTH];
	int column = 0;
	for (const struct cli_option *option = options; option->name; option++) {
		int width = label(text, sizeof(text), option);
		if (width > column && width <= WIDEST_OPTION)
			column = width;
	}
	for (const struct cli_option *option = options; option->name; option++) {
		int width = label(text, sizeof(text), option);
		if (width > column)
			printf("%.*s\n", width - 2, text);
		const char *rest = option->help, *margin = width > column ? "" : text;
		for (struct line line; next_line(&rest, &line); margin = "") {
			printf("%-*s", column, margin);
			print_wrapped(line, column);
		}
	}
}

void cli_print_help(const struct cli_option *options)
{
	struct line line;
	printf("%s: %s\n\n", cli_tool->name, cli_tool->summary);
	const char *heading = "Usage:";
	for (const char *rest = cli_tool->usage; next_line(&rest, &line); heading = "")
		printf("%6s %s %.*s\n", heading, cli_tool->name, line.length, line.text);
	if (cli_tool->description)
		putchar('\n');
	for (const char *rest = cli_tool->description; next_line(&rest, &line);)
		print_wrapped(line, 0);
	printf("\nOptions:\n");
	print_options(options);
	printf("\nExamples:\n");
	for (const char *rest = cli_tool->examples; next_line(&rest, &line);)
		printf("%s%.*s\n", line.length ? "  " : "", line.length, line.text);
}

/* Text that roff prints as it is, so that a command can be pasted from the page. */
static void print_roff(const char *before, const char *text, size_t size, const char *after)
{
	static const char *const glyphs[UINT8_MAX + 1] = {
		['\\'] = "\\e",	 ['-'] = "\\-",	  ['\''] = "\\(aq", ['"'] = "\\(dq",
		['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
	};
	fputs(before, stdout);
	for (size_t i = 0; i < size && text[i]; i++) {
		if (text[i] == '.' && (i == 0 || text[i - 1] == '\n'))
			fputs("\\&", stdout);
		if (glyphs[(uint8_t)text[i]])
			fputs(glyphs[(uint8_t)text[i]], stdout);
		else
			putchar(text[i]);
	}
	fputs(after, stdout);
}

/* An empty line starts a paragraph, and indented lines keep their layout. */
static void print_roff_paragraphs(const char *text)
{
	bool verbatim = false;
	for (struct line line; next_line(&text, &line);) {
		if (verbatim != (line.text[0] == ' '))
			puts((verbatim = !verbatim) ? ".nf" : ".fi");
		print_roff(line.length ? "" : ".PP", line.text, line.length, "\n");
	}
	if (verbatim)
		puts(".fi");
}

static void print_roff_option(const struct cli_option *option)
{
	puts(".TP");
	if (option->letter)
		printf("\\fB\\-%c\\fR, ", option->letter);
	print_roff("\\fB\\-\\-", option->name, SIZE_MAX, "\\fR");
	if (option->argument)
		print_roff(" \\fI", option->argument, SIZE_MAX, "\\fR");
	print_roff("\n", option->help, SIZE_MAX, "\n");
}

void cli_print_man(const struct cli_option *options)
{
	static const char *const exits[] = {
		[CLI_DONE] = "Done.",
		[CLI_FAILED] = "Failed; nothing was changed.",
		[CLI_USAGE] = "Wrong usage.",
		[CLI_PARTIAL] = "Done in part; a warning says what is missing.",
		[CLI_BUDGET_EXCEEDED] = "A latency budget was exceeded.",
		[CLI_BUDGET_UNKNOWN] = "A latency budget cannot be judged.",
	};
	struct line line;
	printf(".TH %s 1 \"\" \"tdtools %s\" \"tdtools manual\"\n", cli_tool->name, td_version());
	printf(".nh\n.ad l\n.SH NAME\n%s", cli_tool->name);
	print_roff(" \\- ", cli_tool->summary, SIZE_MAX, "\n.SH SYNOPSIS\n");
	for (const char *rest = cli_tool->usage; next_line(&rest, &line);) {
		printf(".B %s\n", cli_tool->name);
		print_roff("", line.text, line.length, *rest ? "\n.br\n" : "\n");
	}
	if (cli_tool->description)
		puts(".SH DESCRIPTION");
	print_roff_paragraphs(cli_tool->description);
	puts(".SH OPTIONS");
	for (const struct cli_option *option = options; option->name; option++)
		print_roff_option(option);
	puts(".SH \"EXIT STATUS\"\nAll of the tdtools share these codes.");
	for (size_t code = 0; code < sizeof(exits) / sizeof(*exits); code++)
		printf(".TP\n.B %zu\n%s\n", code, exits[code]);
	puts(".SH EXAMPLES\n.nf");
	for (const char *rest = cli_tool->examples; next_line(&rest, &line);)
		if (line.length)
			print_roff(*line.text == '#' && line.text != cli_tool->examples ? ".sp\n" : "",
				   line.text, line.length, "\n");
	puts(".fi");
	puts(".SH \"SEE ALSO\"\nThe manual starts at share/doc/tdtools/README.md under the prefix of the installation.");
}

void cli_print_completion(const struct cli_option *options)
{
	printf("# bash completion for %s\n_%s()\n{\n", cli_tool->name, cli_tool->name);
	printf("\tlocal words=\n\tif [[ $2 == -* ]]; then\n\t\twords='");
	for (const struct cli_option *option = options; option->name; option++)
		printf("%s--%s", option == options ? "" : " ", option->name);
	puts("'");
	if (cli_tool->shared & CLI_FORMAT)
		puts("\telif [[ $3 == --format ]]; then\n\t\twords='table csv tsv json markdown'");
	puts("\tfi\n\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}");
	printf("complete -o default -F _%s %s\n", cli_tool->name, cli_tool->name);
}
