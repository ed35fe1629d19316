/* Running a function on other threads. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/** The cores that this process may use. */
unsigned td_core_count(void);

/**
 * Call @work on up to @count threads, the caller's among them, and give the first error. It may be called
 * fewer times if threads cannot be had, so each call must go on until all the work is done.
 */
struct td_error *td_workers_run(unsigned count, struct td_error *(*work)(void *context), void *context);

/** Work that goes on beside the caller's. All zeros is none. */
struct td_background {
	struct td_error *(*work)(void *context);
	void *context;
	pthread_t thread;
	bool running;
	struct td_error *error;
};

/** Start @work on a thread of its own if that is @worthwhile and one can be had, and otherwise do it now. */
void td_background_start(struct td_background *background, bool worthwhile,
			 struct td_error *(*work)(void *context), void *context);
/** Wait for it, and give its error once. */
struct td_error *td_background_finish(struct td_background *background);

/** Zeroed memory that shares no cache line, for what one thread writes often. Release it with free(). */
void *td_alloc_apart(size_t size);
