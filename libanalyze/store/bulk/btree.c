#include "store/bulk/btree.h"

#include "store/bulk/row_writer.h"

static struct td_error *init_level(struct td_chain *chain, struct td_pager *pager, struct td_scratch *scratch,
				   unsigned header_size)
{
	*chain = (struct td_chain){ .pager = pager,
				    .header_size = header_size,
				    .room = pager->page_size - header_size,
				    .finished.scratch = scratch };
	// Half a page of cell starts, a page of room, a page of cells, and a row that may not fit the page.
	uint8_t *memory = TD_NEED(malloc(pager->page_size / 2 + 2 * pager->page_size + TD_SHORT_ROW_SPACE));
	chain->starts = (uint16_t *)memory;
	chain->cells = memory + pager->page_size / 2 + pager->page_size;
	return NULL;
}

struct td_error *td_chain_init(struct td_chain *leaves, struct td_pager *pager, struct td_scratch *scratch)
{
	return init_level(leaves, pager, scratch, TD_LEAF_HEADER);
}

void td_chain_free(struct td_chain *chain)
{
	free(td_take(chain->starts));
	td_spool_free(&chain->finished);
}

/* Take the last cell off the page. Its bytes stay until another is added. */
static struct td_row pop_cell(struct td_chain *chain)
{
	unsigned end = chain->cell_bytes;
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a page without room has a cell
	chain->cell_bytes = chain->starts[--chain->cell_count];
	return (struct td_row){ chain->cells + chain->cell_bytes, end - chain->cell_bytes };
}

static struct td_error *write_page(struct td_chain *chain, uint32_t number, uint32_t right_child)
{
	unsigned cells_start = chain->pager->page_size - chain->cell_bytes;
	uint8_t *page = memset(chain->cells - cells_start, 0, cells_start),
		*pointers = page + chain->header_size;
	page[0] = chain->header_size == TD_LEAF_HEADER ? TD_INDEX_LEAF : TD_INDEX_INTERIOR;
	td_put16(page + TD_AT_CELL_COUNT, chain->cell_count);
	td_put16(page + TD_AT_CELLS_START, cells_start);
	if (chain->header_size == TD_INTERIOR_HEADER)
		td_put32(page + TD_LEAF_HEADER, right_child);
	const uint16_t *starts = chain->starts;
	for (size_t i = 0, count = chain->cell_count; i < count; i++)
		td_put16(pointers + TD_CELL_POINTER * i, cells_start + starts[i]);
	chain->cell_count = chain->cell_bytes = 0;
	return td_pager_write(chain->pager, number, page);
}

/* Write the page, all but its last cell, which becomes the divider after it. */
static struct td_error *turn_page(struct td_chain *chain)
{
	struct td_row divider = pop_cell(chain);
	uint32_t number, right_child = 0;
	if (chain->header_size == TD_INTERIOR_HEADER) {
		right_child = td_get32(divider.bytes);
		divider = (struct td_row){ divider.bytes + TD_PAGE_NUMBER, divider.size - TD_PAGE_NUMBER };
	}
	TD_TRY(td_pager_take(chain->pager, &number));
	TD_TRY(td_spool_add(&chain->finished, &number, sizeof(number), divider.bytes, divider.size));
	return write_page(chain, number, right_child);
}

/* A cell is at most a quarter of a page, so a page that is full has several. */
static struct td_error *add_cell(struct td_chain *chain, size_t size, uint8_t **cell)
{
	if (!td_chain_has_room(chain, size))
		TD_TRY(turn_page(chain));
	*cell = td_chain_push_cell(chain, size);
	return NULL;
}

bool td_chain_overflows(const struct td_chain *leaves, struct td_row row)
{
	return row.size > td_most_local_bytes(leaves->pager->page_size);
}

static struct td_error *write_overflow(struct td_pager *pager, const uint8_t *bytes, size_t size,
				       uint32_t *first)
{
	td_scoped(free) uint8_t *page = TD_NEED(malloc(pager->page_size));
	TD_TRY(td_pager_take(pager, first));
	for (uint32_t number = *first; size;) {
		size_t here = td_min(size, pager->page_size - TD_PAGE_NUMBER);
		uint32_t next = 0;
		if (here < size)
			TD_TRY(td_pager_take(pager, &next));
		memset(page, 0, pager->page_size);
		td_put32(page, next);
		memcpy(page + TD_PAGE_NUMBER, bytes, here);
		TD_TRY(td_pager_write(pager, number, page));
		bytes += here;
		size -= here;
		number = next;
	}
	return NULL;
}

