#include "store/bulk/window.h"

enum {
	POOLED_BYTES = 72,
	MOST_STEPS_BACK = 16,
	PREFETCH_ROWS = 8,
};

struct td_row_copy {
	union {
		struct td_row_copy *next_spare;
		size_t size;
	};
	uint8_t bytes[];
};

static struct td_row_copy *copy_row(struct td_row_pool *pool, struct td_row row)
{
	struct td_row_copy *copy = pool->spare;
	if (row.size > POOLED_BYTES)
		copy = malloc(sizeof(*copy) + row.size);
	else if (copy)
		pool->spare = copy->next_spare;
	else
		copy = td_arena_alloc(&pool->arena, sizeof(*copy) + POOLED_BYTES);
	if (copy) {
		copy->size = row.size;
		td_copy_short(copy->bytes, row.bytes, row.size);
	}
	return copy;
}

static void drop_copy(struct td_row_pool *pool, struct td_row_copy *copy)
{
	if (copy->size > POOLED_BYTES) {
		free(copy);
		return;
	}
	copy->next_spare = pool->spare;
	pool->spare = copy;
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
	struct td_held_row held = { *key, copy_row(window->pool, row) };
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

static struct td_held_row pop_earliest(struct td_window *window)
{
	if (window->late.count &&
	    (!window->queued || td_key_before(&window->late.at[0].key, &queued(window, 0)->key)))
		return pop_late(window);
	if (window->queued > PREFETCH_ROWS)
		__builtin_prefetch(queued(window, PREFETCH_ROWS)->copy);
	struct td_held_row row = *queued(window, 0);
	window->first = (window->first + 1) & (window->capacity - 1);
	window->queued--;
	return row;
}

struct td_error *td_window_release(struct td_window *window, size_t count, td_row_fn *emit, void *context)
{
	for (; count && td_window_count(window); count--) {
		struct td_held_row held = pop_earliest(window);
		struct td_error *error =
			emit(context, &held.key, (struct td_row){ held.copy->bytes, held.copy->size });
		drop_copy(window->pool, held.copy);
		TD_TRY(error);
	}
	return NULL;
}

void td_window_free(struct td_window *window)
{
	while (td_window_count(window))
		drop_copy(window->pool, pop_earliest(window).copy);
	free(td_take(window->queue));
	td_vec_free(&window->late);
}
