/*
 * Rows that come nearly in order, as intervals do when they end, to rows in order. Most need only step back
 * a few places in a queue; the rest are sorted in batches. The caller decides how many are held.
 */
#pragma once

#include "store/bulk/key_sort.h"

/** Empty when all but spare is zero. */
struct td_window {
	struct td_copy_block *block; // that takes the next row's copy: its size as a uint32_t, then its bytes
	struct td_copy_block **spare; // a list that windows can share
	struct td_keyed *queue; // a sorted ring
	size_t capacity, first, queued;
	td_keyed_rows late, newly_late; // only the first are sorted
};

static inline size_t td_window_count(const struct td_window *window)
{
	return window->queued + window->late.count + window->newly_late.count;
}

/** @room bytes from which td_window_add() need not copy the next row; NULL if it has not as many at hand. */
uint8_t *td_window_space(const struct td_window *window, size_t room);
struct td_error *td_window_add(struct td_window *window, int64_t first, int64_t second, int64_t third,
			       struct td_row row);
/** Give the earliest @count rows to @emit. Each call moves the late rows that stay, so take many. */
struct td_error *td_window_release(struct td_window *window, size_t count, td_row_fn *emit, void *context);
void td_window_free(struct td_window *window);
/** After the windows that share it. */
void td_window_free_spare(struct td_copy_block **spare);
