#include "base/arena.h"

#include "base/scope.h"

#include <stdarg.h>
#include <string.h>

enum {
	BLOCK_SIZE = 32 * 1024,
	ALIGNMENT = 8,
};

struct td_arena_block {
	struct td_arena_block *older;
	uint64_t bytes[];
};

void *td_arena_alloc(struct td_arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = size ? (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
	if (size > arena->left) {
		bool alone = size > BLOCK_SIZE / 4; // so that what is left of the current block stays in use
		struct td_arena_block *block = calloc(1, sizeof(*block) + (alone ? size : BLOCK_SIZE));
		if (!block)
			return NULL;
		block->older = arena->blocks;
		arena->blocks = block;
		if (alone)
			return block->bytes;
		arena->next = (char *)block->bytes;
		arena->left = BLOCK_SIZE;
	}
	void *memory = arena->next;
	arena->next += size;
	arena->left -= size;
	return memory;
}

char *td_arena_copy(struct td_arena *arena, const void *bytes, size_t size)
{
	char *copy = td_arena_alloc(arena, size + 1);
	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}

char *td_arena_printf(struct td_arena *arena, const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int size = vasprintf(&text, format, args);
	va_end(args);
	if (size < 0)
		return NULL;
	char *copy = td_arena_copy(arena, text, size);
	free(text);
	return copy;
}

void *td_arena_item(struct td_arena *arena, struct td_map *map, uint64_t key, size_t size)
{
	void *item = td_map_get(map, key);
	if (item || !(item = td_arena_alloc(arena, size)))
		return item;
	td_scoped(error) struct td_error *error = td_map_put(map, key, item);
	return error ? NULL : item;
}

void td_arena_free(struct td_arena *arena)
{
	while (arena->blocks) {
		struct td_arena_block *older = arena->blocks->older;
		free(arena->blocks);
		arena->blocks = older;
	}
	*arena = (struct td_arena){ 0 };
}

/* Strings whose hashes collide take the following keys; @key is left at the match or the first free one. */
static const struct td_string *lookup(const struct td_strings *strings, const void *bytes, size_t size,
				      uint64_t *key)
{
	for (*key = td_hash_bytes(bytes, size);; ++*key) {
		const struct td_string *string = td_map_get(&strings->by_hash, *key);
		if (!string || (string->size == size && (!size || memcmp(string->text, bytes, size) == 0)))
			return string;
	}
}

const struct td_string *td_strings_find(const struct td_strings *strings, const void *bytes, size_t size)
{
	uint64_t key;
	return lookup(strings, bytes, size, &key);
}

const struct td_string *td_strings_add(struct td_strings *strings, const void *bytes, size_t size)
{
	uint64_t key;
	const struct td_string *known = lookup(strings, bytes, size, &key);
	if (known || size > UINT32_MAX)
		return known;
	struct td_string *string = td_arena_alloc(&strings->arena, sizeof(*string) + size + 1);
	if (!string)
		return NULL;
	string->id = strings->by_hash.count;
	string->size = size;
	if (size)
		memcpy(string->text, bytes, size);
	td_scoped(error) struct td_error *error = td_map_put(&strings->by_hash, key, string);
	return error ? NULL : string;
}

struct td_error *td_strings_keep(struct td_strings *strings, const char **text)
{
	if (*text)
		*text = TD_NEED(td_strings_add(strings, *text, strlen(*text)))->text;
	return NULL;
}

void td_strings_free(struct td_strings *strings)
{
	td_arena_free(&strings->arena);
	td_map_free(&strings->by_hash);
}
