/* The rows that tdsym prints for addresses. */
#pragma once

#include "cli/cli.h"

#include <td/symbol.h>

struct answer {
	const struct td_location *location;
	char *name; // the symbol that was asked for, or NULL
};

/** All zeros is empty. */
struct answers {
	struct answer *at;
	size_t count, capacity;
};

void answers_add(struct answers *answers, const struct td_location *location, const char *name);
/** Formats for people leave out the columns that tell nothing; the others always have them all. */
struct td_error *answers_print(const struct answers *answers, const struct td_print_options *options);
void answers_free(struct answers *answers);
