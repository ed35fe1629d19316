/* The pages of a new database file. Any thread may take and write them. */
#pragma once

#include "base/error.h"

#include <endian.h>
#include <string.h>

#define TD_SQLITE_MAGIC "SQLite format 3"

/* Offsets in the file's header (fileformat2.html, section 1.3). */
enum {
	TD_HEADER_PAGE_SIZE = 16,
	TD_HEADER_VERSIONS_AND_FRACTIONS = 18,
	TD_HEADER_CHANGE_COUNTER = 24,
	TD_HEADER_PAGE_COUNT = 28,
	TD_HEADER_SCHEMA_FORMAT = 44,
	TD_HEADER_TEXT_ENCODING = 56,
	TD_HEADER_USER_VERSION = 60,
	TD_HEADER_APPLICATION_ID = 68,
	TD_HEADER_PAGE_COUNT_VALID_FOR = 92,
	TD_HEADER_SIZE = 100,
};

struct td_pager {
	int fd;
	unsigned page_size;
	_Atomic uint64_t last_page; // start it at 1: that page is written last
};

struct td_error *td_pager_take(struct td_pager *pager, uint32_t *number);
struct td_error *td_pager_write(struct td_pager *pager, uint32_t number, const uint8_t *page);
/** Write page 1, with an empty schema. SQLite can then open the file. */
struct td_error *td_pager_finish(struct td_pager *pager);

static inline void td_put16(uint8_t *at, unsigned value)
{
	uint16_t bytes = htobe16(value);
	memcpy(at, &bytes, sizeof(bytes));
}

static inline void td_put32(uint8_t *at, uint32_t value)
{
	uint32_t bytes = htobe32(value);
	memcpy(at, &bytes, sizeof(bytes));
}

static inline uint32_t td_get32(const uint8_t *at)
{
	uint32_t bytes;
	memcpy(&bytes, at, sizeof(bytes));
	return be32toh(bytes);
}
