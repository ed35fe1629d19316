/* The kinds that a user defines, and the files that hold definitions and budgets. */
#pragma once

#include "model/samples/samples.h"

#include <td/latency.h>

/** All zeros is empty. */
struct td_definitions {
	struct td_arena arena;
	const struct td_latency_kind *kinds; // the built-in ones and these; NULL while there are none
};

/** The built-in kinds, then those of @definitions, which may be NULL. The last one's name is NULL. */
const struct td_latency_kind *td_definitions_kinds(const struct td_definitions *definitions);

/** What follows the word "define" at the start of @line; NULL if it does not start so. */
const char *td_definition_in(const char *line);

struct td_line {
	const char *text; // without blanks around it, or its comment
	unsigned number;
};

/** All zeros is empty. */
struct td_lines {
	TD_VEC(struct td_line) all;
	struct td_arena arena;
};

/** The lines of a file ("-" is standard input) that say something. One that ends in a backslash goes on. */
struct td_error *td_lines_read(const char *path, struct td_lines *lines);
void td_lines_free(struct td_lines *lines);
#define td_drop_lines td_lines_free

/** Add the definitions among the @lines of the file at @path. */
struct td_error *td_definitions_add_lines(struct td_definitions *definitions, const struct td_lines *lines,
					  const char *path);
