/* Running one function on several threads. */
#pragma once

#include "base/error.h"

/** The cores that this process may use. */
unsigned td_core_count(void);

/**
 * Call @work on up to @count threads, the caller's among them, and give the first error. It may be called
 * fewer times if threads cannot be had, so each call must go on until all the work is done.
 */
struct td_error *td_workers_run(unsigned count, struct td_error *(*work)(void *context), void *context);

/** Zeroed memory that shares no cache line, for what one thread writes often. Release it with free(). */
void *td_alloc_apart(size_t size);
