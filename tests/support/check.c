#include "support/check.h"

#include <string.h>

void check_ok(struct td_error *error, const char *file, int line)
{
	if (error)
		cr_assert_fail("%s:%d: %s", file, line, td_error_message(error));
}

void check_fails(struct td_error *error, enum td_error_code code, const char *words, const char *file,
		 int line)
{
	cr_assert_not_null(error, "%s:%d: succeeded, but should fail with '%s'", file, line, words);
	const char *message = td_error_message(error);
	cr_assert(td_error_code(error) == code && strstr(message, words),
		  "%s:%d: failed with %d '%s', not %d '%s'", file, line, td_error_code(error), message, code,
		  words);
	td_error_free(error);
}

uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	uint64_t mixed = (*state ^ *state >> 32) * 0xd6e8feb86659fd93U;
	return mixed ^ mixed >> 32;
}
