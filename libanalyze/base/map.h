/* A hash table from 64-bit keys to non-NULL pointers. All zeros is an empty one. */
#pragma once

#include "base/error.h"

struct td_map_slot {
	uint64_t key;
	void *value; // NULL in a free slot
};

struct td_map {
	struct td_map_slot *slots;
	size_t count, capacity; // capacity is 0 or a power of two
};

static inline size_t td_map_home(const struct td_map *map, uint64_t key)
{
	uint64_t mixed = (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
	return (mixed >> 32) & (map->capacity - 1);
}

static inline void *td_map_get(const struct td_map *map, uint64_t key)
{
	if (!map->capacity)
		return NULL;
	size_t at = td_map_home(map, key);
	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return map->slots[at].value;
}

/** Add or replace. The map never owns its values. */
struct td_error *td_map_put(struct td_map *map, uint64_t key, void *value);
/** Gives the value that @key had, or NULL. */
void *td_map_remove(struct td_map *map, uint64_t key);
void td_map_free(struct td_map *map);
#define td_drop_map td_map_free

/** Visit each used slot, in no particular order. The map must not change meanwhile. */
// NOLINTBEGIN(bugprone-macro-parentheses): @slot is declared here
#define td_map_each(slot, map) \
	for (struct td_map_slot *slot = td_map_next(map, NULL); slot; slot = td_map_next(map, slot))
// NOLINTEND(bugprone-macro-parentheses)

struct td_map_slot *td_map_next(const struct td_map *map, const struct td_map_slot *after);

/** A quick hash for tables; not a checksum. */
uint64_t td_hash_bytes(const void *bytes, size_t size);

enum {
	TD_HASHED_AT_ONCE = 4,
};

/** The same for that many blocks in a row, in the time of one. @size, of each, is a multiple of 8. */
void td_hash_blocks(const void *bytes, size_t size, uint64_t hashes[TD_HASHED_AT_ONCE]);
