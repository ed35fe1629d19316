/* A sequence of entries that is written once and read once, in a block of memory however long it is. */
#pragma once

#include "base/vec.h"
#include "store/bulk/row.h"

#include <pthread.h>

/** One nameless file for the full blocks of any number of spools, made when the first needs it. */
struct td_scratch {
	const char *folder;
	pthread_mutex_t lock;
	int fd;
	uint64_t size;
};

void td_scratch_init(struct td_scratch *scratch, const char *folder);
void td_scratch_free(struct td_scratch *scratch);

struct td_spool_block {
	uint64_t offset;
	size_t size;
};

/** Empty when all but scratch is zero. */
struct td_spool {
	struct td_scratch *scratch;
	TD_VEC(struct td_spool_block) spilled;
	struct td_buf newest; // what is not spilled yet
	struct td_buf reading;
	size_t next_block, next_byte;
};

/** Add one entry: @head_size bytes of @head, then @rest. */
struct td_error *td_spool_add(struct td_spool *spool, const void *head, size_t head_size, struct td_row rest);
/** The next entry, with its head copied to @head; @rest lasts until the next call, and is NULL at the end. */
struct td_error *td_spool_next(struct td_spool *spool, void *head, size_t head_size, struct td_row *rest);
void td_spool_free(struct td_spool *spool);
#define td_drop_spool td_spool_free

static inline bool td_spool_is_empty(const struct td_spool *spool)
{
	return !spool->spilled.count && !spool->newest.size;
}
