/* The run queues, summed up in equal steps of time. */
#pragma once

#include "model/history.h"

/** The time of one CPU within one step. */
struct td_queue_load {
	int64_t idle, crowded; // with no thread; with threads waiting
	int64_t waiting; // summed over those threads
};

/**
 * Fill the @count zeroed @loads, of the steps of @width from @from on. Short moments of idleness are left
 * out, and so is time that lost events touch. The database must have td_runqueue.
 */
struct td_error *td_history_queue_loads(struct td_history *history, int64_t cpu, int64_t from, int64_t width,
					struct td_queue_load *loads, size_t count);
