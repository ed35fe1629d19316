/* The interactive prompt. */
#include "tdsql/completion.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

enum {
	HISTORY_ENTRIES = 2000,
};

struct prompt {
	struct session *session;
	FILE *screen;
	EditLine *editor;
	History *history;
	char *history_path; // NULL if none is kept
	struct text pending; // the lines of a statement that has not ended
};

static struct prompt *prompt_of(EditLine *editor)
{
	void *prompt;
	el_get(editor, EL_CLIENTDATA, &prompt);
	return prompt;
}

static const char *prompt_text(EditLine *editor)
{
	return prompt_of(editor)->pending.size ? "  ...> " : "tdsql> ";
}

static unsigned char on_tab(EditLine *editor, int key)
{
	(void)key;
	struct prompt *prompt = prompt_of(editor);
	return complete_word(editor, prompt->session->db, &prompt->pending, prompt->screen);
}

/* A signal that came just before read() would wait for the next key, and then cost the user that line. */
static bool wait_for_key(void)
{
	sigset_t all, usual;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };
	while (!cli_interrupted() && ppoll(&keyboard, 1, NULL, &usual) < 0 && errno == EINTR)
		continue;
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return !cli_interrupted();
}

/* Gives 1, or 0 at the end of input, or -1. Bytes that are no character are dropped. */
static int read_key(EditLine *editor, wchar_t *key)
{
	(void)editor;
	mbstate_t state = { 0 };
	for (;;) {
		char byte;
		ssize_t got = wait_for_key() ? read(STDIN_FILENO, &byte, 1) : -1;
		if (got < 1)
			return (int)got;
		size_t length = mbrtowc(key, &byte, 1, &state);
		if (length <= 1)
			return 1;
		if (length == (size_t)-1)
			state = (mbstate_t){ 0 };
	}
}

static char *history_path(void)
{
	const char *chosen = getenv("TDSQL_HISTORY"), *home = getenv("HOME");
	if (chosen)
		return *chosen ? cli_allocated(strdup(chosen)) : NULL;
	char *path;
	return home && asprintf(&path, "%s/.tdsql_history", home) >= 0 ? path : NULL;
}

/* libedit would save over a file that it could not load, and TDSQL_HISTORY may name any file. */
static void load_history(struct prompt *prompt)
{
	HistEvent event;
	prompt->history = cli_allocated(history_init());
	history(prompt->history, &event, H_SETSIZE, HISTORY_ENTRIES);
	history(prompt->history, &event, H_SETUNIQUE, 1);
	char *path = history_path();
	struct stat status;
	if (!path || stat(path, &status) != 0 ||
	    (S_ISREG(status.st_mode) &&
	     (!status.st_size || history(prompt->history, &event, H_LOAD, path) >= 0))) {
		prompt->history_path = path;
		return;
	}
	cli_note("%s is not a history file, so history is not kept", path);
	free(path);
}

static void remember(struct prompt *prompt, const char *entry)
{
	HistEvent event;
	char *line =
		cli_allocated(strndup(entry, strlen(entry) - (*entry && entry[strlen(entry) - 1] == '\n')));
	history(prompt->history, &event, H_ENTER, line);
	free(line);
	if (prompt->history_path)
		history(prompt->history, &event, H_SAVE, prompt->history_path);
}

static void start_editor(struct prompt *prompt)
{
	// SQL is UTF-8, and in the C locale the editor would drop all but ASCII.
	if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1)
		setlocale(LC_CTYPE, "C.UTF-8");
	EditLine *editor = prompt->editor = cli_allocated(el_init("tdsql", stdin, prompt->screen, stderr));
	el_set(editor, EL_CLIENTDATA, prompt);
	el_set(editor, EL_PROMPT, prompt_text);
	el_set(editor, EL_GETCFN, read_key);
	el_set(editor, EL_EDITOR, "emacs");
	el_set(editor, EL_HIST, history, prompt->history);
	el_wset(editor, EL_ADDFN, L"complete", L"Complete a name", on_tab); // the narrow form leaks its names
	el_set(editor, EL_BIND, "^I", "complete", NULL);
	el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
	el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
	el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
	el_source(editor, NULL);
}

static struct td_error *take_line(struct prompt *prompt, const char *line)
{
	struct text *pending = &prompt->pending;
	if (!pending->size && !line[strspn(line, " \t\r\n")])
		return NULL;
	bool command = is_command(pending, line);
	text_add(pending, line, strlen(line));
	// A comment alone waits for its statement, which it may say something about.
	if (!command && !sqlite3_complete(pending->data))
		return NULL;
	remember(prompt, pending->data);
	struct td_error *error = session_run_script(prompt->session, pending->data);
	text_clear(pending);
	fflush(stdout);
	return error;
}

/* Gives an error only if the prompt cannot go on. */
static struct td_error *read_and_run(struct prompt *prompt)
{
	int count;
	el_resize(prompt->editor);
	el_set(prompt->editor, EL_PREP_TERM, 1); // before the prompt shows, or a quick key is echoed twice
	const char *line = el_gets(prompt->editor, &count);
	struct td_error *error = line && !cli_interrupted() ? take_line(prompt, line) : NULL;
	if (cli_interrupted() == SIGINT) {
		cli_forget_interrupt();
		clearerr(stdout);
		fputs(error ? "\nInterrupted\n" : "\n", prompt->screen);
		td_error_free(error);
		text_clear(&prompt->pending);
	} else if (cli_interrupted() || ferror(stdout)) {
		return error ? error : td_error_new(TD_E_IO, "cannot write the output");
	} else if (error) {
		cli_print_error(error);
	} else if (!line) {
		fputc('\n', prompt->screen);
		prompt->session->ended = true;
	}
	return NULL;
}

struct td_error *run_prompt(struct session *session)
{
	struct prompt prompt = { .session = session, .screen = isatty(STDOUT_FILENO) ? stdout : stderr };
	cli_catch_interrupts(); // Ctrl-C ends a query, however long that takes, and not the prompt
	load_history(&prompt);
	start_editor(&prompt);
	cli_note("end SQL with a semicolon; .tables, .list and .help show the way");
	struct td_error *error = NULL;
	while (!error && !session->ended)
		error = read_and_run(&prompt);
	el_end(prompt.editor);
	history_end(prompt.history);
	free(prompt.history_path);
	text_clear(&prompt.pending);
	return error;
}
