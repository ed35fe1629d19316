/*
 * A WITHOUT ROWID table's B-tree, built from the leaves up (fileformat2.html, section 1.6).
 *
 * Rows come in key order and fill a chain of leaves. Between two pages stands a divider: a whole row, which
 * lives in the parent and not in either page. A full page gives up its last cell for that, so that no page
 * is ever empty. Several chains can grow at once, and be joined into one tree at the end.
 */
#pragma once

#include "base/spool.h"
#include "store/bulk/pager.h"
#include "store/bulk/row.h"

enum {
	TD_CACHE_LINE = 64,
	TD_SMALLEST_CELL = 4, // SQLite counts a shorter cell as this long
	TD_LOCAL_ON_ANY_PAGE = 100, // a row of this size does not overflow, and its length takes one byte
};

/** The pages of one level of a tree, left to right. */
struct td_chain {
	// The rightmost page's cells grow upwards, so that a row can be encoded in place before its size is
	// known. There is a page of room before them, where the page's header goes once it is full.
	uint8_t *cells;
	uint16_t *starts; // of each cell, in cells
	unsigned cell_count, cell_bytes;
	unsigned room; // for cells and their pointers, on an empty page
	unsigned header_size;
	struct td_pager *pager;
	struct td_spool finished; // each written page's number, and the divider after it
};

struct td_error *td_chain_init(struct td_chain *leaves, struct td_pager *pager, struct td_scratch *scratch);
void td_chain_free(struct td_chain *chain);
#define td_drop_chain td_chain_free

/** @row must sort after those before it. */
struct td_error *td_chain_append(struct td_chain *leaves, struct td_row row);
/** TD_SHORT_ROW_SPACE bytes from which td_chain_append() need not copy the next row. */
static inline uint8_t *td_chain_space(const struct td_chain *leaves)
{
	return leaves->cells + leaves->cell_bytes + 1;
}

static inline bool td_chain_has_room(const struct td_chain *chain, size_t cell_size)
{
	return TD_CELL_POINTER * (chain->cell_count + 1) + chain->cell_bytes + cell_size <= chain->room;
}

static inline uint8_t *td_chain_push_cell(struct td_chain *chain, size_t size)
{
	uint8_t *cells = chain->cells;
	uint16_t *start = &chain->starts[chain->cell_count++];
	unsigned used = chain->cell_bytes;
	chain->cell_bytes = used + size;
	*start = used;
	return cells + used;
}

/** Whether a row of @size bytes is a plain cell on this page. */
static inline bool td_chain_fits(const struct td_chain *leaves, size_t size)
{
	return size <= TD_LOCAL_ON_ANY_PAGE && size >= TD_SMALLEST_CELL &&
	       td_chain_has_room(leaves, 1 + size);
}

/** Take the @size bytes at td_chain_space(), which fit, as the next row. */
static inline void td_chain_keep(struct td_chain *leaves, size_t size)
{
	uint8_t *cell = td_chain_push_cell(leaves, 1 + size);
	*cell = size;
	// Hundreds of chains can grow by turns, which is more than a processor foresees.
	__builtin_prefetch(cell + 2 * TD_CACHE_LINE, 1);
}

/** Whether @row needs overflow pages. Only a tree's last chain may hold such rows. */
bool td_chain_overflows(const struct td_chain *leaves, struct td_row row);
/**
 * Move the rows of @later, which has some, to the end of @leaves. A row that would be left alone on a page
 * goes to @left_over.
 */
struct td_error *td_chain_splice(struct td_chain *leaves, struct td_chain *later, struct td_spool *left_over);

/**
 * Join @count chains, each of whose rows sort before the next one's, and give the root page. The last must
 * have rows, unless it is the only one. A row that would be left alone on a page goes to @left_over.
 */
struct td_error *td_btree_build(struct td_chain *const *chains, size_t count, struct td_spool *left_over,
				uint32_t *root);
