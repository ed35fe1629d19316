/* A stretch of a table's leaves that grows by itself, from rows in key order. */
#pragma once

#include "store/bulk/btree.h"

/** What each row touches lies in the first 64 bytes. */
struct td_strand {
	struct td_key last; // of the last row, once there is one
	int64_t row_count;
	struct td_chain leaves;
};

static inline bool td_strand_admits(const struct td_strand *strand, struct td_key key)
{
	return td_key_before(&strand->last, &key) || !strand->leaves.cell_count;
}

/** @row has a @key that the strand admits. */
static inline struct td_error *td_strand_append(struct td_strand *strand, struct td_key key,
						struct td_row row)
{
	strand->last = key;
	strand->row_count++;
	return td_chain_append(&strand->leaves, row);
}

/** Take the @size bytes at td_chain_space() as the next row, if they are in order and need no other work. */
static inline bool td_strand_keep(struct td_strand *strand, struct td_key key, size_t size)
{
	if (td_unlikely(!td_key_before(&strand->last, &key) || !td_chain_fits(&strand->leaves, size)))
		return false;
	for (size_t i = 0; i < TD_KEY_PARTS; i++)
		strand->last.part[i] = key.part[i];
	strand->row_count++;
	td_chain_keep(&strand->leaves, size);
	return true;
}
