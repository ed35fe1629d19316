/* A tool's run: opening its trace, printing, signals, and its end. */
#include "cli/internal.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <td/output.h>
#include <time.h>
#include <unistd.h>

enum {
	PATIENCE_SECONDS = 2,
	DEADLINE_US = 700000,
	SQL_STEPS_BETWEEN_CHECKS = 10000,
	LARGE_ALLOCATION = 256 << 10,
};

static atomic_int caught_signal;
static atomic_long caught_at;
static atomic_bool pipe_broke, has_deadline;

static void set_handler(int number, void (*handler)(int))
{
	// Without SA_RESTART, so that a blocked read or write gives way.
	sigaction(number, &(struct sigaction){ .sa_handler = handler }, NULL);
}

static void die_by(int number)
{
	td_output_abandon_all();
	set_handler(number, SIG_DFL);
	raise(number);
}

static void on_deadline(int number)
{
	(void)number;
	if (caught_signal)
		die_by(caught_signal);
}

static void set_deadline(long microseconds)
{
	set_handler(SIGALRM, on_deadline);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);
}

/* A repeat ends a tool that is stuck. One that comes at once does not: timeout(1) signals twice. */
static void on_interrupt(int number)
{
	long now = time(NULL);
	if (!atomic_exchange(&caught_signal, number)) {
		caught_at = now;
		if (has_deadline)
			set_deadline(DEADLINE_US);
	} else if (now - caught_at >= PATIENCE_SECONDS && caught_at) {
		die_by(number);
	}
}

void cli_catch_interrupts(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	has_deadline = false;
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
		struct sigaction inherited;
		if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
			set_handler(numbers[i], on_interrupt);
	}
}

void cli_end_on_interrupt(void)
{
	cli_catch_interrupts();
	has_deadline = true;
}

int cli_interrupted(void)
{
	return caught_signal;
}

void cli_forget_interrupt(void)
{
	set_deadline(0);
	caught_at = 0;
	caught_signal = 0;
}

static void on_failed_write(int number)
{
	if (number == SIGPIPE)
		pipe_broke = true;
}

void cli_catch_write_signals(void)
{
	// Not SIG_IGN, which programs that a tool starts would inherit.
	set_handler(SIGPIPE, on_failed_write);
	set_handler(SIGXFSZ, on_failed_write);
}

void cli_map_large_allocations(void)
{
	// Left to itself, glibc raises this bound at each large free(), and sort buffers fragment the heap.
	mallopt(M_MMAP_THRESHOLD, LARGE_ALLOCATION);
}

static int stops_sql(void *context)
{
	(void)context;
	return cli_interrupted();
}

struct td_error *cli_configure(struct td_db *db)
{
	sqlite3_progress_handler(td_db_connection(db), SQL_STEPS_BETWEEN_CHECKS, stops_sql, NULL);
	struct td_error *error = cli_topology ? td_db_set_topology(db, cli_topology) : NULL;
	if (!error && cli_tool->shared & CLI_SYMBOLS)
		error = cli_configure_symbols(db);
	return error ?: td_db_define(db, cli_definitions());
}

struct td_error *cli_open(const char *path, bool writable, struct td_db **db)
{
	cli_definitions(); // a mistake in one shows before an import that may take a while
	cli_end_on_interrupt();
	struct td_open_options options =
		TD_OPTIONS(td_open_options, .writable = writable, .observer = cli_arguments.observer);
	cli_add_symbol_files(&options);
	struct td_error *error = td_db_open(path, &options, db);
	cli_clear_progress();
	return error ?: cli_configure(*db);
}

struct td_error *cli_open_host(const char *path, struct td_db **host)
{
	return path ? td_db_open(path, &TD_OPTIONS(td_open_options, .observer = cli_arguments.observer), host)
		    : NULL;
}

bool cli_is_for_people(void)
{
	return cli_arguments.print.format == TD_FORMAT_TABLE ||
	       cli_arguments.print.format == TD_FORMAT_MARKDOWN;
}

struct td_error *cli_print_table(const struct td_table *table)
{
	cli_clear_progress();
	struct td_error *error = td_table_print(table, &cli_arguments.print, stdout);
	if (!error && !cli_is_for_people())
		for (size_t i = 0; td_table_note(table, i); i++)
			cli_note("note: %s", td_table_note(table, i));
	return error;
}

static bool reader_has_left(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };
	return pipe_broke && (ferror(stdout) || poll(&output, 1, 0) > 0);
}

int cli_finish(struct td_error *error, struct td_db *db)
{
	cli_clear_progress();
	int status = db && td_db_is_partial(db) ? CLI_PARTIAL : CLI_DONE;
	td_db_close(db);
	if (error && cli_interrupted())
		die_by(cli_interrupted());
	int cause = fflush(stdout) ? errno : 0;
	if (reader_has_left())
		die_by(SIGPIPE);
	if (error) {
		status = td_error_code(error) == TD_E_INVALID ? CLI_USAGE : CLI_FAILED;
		cli_print_error(error);
	} else if (ferror(stdout)) {
		if (cli_interrupted())
			die_by(cli_interrupted());
		status = CLI_FAILED;
		fprintf(stderr, "%s: cannot write the output: %s\n", cli_tool->name,
			cause ? strerror(cause) : "is the disk full?");
	}
	return status;
}
