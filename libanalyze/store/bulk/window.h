/*
 * Rows that come nearly in order, as intervals do when they end, to rows in order. Most need only step back
 * a few places in a queue; the rest wait in a heap. The caller decides how many are held.
 */
#pragma once

#include "store/bulk/sorter.h"

struct td_held_row {
	struct td_key key;
	const uint8_t *copy; // the row's size as a uint32_t, then its bytes
};

/** All zeros is empty. */
struct td_window {
	struct td_copy_block *block; // that takes the next copy
	struct td_held_row *queue; // a sorted ring
	size_t capacity, first, queued;
	TD_VEC(struct td_held_row) late; // a heap
};

static inline size_t td_window_count(const struct td_window *window)
{
	return window->queued + window->late.count;
}

struct td_error *td_window_add(struct td_window *window, const struct td_key *key, struct td_row row);
/** Give the earliest @count rows to @emit, or all if there are fewer. */
struct td_error *td_window_release(struct td_window *window, size_t count, td_row_fn *emit, void *context);
void td_window_free(struct td_window *window);
