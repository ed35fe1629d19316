/* All that a tool says on standard error: notes, errors and the progress bar. */
#include "cli/internal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	BAR_WIDTH = 30,
	BAR_DELAY_MS = 250, // quick work shows no bar
	BAR_PERIOD_MS = 100,
};

/* Both are guarded by the lock of stderr, since a warning may come from any thread. */
static bool bar_is_shown;
static int64_t next_bar_ms;

bool cli_is_terminal(FILE *stream)
{
	const char *term = getenv("TERM");
	return isatty(fileno(stream)) && !(term && strcmp(term, "dumb") == 0);
}

void cli_clear_progress(void)
{
	flockfile(stderr);
	if (bar_is_shown)
		fputs("\r\033[K", stderr);
	bar_is_shown = false;
	funlockfile(stderr);
}

static void say(const char *prefix, const char *message)
{
	flockfile(stderr);
	cli_clear_progress();
	fprintf(stderr, "%s: %s", cli_tool->name, prefix);
	td_print_safely(message, stderr);
	fputc('\n', stderr);
	funlockfile(stderr);
}

__attribute__((format(printf, 1, 0))) static void say_formatted(const char *format, va_list args)
{
	char *message;
	message = cli_allocated(vasprintf(&message, format, args) < 0 ? NULL : message);
	say("", message);
	free(message);
}

void cli_note(const char *format, ...)
{
	if (cli_arguments.quiet)
		return;
	va_list args;
	va_start(args, format);
	say_formatted(format, args);
	va_end(args);
}

void cli_print_error(struct td_error *error)
{
	say("", td_error_message(error));
	td_error_free(error);
}

void cli_usage_error(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say_formatted(format, args);
	va_end(args);
	fprintf(stderr, "Try '%s --help'.\n", cli_tool->name);
	exit(CLI_USAGE);
}

void *cli_allocated(void *pointer)
{
	if (pointer)
		return pointer;
	fprintf(stderr, "%s: out of memory\n", cli_tool->name);
	exit(CLI_FAILED);
}

static void warn(void *context, const char *message)
{
	(void)context;
	if (!cli_arguments.quiet)
		say("warning: ", message);
}

static void draw_bar(double share)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	int64_t now_ms = now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
	if (!next_bar_ms)
		next_bar_ms = now_ms + BAR_DELAY_MS;
	if (now_ms < next_bar_ms)
		return;
	next_bar_ms = now_ms + BAR_PERIOD_MS;
	if (!cli_is_terminal(stderr))
		return;
	char bar[BAR_WIDTH + 1] = "";
	memset(bar, '#', (size_t)(share * BAR_WIDTH));
	fprintf(stderr, "\r%s: [%-*s] %2d%%", cli_tool->name, BAR_WIDTH, bar, (int)(share * 100));
	bar_is_shown = true;
}

static bool show_progress(void *context, uint64_t done, uint64_t total)
{
	(void)context;
	flockfile(stderr);
	if (done >= total)
		cli_clear_progress();
	else if (!cli_arguments.quiet)
		draw_bar((double)done / (double)total);
	funlockfile(stderr);
	return !cli_interrupted();
}

struct td_observer cli_observer(void)
{
	return (struct td_observer){ warn, show_progress };
}
