/* The pages of a new database file. Any thread may take and write them. */
#pragma once

#include "base/error.h"
#include "store/bulk/file_format.h"

struct td_pager {
	int fd;
	unsigned page_size;
	_Atomic uint64_t last_page; // start it at 1: that page is written last
};

struct td_error *td_pager_take(struct td_pager *pager, uint32_t *number);
struct td_error *td_pager_write(struct td_pager *pager, uint32_t number, const uint8_t *page);
/** Write page 1, with an empty schema. SQLite can then open the file. */
struct td_error *td_pager_finish(struct td_pager *pager);
