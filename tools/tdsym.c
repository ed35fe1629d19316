/* tdsym: addresses to names. */
#include "tdsym/answers.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <td/text.h>
#include <td/units.h>
#include <unistd.h>

#define SEPARATORS " \t\r\n,;"

enum {
	TABLE_ROWS = 20,
};

#define NO_LIMIT_GIVEN UINT_MAX

static const char *pids, *moment, *top_field, *top_by;
static unsigned stack_id, limit = NO_LIMIT_GIVEN;
static bool returns, names, store;

static const struct cli_tool tool = {
	.name = "tdsym",
	.summary = "Name the function, object file and source line of addresses in a trace",
	.usage = "TRACE [--pid PID] [ADDR|NAME...]\n"
		 "TRACE [--pid PID] --stack ID\n"
		 "TRACE --top samples|EVENT.FIELD [--by KEY]\n"
		 "TRACE --store",
	.description =
		"Addresses are hexadecimal, with or without 0x. They are taken as kernel addresses, or with "
		"--pid as addresses in that process. You can also give the name of a kernel symbol, such as "
		"schedule or schedule+0x5a, to get its address. With no address, or with -, they are read "
		"from standard input.",
	.examples = "# Which kernel function is this?\n"
		    "tdsym trace.dat ffffffff81a5b2ca\n"
		    "# A process's address, with the traced machine's files copied to rootfs/\n"
		    "tdsym trace.dat --pid 176 --sysroot rootfs 0x7f46bddd4131\n"
		    "# Who calls kmalloc most?\n"
		    "tdsym trace.dat --top kmalloc.call_site\n"
		    "# Where did the time go?\n"
		    "tdsym perf.data --top samples\n"
		    "# Make a database that can be shared without the binaries\n"
		    "tdsym trace.db --sysroot rootfs --store",
	.options =
		(const struct cli_option[]){
			{ "pid", 'p', "PID",
			  "Resolve the addresses in this thread's process; with --top, count only these threads",
			  .text = &pids },
			{ "at", 0, "T",
			  "Use the process's memory maps as they were at time T, such as 123.456789",
			  .text = &moment },
			{ "return", 'r', NULL,
			  "Take them as return addresses, and resolve the call before each",
			  .flag = &returns },
			{ "name", 0, NULL, "Take them as names of kernel symbols, even if they look like hex",
			  .flag = &names },
			{ "stack", 0, "ID", "Resolve the frames of a stack, innermost first",
			  .number = &stack_id },
			{ "top", 0, "WHAT",
			  "Rank the functions of perf's samples, or of the addresses in EVENT.FIELD",
			  .text = &top_field },
			{ "by", 0, "KEY",
			  "With --top: function (the default), object, line, address or caller",
			  .text = &top_by },
			{ "limit", 'n', "N", "With --top: show N rows, or all for 0 (default: 20 in a table)",
			  .number = &limit },
			{ "store", 0, NULL, "Write the names of the trace's addresses into its database",
			  .flag = &store },
			{ 0 },
		},
	.shared = CLI_FORMAT | CLI_SELECTION | CLI_SYMBOLS,
	.min_operands = 1,
	.max_operands = -1,
};

struct question {
	struct td_db *db;
	struct td_address address;
	struct answers answers;
};

/** Wrong usage that shows only once the database is open. A temporary one must not be left behind. */
__attribute__((format(printf, 2, 3))) static _Noreturn void refuse(struct td_db *db, const char *format, ...)
{
	char message[512];
	va_list args;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	td_db_close(db);
	if (cli_interrupted()) {
		signal(cli_interrupted(), SIG_DFL);
		raise(cli_interrupted());
	}
	cli_usage_error("%s", message);
}

static int64_t parse_pid(struct td_db *db)
{
	if (!pids)
		return TD_SYMBOL_ANY;
	char *end;
	long long pid = strtoll(pids, &end, 10);
	if (!isdigit((unsigned char)*pids) || *end || pid > INT32_MAX)
		refuse(db, "--pid takes one pid here, not '%s'", pids);
	return pid;
}

static int64_t parse_moment(struct td_db *db)
{
	if (!moment)
		return TD_SYMBOL_ANY;
	char duration[64];
	snprintf(duration, sizeof(duration), "%.60s%s", moment, td_db_in_ticks(db) ? "ns" : "s");
	int64_t ts;
	struct td_error *error = td_duration_parse(duration, &ts);
	td_error_free(error);
	if (error || moment[strspn(moment, "0123456789.")])
		refuse(db, "--at takes a time as trace-cmd prints it, such as 123.456789, not '%s'", moment);
	return ts;
}

static struct td_error *ask_address(struct question *question, struct td_address address, const char *name)
{
	const struct td_location *location;
	struct td_error *error = td_symbol_resolve(question->db, &address, &location);
	if (!error)
		answers_add(&question->answers, location, name);
	return error;
}

/** "name", "name+0x5a" or "name+0x5a/0xc0". Static functions may share a name, and each gets its row. */
static struct td_error *ask_name(struct question *question, char *word)
{
	char *name = strsep(&word, "+");
	uint64_t offset = 0;
	struct td_error *error = word ? td_address_parse(strsep(&word, "/"), &offset) : NULL;
	struct td_address address = { .pid = TD_SYMBOL_ANY, .ts = TD_SYMBOL_ANY, .is_return = returns };
	size_t found = 0;
	while (!error && !(error = td_symbol_address(question->db, name, found, &address.addr))) {
		found++;
		address.addr += offset;
		error = ask_address(question, address, name);
	}
	if (td_error_code(error) != TD_E_NOT_FOUND)
		return error;
	td_error_free(error);
	if (!found)
		refuse(question->db, "'%s' is %s of %s", name,
		       names ? "no kernel symbol" : "neither a hex address nor a kernel symbol",
		       td_db_name(question->db));
	return NULL;
}

