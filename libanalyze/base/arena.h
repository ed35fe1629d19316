/* Memory that never moves and is freed all at once, and a set of strings kept in it. Zeros are empty. */
#pragma once

#include "base/map.h"

struct td_arena {
	struct td_arena_block *blocks;
	char *next;
	size_t left;
};

/** Zeroed, and aligned to 8 bytes. NULL when out of memory, here and below. */
void *td_arena_alloc(struct td_arena *arena, size_t size);
/** A copy of @size bytes, with a NUL after them. */
char *td_arena_copy(struct td_arena *arena, const void *bytes, size_t size);
char *td_arena_printf(struct td_arena *arena, const char *format, ...) TD_PRINTF(2, 3);
void td_arena_free(struct td_arena *arena);
#define td_drop_arena td_arena_free

/** The value of @key in @map, where a new one is @size zeroed bytes of @arena. */
void *td_arena_item(struct td_arena *arena, struct td_map *map, uint64_t key, size_t size);

/** Within one set, equal bytes have one address. */
struct td_string {
	uint32_t id; // 0, 1, 2... in order of first sight
	uint32_t size;
	char text[]; // aligned to 8 bytes; a NUL follows
};

struct td_strings {
	struct td_arena arena;
	struct td_map by_hash;
};

const struct td_string *td_strings_add(struct td_strings *strings, const void *bytes, size_t size);
/** Replace *@text, unless it is NULL, by the set's copy of it. */
struct td_error *td_strings_keep(struct td_strings *strings, const char **text);
/** NULL if the set lacks it. */
const struct td_string *td_strings_find(const struct td_strings *strings, const void *bytes, size_t size);
void td_strings_free(struct td_strings *strings);
#define td_drop_strings td_strings_free
