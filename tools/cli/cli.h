/* What the tools share: options, help, messages, progress and exit codes. */
#pragma once

#include <td/db.h>
#include <td/latency.h>
#include <td/table.h>

enum cli_exit {
	CLI_DONE = 0,
	CLI_FAILED = 1,
	CLI_USAGE = 2,
	CLI_PARTIAL = 3,
	CLI_BUDGET_EXCEEDED = 4,
	CLI_BUDGET_UNKNOWN = 5,
};

/** Words that an option collected. A NULL follows the last; items is NULL if there are none. */
struct cli_list {
	const char **items;
	size_t count;
};

void cli_list_add(struct cli_list *list, const char *value);

/** One option, with exactly one place for its value. A tool's array of them ends with { 0 }. */
struct cli_option {
	const char *name; // "output" for --output
	char letter; // 'o' for -o, or 0
	const char *argument; // "FILE" in the help; NULL for a flag
	const char *help;
	bool *flag;
	const char **text;
	unsigned *number;
	struct cli_list *list; // may be repeated
	bool is_output; // its FILE is written, where any other is read
};

/** The shared options that a tool takes. All take --help, --version and --quiet. */
enum cli_shared {
	CLI_FORMAT = 1 << 0, // --format, --raw-text
	CLI_WINDOW = 1 << 1, // --from, --to, --for
	CLI_THREADS = 1 << 2, // --pid, --comm, --not-comm
	CLI_CPUS = 1 << 3, // --cpu
	CLI_BUFFER = 1 << 4, // --buffer
	CLI_SYMBOLS = 1 << 5, // --sysroot, --kallsyms and the like, which cli_open() applies
	CLI_TOPOLOGY = 1 << 6, // --topology, which cli_open() applies
	CLI_DEFINITIONS = 1 << 7, // --define and --definitions, likewise
	CLI_SELECTION = CLI_WINDOW | CLI_THREADS | CLI_CPUS | CLI_BUFFER,
};

/** A tool describes itself once; its --help, man page and shell completion come from this. */
struct cli_tool {
	const char *name;
	const char *summary; // one line
	const char *usage; // what follows the name, a line for each form
	const char *description; // paragraphs, or NULL
	const char *examples; // a command a line, each after a "# comment" line
	const struct cli_option *options;
	unsigned shared;
	int min_operands, max_operands; // -1 for no maximum
};

struct cli_arguments {
	char **operands; // a NULL follows the last
	int operand_count;
	bool quiet;
	struct td_print_options print;
	struct td_selection selection;
	struct td_observer observer; // warnings and a progress bar on standard error
};

/** The operands, and the files that options named to be read, which no output may replace. Ends with NULL. */
const char *const *cli_inputs(void);

/** Exits for --help, --version and wrong usage. The result lasts for the whole program. */
const struct cli_arguments *cli_parse(const struct cli_tool *tool, int argc, char **argv);

/** From here on Ctrl-C and SIGTERM cancel through the observer, so that the library can clean up. */
void cli_catch_interrupts(void);
/** The same, but a tool that has not ended by itself within a second is ended. */
void cli_end_on_interrupt(void);
/** The signal that was caught, or 0. */
int cli_interrupted(void);
/** Carry on after an interrupt, as a prompt does. */
void cli_forget_interrupt(void);
/** Open a database or a trace, importing with a progress bar if need be. Catches interrupts from then on. */
struct td_error *cli_open(const char *path, bool writable, struct td_db **db);
/** What cli_open() applies of the shared options, for a database that was opened otherwise. */
struct td_error *cli_configure(struct td_db *db);
/** Open the host's trace of --host, unless @path is NULL. The options that cli_open() applies are the
 * guest's. */
struct td_error *cli_open_host(const char *path, struct td_db **host);
/** Whether the chosen format is table or markdown. */
bool cli_is_for_people(void);
/** Print to standard output in the chosen format. If that has no place for notes, they go to standard error.
 */
struct td_error *cli_print_table(const struct td_table *table);

/** What --define and --definitions define, and the budgets that were read. Exits on a mistake in them. */
const struct td_definitions *cli_definitions(void);

struct td_budgets;
/** Read the budgets of --budgets and --budget. *@budgets stays NULL if there are none; free it even after an
 * error. */
struct td_error *cli_read_budgets(const struct cli_list *files, const struct cli_list *texts,
				  struct td_budgets **budgets);

/** "tool: message" on standard error, unless --quiet. Control characters are escaped. */
void cli_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/** The same for @error, whatever --quiet says. Frees it. */
void cli_print_error(struct td_error *error);
/** Print the message and a pointer to --help, and exit with CLI_USAGE. */
_Noreturn void cli_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/** The check of min_operands, for a tool that needs none with some options. */
void cli_require_operands(int least);

/** A tool has nothing better to do when memory runs out: gives @pointer, or exits if it is NULL. */
void *cli_allocated(void *pointer) __attribute__((returns_nonnull));

/**
 * End main(): print and free @error, check that standard output was written, close @db (either may be
 * NULL), and give the exit code. It is CLI_PARTIAL for a salvaged database, and CLI_USAGE for TD_E_INVALID.
 * A tool that an interrupt or a closed pipe made fail says nothing, and dies by that signal.
 */
int cli_finish(struct td_error *error, struct td_db *db);
