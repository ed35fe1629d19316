#include "store/bulk/pager.h"

#include "base/file.h"
#include "base/scope.h"

#include <fcntl.h>

enum {
	LOCK_BYTE_OFFSET = 1 << 30, // SQLite never uses the page that holds it
	MAX_PAGE_COUNT = (1 << 30) - 1, // the most that SQLite opens by default
	WRITEBACK_BYTES = 16 << 20,
	TABLE_LEAF = 13,
};

struct td_error *td_pager_take(struct td_pager *pager, uint32_t *number)
{
	uint64_t next = ++pager->last_page;
	if (next == LOCK_BYTE_OFFSET / pager->page_size + 1)
		next = ++pager->last_page;
	*number = next;
	return next > MAX_PAGE_COUNT ? td_error_new(TD_E_LIMIT, "the database would be too large for SQLite")
				     : NULL;
}

struct td_error *td_pager_write(struct td_pager *pager, uint32_t number, const uint8_t *page)
{
	uint64_t offset = (uint64_t)(number - 1) * pager->page_size;
	// Keep the disk busy meanwhile, so that the final fsync has little left. This is only a hint.
	if (offset >= WRITEBACK_BYTES && offset % WRITEBACK_BYTES == 0)
		sync_file_range(pager->fd, (off_t)(offset - WRITEBACK_BYTES), WRITEBACK_BYTES,
				SYNC_FILE_RANGE_WRITE);
	return td_write_at(pager->fd, page, pager->page_size, offset);
}

struct td_error *td_pager_finish(struct td_pager *pager)
{
	static const uint8_t versions_and_fractions[] = { 1, 1, 0, 64, 32, 32 };
	td_scoped(free) uint8_t *page = TD_NEED(calloc(1, pager->page_size));
	memcpy(page, TD_SQLITE_MAGIC, sizeof(TD_SQLITE_MAGIC));
	td_put16(page + TD_HEADER_PAGE_SIZE, pager->page_size);
	memcpy(page + TD_HEADER_WRITE_VERSION, versions_and_fractions, sizeof(versions_and_fractions));
	td_put32(page + TD_HEADER_CHANGE_COUNTER, 1);
	td_put32(page + TD_HEADER_PAGE_COUNT_VALID_FOR, 1);
	td_put32(page + TD_HEADER_PAGE_COUNT, pager->last_page);
	td_put32(page + TD_HEADER_SCHEMA_FORMAT, 4);
	td_put32(page + TD_HEADER_TEXT_ENCODING, 1);
	page[TD_HEADER_SIZE] = TABLE_LEAF;
	td_put16(page + TD_HEADER_SIZE + TD_AT_CELLS_START, pager->page_size); // it has no cells
	return td_pager_write(pager, 1, page);
}