static struct td_error *ask_words(struct question *question, char *text)
{
	struct td_error *error = NULL;
	for (char *word; !error && (word = strsep(&text, SEPARATORS));) {
		if (!*word)
			continue;
		struct td_address address = question->address;
		struct td_error *not_hex = td_address_parse(word, &address.addr);
		error = not_hex || names ? ask_name(question, word) : ask_address(question, address, NULL);
		td_error_free(not_hex);
	}
	return error;
}

static struct td_error *read_input(struct question *question, char **text, size_t *size)
{
	char *bytes = NULL, block[BUFSIZ];
	FILE *all = open_memstream(&bytes, size);
	for (size_t got; all && !cli_interrupted() && (got = fread(block, 1, sizeof(block), stdin));)
		fwrite(block, 1, got, all);
	if (!all || fclose(all) || cli_interrupted() || ferror(stdin))
		refuse(question->db, "cannot read standard input: %s", strerror(errno));
	struct td_error *error = td_text_from_bytes(bytes, *size, text, size);
	free(bytes);
	return error;
}

static struct td_error *ask_input(struct question *question)
{
	char *text = NULL;
	size_t size;
	struct td_error *error = read_input(question, &text, &size);
	if (!error && strlen(text) < size)
		refuse(question->db, "standard input is not text");
	for (char *rest = text, *line; !error && (line = strsep(&rest, "\r\n"));) {
		line[strcspn(line, "#")] = '\0';
		error = ask_words(question, line);
	}
	free(text);
	return error;
}

static struct td_error *ask_stack(struct question *question)
{
	const struct td_stack *stack;
	struct td_error *error =
		td_symbol_stack(question->db, stack_id, question->address.pid, question->address.ts, &stack);
	if (!error && !stack->count)
		refuse(question->db, "%s has no stack %u", td_db_name(question->db), stack_id);
	for (size_t i = 0; !error && i < stack->count; i++)
		answers_add(&question->answers, stack->frames[i], NULL);
	return error;
}

/* An address from System.map or from another boot often lies below this boot's kernel. */
static void hint_at_kaslr(struct td_db *db, const struct answers *answers)
{
	uint64_t start;
	struct td_error *error = td_symbol_address(db, "_stext", 0, &start);
	for (size_t i = 0; !error && i < answers->count; i++) {
		const struct td_location *at = answers->at[i].location;
		if (at->function || at->addr >= start || at->addr < start - start / 8)
			continue;
		cli_note("note: %#" PRIx64 " lies below this kernel's code, which starts at %#" PRIx64
			 "; KASLR moves that at each boot",
			 at->addr, start);
		break;
	}
	td_error_free(error);
}

static struct td_error *resolve(struct td_db *db, const struct cli_arguments *arguments)
{
	struct question question = { db,
				     { .pid = parse_pid(db), .ts = parse_moment(db), .is_return = returns } };
	char **words = arguments->operands + 1;
	struct td_error *error = stack_id ? ask_stack(&question) : *words ? NULL : ask_input(&question);
	for (; *words && !error; words++)
		error = strcmp(*words, "-") ? ask_words(&question, *words) : ask_input(&question);
	if (!error)
		error = answers_print(&question.answers, &arguments->print);
	if (!error && !pids && arguments->print.format == TD_FORMAT_TABLE)
		hint_at_kaslr(db, &question.answers);
	answers_free(&question.answers);
	return error;
}

static struct td_error *rank(struct td_db *db, const struct cli_arguments *arguments)
{
	struct td_symbol_top_options options =
		TD_OPTIONS(td_symbol_top_options, .field = top_field, .by = top_by, .limit = limit,
			   .selection = arguments->selection);
	options.selection.pids = pids;
	if (limit == NO_LIMIT_GIVEN)
		options.limit = arguments->print.format == TD_FORMAT_TABLE ? TABLE_ROWS : 0;
	struct td_table *table = NULL;
	struct td_error *error = td_symbol_top(db, &options, &table) ?: cli_print_table(table);
	td_table_free(table);
	return error;
}

static struct td_error *store_symbols(struct td_db *db)
{
	int64_t stored;
	struct td_error *error = td_symbol_store(db, &stored);
	if (!error)
		cli_note("%s now holds its kernel symbols and maps, and %s addresses resolved from ELF files",
			 td_db_path(db), td_count_text(stored).text);
	return error;
}

static void check_usage(const struct cli_arguments *arguments)
{
	const struct td_selection *selection = &arguments->selection;
	bool has_words = arguments->operand_count > 1;
	if (has_words + !!stack_id + !!top_field > 1)
		cli_usage_error("give only one of addresses, --stack and --top");
	if (top_field && (moment || returns || names))
		cli_usage_error("--at, --return and --name do not go with --top");
	if (!top_field && (top_by || limit != NO_LIMIT_GIVEN || selection->from || selection->to ||
			   selection->comm || selection->cpus || selection->buffer))
		cli_usage_error("--by, --limit, --from, --to, --comm, --cpu and --buffer need --top");
	if (!has_words && !stack_id && !top_field && !store && isatty(STDIN_FILENO))
		cli_usage_error("give addresses, as arguments or on standard input, or --top EVENT.FIELD");
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&tool, argc, argv);
	check_usage(arguments);
	struct td_db *db = NULL;
	struct td_error *error = cli_open(arguments->operands[0], store, &db);
	if (!error && top_field)
		error = rank(db, arguments);
	else if (!error && (arguments->operand_count > 1 || stack_id || !store))
		error = resolve(db, arguments);
	if (!error && store)
		error = store_symbols(db);
	return cli_finish(error, db);
}
