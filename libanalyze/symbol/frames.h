/* What the frames of a kernel stack mean. */
#pragma once

#include "symbol/kallsyms.h"

/**
 * Whether a frame at the very start of @function means that function, and not a call that ends the one
 * before.
 * @inner is the function of the frame inside it, or NULL.
 */
bool td_frame_is_entry(const char *function, const char *inner);

/** Where a thread with this stack, innermost first, gave up the CPU; NULL if that is unknown. */
const char *td_blocked_function(const struct td_kallsyms *names, const uint64_t *frames, size_t count);
