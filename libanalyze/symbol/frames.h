/* What the frames of a kernel stack mean. */
#pragma once

#include "symbol/kallsyms.h"

/**
 * Whether a frame at the very start of @function means that function, and not a call that ends the function
 * before it. @inner is the function of the frame inside it, or NULL.
 */
bool td_frame_is_entry(const char *function, const char *inner);

/** Whether @function is part of the tracer, and not of what it traces. */
bool td_frame_is_tracer(const char *function);

/** The function of one frame of @stack, or NULL. Depth 0 is the innermost. */
typedef const char *td_frame_namer(const void *stack, size_t depth);

/** How many of the innermost frames of a sched_switch's stack are the tracer's and the scheduler's. */
size_t td_blocked_depth(td_frame_namer *name_of, const void *stack, size_t count);

/** Where a thread with this stack, innermost first, gave up the CPU; NULL if that is unknown. */
const char *td_blocked_function(const struct td_kallsyms *names, const uint64_t *frames, size_t count);
