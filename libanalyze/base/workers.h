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

/**
 * For a loop that writes forwards through memory which other threads have read, at most 128 bytes at a time.
 * It takes the cache lines from them early, where the stores would wait for each in turn.
 */
static inline void td_claim_ahead(const void *at)
{
	const char *ahead = (const char *)at + 2048;
#ifdef __x86_64__ // where the builtin only reads, unless the compiler is told of a newer CPU
	__asm__("prefetchw (%0); prefetchw 64(%0)" : : "r"(ahead));
#else
	__builtin_prefetch(ahead, 1);
	__builtin_prefetch(ahead + 64, 1);
#endif
}