/* @row may lie where its cell goes, or beyond. */
static __attribute__((noinline)) struct td_error *append_any(struct td_chain *leaves, struct td_row row)
{
	size_t local = td_local_bytes(leaves->pager->page_size, row.size);
	uint32_t first_overflow = 0;
	if (local < row.size)
		TD_TRY(write_overflow(leaves->pager, row.bytes + local, row.size - local, &first_overflow));
	uint8_t length[TD_VARINT_MAX], *cell;
	size_t length_size = td_put_varint(length, row.size);
	size_t size = length_size + local + (first_overflow ? TD_PAGE_NUMBER : 0);
	size_t padding = size < TD_SMALLEST_CELL ? TD_SMALLEST_CELL - size : 0;
	TD_TRY(add_cell(leaves, size + padding, &cell));
	memmove(cell + length_size, row.bytes, local);
	memcpy(cell, length, length_size);
	memset(cell + size, 0, padding);
	if (first_overflow)
		td_put32(cell + length_size + local, first_overflow);
	return NULL;
}

struct td_error *td_chain_append(struct td_chain *leaves, struct td_row row)
{
	uint8_t *space = td_chain_space(leaves);
	if (td_unlikely(!td_chain_fits(leaves, row.size)))
		return append_any(leaves, row);
	td_chain_keep(leaves, row.size);
	if (row.bytes != space)
		td_copy_short(space, row.bytes, row.size);
	return NULL;
}

/* End a chain with a divider, so that another can follow it. */
static struct td_error *close_chain(struct td_chain *leaves, struct td_spool *left_over)
{
	if (leaves->cell_count != 1)
		return leaves->cell_count ? turn_page(leaves) : NULL;
	const uint8_t *row = pop_cell(leaves).bytes;
	size_t length = td_take_varint(&row);
	return td_spool_add(left_over, NULL, 0, row, length);
}

static struct td_error *take_pages(struct td_chain *leaves, struct td_chain *later)
{
	for (;;) {
		uint32_t page;
		struct td_row divider;
		TD_TRY(td_spool_next(&later->finished, &page, sizeof(page), &divider.bytes, &divider.size));
		if (!divider.bytes)
			return NULL;
		TD_TRY(td_spool_add(&leaves->finished, &page, sizeof(page), divider.bytes, divider.size));
	}
}

struct td_error *td_chain_splice(struct td_chain *leaves, struct td_chain *later, struct td_spool *left_over)
{
	if (!td_spool_is_empty(&later->finished))
		TD_TRY(close_chain(leaves, left_over) ?: take_pages(leaves, later));
	for (unsigned i = 0; i < later->cell_count; i++) {
		size_t size = (i + 1 < later->cell_count ? later->starts[i + 1] : later->cell_bytes) -
			      later->starts[i];
		uint8_t *cell;
		TD_TRY(add_cell(leaves, size, &cell));
		memcpy(cell, later->cells + later->starts[i], size);
	}
	return NULL;
}

static struct td_error *adopt(struct td_chain *parents, struct td_chain *children)
{
	for (;;) {
		uint32_t child;
		struct td_row divider;
		TD_TRY(td_spool_next(&children->finished, &child, sizeof(child), &divider.bytes,
				     &divider.size));
		if (!divider.bytes)
			return NULL;
		const uint8_t *row = divider.bytes;
		size_t length = td_take_varint(&row);
		// A tiny leaf cell loses its padding.
		size_t size = length < TD_SMALLEST_CELL ? row - divider.bytes + length : divider.size;
		uint8_t *cell;
		TD_TRY(add_cell(parents, TD_PAGE_NUMBER + size, &cell));
		td_put32(cell, child);
		memcpy(cell + TD_PAGE_NUMBER, divider.bytes, size);
	}
}

/* Write the rightmost page of the level that @chains make up, and then the levels above it. */
static struct td_error *build_upwards(struct td_chain *const *chains, size_t count, uint32_t right_child,
				      uint32_t *root)
{
	struct td_chain *last = chains[count - 1];
	TD_TRY(td_pager_take(last->pager, root));
	TD_TRY(write_page(last, *root, right_child));
	td_scoped(chain) struct td_chain parents = { 0 };
	TD_TRY(init_level(&parents, last->pager, last->finished.scratch, TD_INTERIOR_HEADER));
	for (size_t i = 0; i < count; i++)
		TD_TRY(adopt(&parents, chains[i]));
	return parents.cell_count ? build_upwards((struct td_chain *[]){ &parents }, 1, *root, root) : NULL;
}

struct td_error *td_btree_build(struct td_chain *const *chains, size_t count, struct td_spool *left_over,
				uint32_t *root)
{
	for (size_t i = 0; i + 1 < count; i++)
		TD_TRY(close_chain(chains[i], left_over));
	return build_upwards(chains, count, 0, root);
}
