#include "base/map.h"

#include <stdlib.h>
#include <string.h>

/* The slot that holds @key, or the free one where it belongs. */
static struct td_map_slot *find(const struct td_map *map, uint64_t key)
{
	size_t at = td_map_home(map, key);
	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static struct td_error *grow(struct td_map *map)
{
	struct td_map grown = { .count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16 };
	grown.slots = TD_NEED(calloc(grown.capacity, sizeof(*grown.slots)));
	td_map_each(slot, map)
		*find(&grown, slot->key) = *slot;
	free(map->slots);
	*map = grown;
	return NULL;
}

struct td_error *td_map_put(struct td_map *map, uint64_t key, void *value)
{
	if (map->count >= map->capacity / 2)
		TD_TRY(grow(map));
	struct td_map_slot *slot = find(map, key);
	map->count += !slot->value;
	*slot = (struct td_map_slot){ key, value };
	return NULL;
}

void *td_map_remove(struct td_map *map, uint64_t key)
{
	if (!map->capacity)
		return NULL;
	size_t mask = map->capacity - 1, hole = find(map, key) - map->slots;
	void *value = map->slots[hole].value;
	if (!value)
		return NULL;
	// Pull later entries of the probe run into the hole, so that no search stops short at it.
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - td_map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
	return value;
}

void td_map_free(struct td_map *map)
{
	free(map->slots);
	*map = (struct td_map){ 0 };
}

struct td_map_slot *td_map_next(const struct td_map *map, const struct td_map_slot *after)
{
	for (size_t at = after ? (size_t)(after - map->slots) + 1 : 0; at < map->capacity; at++)
		if (map->slots[at].value)
			return &map->slots[at];
	return NULL;
}

#define SEED UINT64_C(0x9e3779b97f4a7c15)

static uint64_t word_at(const uint8_t *at)
{
	uint64_t word;
	memcpy(&word, at, sizeof(word));
	return word;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0xff51afd7ed558ccdU;
	return hash ^ hash >> 29;
}

uint64_t td_hash_bytes(const void *bytes, size_t size)
{
	const uint8_t *at = bytes;
	uint64_t hash = mix(SEED, size), word;
	for (; size >= sizeof(word); at += sizeof(word), size -= sizeof(word))
		hash = mix(hash, word_at(at));
	for (word = 0; size; size--)
		word = word << 8 | at[size - 1];
	return mix(hash, word);
}

void td_hash_blocks(const void *bytes, size_t size, uint64_t hashes[TD_HASHED_AT_ONCE])
{
	uint64_t a = mix(SEED, size), b = a, c = a, d = a;
	for (const uint8_t *at = bytes, *end = at + size; at < end; at += sizeof(uint64_t)) {
		a = mix(a, word_at(at));
		b = mix(b, word_at(at + size));
		c = mix(c, word_at(at + 2 * size));
		d = mix(d, word_at(at + 3 * size));
	}
	memcpy(hashes, (uint64_t[]){ mix(a, 0), mix(b, 0), mix(c, 0), mix(d, 0) },
	       TD_HASHED_AT_ONCE * sizeof(*hashes));
}
