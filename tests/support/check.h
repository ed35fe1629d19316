/* Assertions on the library's errors. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

#include <criterion/criterion.h>

/** Require that a call succeeded. Frees the error. */
#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
/** Require that a call failed with @code, and with @words in its message. Frees the error. */
#define assert_fails(call, code, words) check_fails(call, code, words, __FILE__, __LINE__)

void check_ok(struct td_error *error, const char *file, int line);
void check_fails(struct td_error *error, enum td_error_code code, const char *words, const char *file,
		 int line);

/** The next of a seeded sequence that is the same on every machine. */
uint64_t next_random(uint64_t *state);
