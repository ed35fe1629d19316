/* What scripts and the prompt share: an open database, its settings, and the commands that start with a dot.
 */
#pragma once

#include "cli/cli.h"

#include <td/query.h>

struct session {
	struct td_db *db;
	struct td_print_options print;
	const struct td_selection *selection;
	struct cli_list parameters;
	struct cli_list unused_parameters; // of --param: no SQL has named them yet
	bool plain_numbers, timer;
	bool partial; // an attached trace was salvaged
	bool ended; // by .quit
};

/** Text that grows. All zeros is empty. */
struct text {
	char *data;
	size_t size, capacity;
};

void text_add(struct text *text, const char *bytes, size_t size);
void text_clear(struct text *text);

/** Whether @line, coming after the SQL in @pending, is a .command or a @query. */
bool is_command(const struct text *pending, const char *line);

struct td_error *session_run_sql(struct session *session, const char *sql);
/** @line is changed. */
struct td_error *session_run_command(struct session *session, char *line);
/** SQL and commands. The first failure ends it. */
struct td_error *session_run_script(struct session *session, const char *script);
/** "-" is standard input. */
struct td_error *session_run_file(struct session *session, const char *path);
/** @assignment is name=TRACE. */
struct td_error *session_attach(struct session *session, const char *assignment);
/* The commands that need no database. */
struct td_error *list_queries(struct session *session, const char *unused);
struct td_error *show_query(struct session *session, const char *name);

/** The name of each command, then NULL. */
const char *command_name(size_t index);
struct td_error *run_prompt(struct session *session);
