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

/** The pages of one level of a tree, left to right. */
struct td_chain {
	struct td_pager *pager;
	// The rightmost page's cells grow upwards, so that a row can be encoded in place before its size is
	// known. There is a page of room before them, where the page's header goes once it is full.
	uint8_t *cells;
	uint16_t *starts; // of each cell, in cells
	unsigned header_size, cell_count, cell_bytes;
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
