#include "store/bulk/window.h"

enum {
	BLOCK_SIZE = 16 * 1024,
	MOST_STEPS_BACK = 16,
};

/* Rows leave in about the order that they came, so copies lie in that order and go a block at a time. */
struct td_copy_block {
	size_t used; // counting this header
	size_t users; // its copies, and the window while it takes more
	struct td_copy_block *next_spare;
};

/* Blocks are aligned to their size, so that a copy's address tells its block. They are used again, since
 * aligned allocations fragment the heap. */
static inline void drop_copy(struct td_window *window, const void *copy)
{
	struct td_copy_block *block = (void *)((char *)copy - (uintptr_t)copy % BLOCK_SIZE);
	if (--block->users)
		return;
	if (block->used > BLOCK_SIZE) {
		free(block);
		return;
	}
	block->next_spare = *window->spare;
	*window->spare = block;
}

static __attribute__((noinline)) bool start_block(struct td_window *window, size_t room)
{
	size_t size = td_max(sizeof(*window->block) + room, (size_t)BLOCK_SIZE);
	void *memory = *window->spare;
	if (*window->spare && size == BLOCK_SIZE)
		*window->spare = (*window->spare)->next_spare;
	else if (posix_memalign(&memory, BLOCK_SIZE, size))
		return false;
	if (window->block)
		drop_copy(window, window->block);
	window->block = memory;
	*window->block = (struct td_copy_block){ sizeof(*window->block), 1 };
	return true;
}

uint8_t *td_window_space(const struct td_window *window, size_t room)
{
	struct td_copy_block *block = window->block;
	return block && block->used + sizeof(uint32_t) + room <= BLOCK_SIZE
		       ? (uint8_t *)block + block->used + sizeof(uint32_t)
		       : NULL;
}

static inline const uint8_t *copy_row(struct td_window *window, struct td_row row)
{
	uint32_t size = row.size;
	if (td_unlikely(!td_window_space(window, size)) && !start_block(window, sizeof(size) + size))
		return NULL;
	uint8_t *copy = (uint8_t *)window->block + window->block->used;
	window->block->used += sizeof(size) + size;
	window->block->users++;
	memcpy(copy, &size, sizeof(size));
	if (row.bytes != copy + sizeof(size))
		td_copy_short(copy + sizeof(size), row.bytes, size);
	return copy;
}

static struct td_keyed *queued(const struct td_window *window, size_t index)
{
	return &window->queue[(window->first + index) & (window->capacity - 1)];
}

static __attribute__((noinline)) struct td_error *grow_queue(struct td_window *window)
{
	size_t capacity = window->capacity ? 2 * window->capacity : 64;
	struct td_keyed *queue = TD_NEED(reallocarray(window->queue, capacity, sizeof(*queue)));
	memcpy(queue + window->capacity, queue, window->first * sizeof(*queue)); // the part that had wrapped
	window->queue = queue;
	window->capacity = capacity;
	return NULL;
}

static __attribute__((noinline)) struct td_error *add_late(struct td_window *window, struct td_key key,
							   struct td_row row)
{
	TD_TRY(td_vec_reserve(&window->newly_late, window->newly_late.count + 1));
	const uint8_t *copy = copy_row(window, row);
	return copy ? td_vec_push(&window->newly_late, (struct td_keyed){ key, .copy = copy })
		    : td_error_nomem();
}

struct td_error *td_window_add(struct td_window *window, int64_t first, int64_t second, int64_t third,
			       struct td_row row)
{
	const struct td_key key = { { first, second, third } };
	size_t at = window->queued;
	if (at >= MOST_STEPS_BACK && td_key_before(&key, &queued(window, at - MOST_STEPS_BACK)->key))
		return add_late(window, (struct td_key){ { first, second, third } }, row);
	if (td_unlikely(at == window->capacity))
		TD_TRY(grow_queue(window));
	const uint8_t *copy = TD_NEED(copy_row(window, row));
	for (; at && td_key_before(&key, &queued(window, at - 1)->key); at--)
		*queued(window, at) = *queued(window, at - 1);
	*queued(window, at) = (struct td_keyed){ { { first, second, third } }, .copy = copy };
	window->queued++;
	return NULL;
}

/* From the back, since the newly late rows mostly belong there. */
static struct td_error *merge_late(struct td_window *window)
{
	td_keyed_rows *late = &window->late, *fresh = &window->newly_late;
	TD_TRY(td_key_sort(fresh));
	TD_TRY(td_vec_reserve(late, late->count + fresh->count));
	size_t old = late->count;
	late->count += fresh->count;
	while (fresh->count) {
		struct td_keyed *target = &late->at[old + fresh->count - 1];
		bool from_old =
			old && td_key_before(&fresh->at[fresh->count - 1].key, &late->at[old - 1].key);
		*target = from_old ? late->at[--old] : fresh->at[--fresh->count];
	}
	return NULL;
}

static const struct td_keyed *pop_queue(struct td_window *window)
{
	const struct td_keyed *row = queued(window, 0);
	window->first = (window->first + 1) & (window->capacity - 1);
	window->queued--;
	return row;
}

struct td_error *td_window_release(struct td_window *window, size_t count, td_row_fn *emit, void *context)
{
	td_keyed_rows *late = &window->late;
	struct td_error *error = merge_late(window);
	size_t taken = 0;
	for (; count && !error; count--) {
		bool is_late =
			!window->queued ||
			(taken < late->count && td_key_before(&late->at[taken].key, &queued(window, 0)->key));
		const struct td_keyed *held = is_late ? &late->at[taken++] : pop_queue(window);
		uint32_t size;
		memcpy(&size, held->copy, sizeof(size));
		error = emit(context, &held->key, (struct td_row){ held->copy + sizeof(size), size });
		drop_copy(window, held->copy);
	}
	late->count -= taken;
	if (taken)
		memmove(late->at, late->at + taken, late->count * sizeof(*late->at));
	return error;
}

static void free_rows(struct td_window *window, td_keyed_rows *rows)
{
	td_vec_each(row, rows)
		drop_copy(window, row->copy);
	td_vec_free(rows);
}

void td_window_free(struct td_window *window)
{
	while (window->queued)
		drop_copy(window, pop_queue(window)->copy);
	free(td_take(window->queue));
	free_rows(window, &window->late);
	free_rows(window, &window->newly_late);
	if (window->block)
		drop_copy(window, td_take(window->block));
}

void td_window_free_spare(struct td_copy_block **spare)
{
	while (*spare) {
		struct td_copy_block *next = (*spare)->next_spare;
		free(*spare);
		*spare = next;
	}
}
