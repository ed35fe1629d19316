/* Running another program, with no shell between. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

/** All zeros is empty. Running out of memory is remembered, and td_command_run() reports it. */
struct td_command {
	TD_VEC(char *) words;
	const char *hidden; // it does not get the variables of our environment that start so; or NULL
	struct td_arena arena;
	bool failed;
};

void td_command_add(struct td_command *command, const char *format, ...) TD_PRINTF(2, 3);
/** Find the first word on PATH, run it, and append what it prints to @out. An error quotes its complaint. */
struct td_error *td_command_run(struct td_command *command, struct td_buf *out);
void td_command_free(struct td_command *command);
#define td_drop_command td_command_free
