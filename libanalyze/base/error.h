/* Making errors and passing them up. Each layer adds what it knows. */
#pragma once

#include <td/base.h>

#define TD_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define TD_NEVER_NULL __attribute__((returns_nonnull, warn_unused_result, cold))

/** The message, then ": " and the text of errno. */
TD_NEVER_NULL struct td_error *td_error_errno(const char *format, ...) TD_PRINTF(1, 2);
/** Needs no memory, and may be freed like any other. */
TD_NEVER_NULL struct td_error *td_error_nomem(void);
/** Put context and ": " before @error's message. Takes ownership; NULL stays NULL. */
struct td_error *td_error_wrap(struct td_error *error, const char *format, ...) TD_PRINTF(2, 3);

/** Return the error of @call, if any, from the calling function. */
#define TD_TRY(call)                                 \
	do {                                         \
		struct td_error *try_error = (call); \
		if (try_error)                       \
			return try_error;            \
	} while (0)

/** Gives @pointer, just allocated. If it is NULL, the calling function returns td_error_nomem(). */
#define TD_NEED(pointer)                         \
	({                                       \
		__auto_type needed = (pointer);  \
		if (!needed)                     \
			return td_error_nomem(); \
		needed;                          \
	})

void td_warn(const struct td_observer *observer, const char *format, ...) TD_PRINTF(2, 3);
/** Report progress. Returns TD_E_CANCELLED if the observer wants the work stopped. */
struct td_error *td_progress(const struct td_observer *observer, uint64_t done, uint64_t total);

/** Copy the caller's options struct (or NULL) into one of our size, refusing members that we do not know. */
struct td_error *td_options_copy(void *ours, size_t our_size, const void *theirs);
/** Fill the caller's struct, which starts with its size, from ours. */
void td_hand_over(void *theirs, const void *ours, size_t our_size);
