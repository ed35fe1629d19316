/* Telling SQL from commands, and running both. */
#include "tdsql/session.h"

#include <ctype.h>
#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <td/text.h>
#include <td/units.h>
#include <time.h>

enum {
	LARGEST_SCRIPT_MB = 256,
	DEEPEST_READ = 16,
};

void text_add(struct text *text, const char *bytes, size_t size)
{
	if (text->size + size >= text->capacity) {
		text->capacity = (text->size + size + 1) * 2;
		text->data = cli_allocated(realloc(text->data, text->capacity));
	}
	memcpy(text->data + text->size, bytes, size);
	text->size += size;
	text->data[text->size] = '\0';
}

void text_clear(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}

/** Whether @sql ends between statements: after a semicolon, or with nothing but comments. */
static bool sql_is_complete(const char *sql)
{
	char *after_a_statement = cli_allocated(sqlite3_mprintf(";%s", sql));
	bool complete = sqlite3_complete(after_a_statement);
	sqlite3_free(after_a_statement);
	return complete;
}

bool is_command(const struct text *pending, const char *line)
{
	line += strspn(line, " \t");
	return (*line == '.' || *line == '@') && (!pending->size || sql_is_complete(pending->data));
}

static int64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool uses_parameter(const char *sql, const char *assignment)
{
	const char *name = assignment + strspn(assignment, ":@$");
	size_t length = strcspn(name, "=");
	while ((sql = strpbrk(sql, ":@$")))
		if (strncmp(++sql, name, length) == 0 && !isalnum((unsigned char)sql[length]) &&
		    sql[length] != '_')
			return true;
	return false;
}

struct td_error *session_run_sql(struct session *session, const char *sql)
{
	struct cli_list *unused = &session->unused_parameters;
	for (size_t i = unused->count; i-- > 0;)
		if (uses_parameter(sql, unused->items[i]))
			unused->items[i] = unused->items[--unused->count];
	int64_t start = now_ns();
	struct td_error *error = td_query_run(
		session->db, sql,
		&TD_OPTIONS(td_query_options, .print = &session->print, .selection = session->selection,
			    .parameters = session->parameters.items, .plain_numbers = session->plain_numbers),
		stdout);
	if (session->timer && !error)
		fprintf(stderr, "Time: %s\n", td_duration_text(now_ns() - start, false).text);
	return error;
}

static struct td_error *run_pending(struct session *session, struct text *pending)
{
	bool blank = !pending->size || !pending->data[strspn(pending->data, "; \t\r\n")];
	struct td_error *error = blank ? NULL : session_run_sql(session, pending->data);
	text_clear(pending);
	return error;
}

struct td_error *session_run_script(struct session *session, const char *script)
{
	struct text pending = { 0 };
	struct td_error *error = NULL;
	for (size_t length; *script && !error && !session->ended; script += length) {
		length = strcspn(script, "\n");
		length += script[length] == '\n';
		if (!is_command(&pending, script)) {
			text_add(&pending, script, length);
			continue;
		}
		char *line = cli_allocated(strndup(script, length));
		error = run_pending(session, &pending) ?: session_run_command(session, line);
		free(line);
	}
	return error ? error : run_pending(session, &pending);
}

/* *@script is the caller's to free, even after an error. */
static struct td_error *read_script(FILE *file, const char *name, char **script)
{
	struct text bytes = { 0 };
	const size_t largest = (size_t)LARGEST_SCRIPT_MB << 20;
	char block[BUFSIZ];
	size_t size;
	do {
		size = fread(block, 1, sizeof(block), file);
		text_add(&bytes, block, size);
	} while (size == sizeof(block) && bytes.size <= largest);
	struct td_error *error;
	if (ferror(file))
		error = td_error_new(TD_E_IO, "%s: cannot read: %s", name, strerror(errno));
	else if (bytes.size > largest)
		error = td_error_new(TD_E_LIMIT, "%s: a script may have %d MB at most", name,
				     LARGEST_SCRIPT_MB);
	else if (!(error = td_text_from_bytes(bytes.data, bytes.size, script, &size)) &&
		 strlen(*script) != size)
		error = td_error_new(TD_E_UNSUPPORTED, "%s: not SQL text, for it has a NUL byte", name);
	text_clear(&bytes);
	return error;
}

struct td_error *session_run_file(struct session *session, const char *path)
{
	static int depth;
	if (depth == DEEPEST_READ)
		return td_error_new(TD_E_LIMIT, "%s: .read is nested %d deep; does it read itself?", path,
				    depth);
	bool is_stdin = strcmp(path, "-") == 0;
	FILE *file = is_stdin ? stdin : fopen(path, "re");
	if (!file)
		return td_error_new(TD_E_IO, "%s: cannot open: %s", path, strerror(errno));
	char *script = NULL;
	struct td_error *error = read_script(file, is_stdin ? "standard input" : path, &script);
	if (!is_stdin)
		fclose(file);
	if (!error && script) {
		if (!strchr(script, '\n')) // SQL's comments do not end at a lone CR
			for (char *at = script; (at = strchr(at, '\r'));)
				*at = '\n';
		depth++;
		error = session_run_script(session, script);
		depth--;
	}
	free(script);
	return error;
}
