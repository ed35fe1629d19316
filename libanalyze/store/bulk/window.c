#include "store/bulk/window.h"

enum {
	BLOCK_SIZE = 16 * 1024,
	MOST_STEPS_BACK = 16,
};

/* Rows leave in about the order that they came, so copies lie in that order and go a block at a time. */
struct td_copy_block {
	size_t used; // counting this header
	size_t users; // its copies, and the window while it takes more
};

/* Blocks are aligned to their size, so that a copy's address tells its block. */
static void drop_copy(const void *copy)
{
	struct td_copy_block *block = (void *)((char *)copy - (uintptr_t)copy % BLOCK_SIZE);
	if (--block->users == 0)
		free(block);
}

static const uint8_t *copy_row(struct td_window *window, struct td_row row)
{
	uint32_t size = row.size;
	if (td_unlikely(!window->block || window->block->used + sizeof(size) + size > BLOCK_SIZE)) {
		void *memory;
		if (posix_memalign(&memory, BLOCK_SIZE,
				   td_max(sizeof(*window->block) + sizeof(size) + size, (size_t)BLOCK_SIZE)))
			return NULL;
		if (window->block)
			drop_copy(window->block);
		window->block = memory;
		*window->block = (struct td_copy_block){ sizeof(*window->block), 1 };
	}
	uint8_t *copy = (uint8_t *)window->block + window->block->used;
	window->block->used += sizeof(size) + size;
	window->block->users++;
	memcpy(copy, &size, sizeof(size));
	td_copy_short(copy + sizeof(size), row.bytes, size);
	return copy;
}

static struct td_held_row *queued(const struct td_window *window, size_t index)
{
	return &window->queue[(window->first + index) & (window->capacity - 1)];
}

static struct td_error *grow_queue(struct td_window *window)
{
	size_t capacity = window->capacity ? 2 * window->capacity : 64;
	struct td_held_row *queue = reallocarray(window->queue, capacity, sizeof(*queue));
	if (!queue)
		return td_error_nomem();
	memcpy(queue + window->capacity, queue, window->first * sizeof(*queue)); // the part that had wrapped
	window->queue = queue;
	window->capacity = capacity;
	return NULL;
}

static void push_late(struct td_window *window, struct td_held_row row)
{
	struct td_held_row *heap = window->late.at;
	size_t at = window->late.count++;
	for (; at && td_key_before(&row.key, &heap[(at - 1) / 2].key); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = row;
}

static struct td_held_row pop_late(struct td_window *window)
{
	struct td_held_row *heap = window->late.at;
	size_t count = --window->late.count, at = 0;
	struct td_held_row first = heap[0], last = heap[count];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && td_key_before(&heap[child + 1].key, &heap[child].key);
		if (!td_key_before(&heap[child].key, &last.key))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

struct td_error *td_window_add(struct td_window *window, const struct td_key *key, struct td_row row)
{
	size_t at = window->queued;
	bool late = at >= MOST_STEPS_BACK && td_key_before(key, &queued(window, at - MOST_STEPS_BACK)->key);
	if (late)
		TD_TRY(td_vec_reserve(&window->late, window->late.count + 1));
	else if (window->queued == window->capacity)
		TD_TRY(grow_queue(window));
	struct td_held_row held = { *key, copy_row(window, row) };
	if (!held.copy)
		return td_error_nomem();
	if (late) {
		push_late(window, held);
		return NULL;
	}
	for (; at && td_key_before(key, &queued(window, at - 1)->key); at--)
		*queued(window, at) = *queued(window, at - 1);
	*queued(window, at) = held;
	window->queued++;
	return NULL;
}

static inline struct td_held_row pop_earliest(struct td_window *window)
{
	if (window->late.count &&
	    (!window->queued || td_key_before(&window->late.at[0].key, &queued(window, 0)->key)))
		return pop_late(window);
	struct td_held_row row = *queued(window, 0);
	window->first = (window->first + 1) & (window->capacity - 1);
	window->queued--;
	return row;
}

struct td_error *td_window_release(struct td_window *window, size_t count, td_row_fn *emit, void *context)
{
	for (; count && td_window_count(window); count--) {
		struct td_held_row held = pop_earliest(window);
		uint32_t size;
		memcpy(&size, held.copy, sizeof(size));
		struct td_error *error =
			emit(context, &held.key, (struct td_row){ held.copy + sizeof(size), size });
		drop_copy(held.copy);
		TD_TRY(error);
	}
	return NULL;
}

void td_window_free(struct td_window *window)
{
	while (td_window_count(window))
		drop_copy(pop_earliest(window).copy);
	if (window->block)
		drop_copy(td_take(window->block));
	free(td_take(window->queue));
	td_vec_free(&window->late);
}
