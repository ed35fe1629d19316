/* A sequence of entries that is written once and then read, in a block of memory however long it is. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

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

/** All zeros is a spool's start. */
struct td_spool_position {
	struct td_buf block;
	size_t next_block, next_byte;
};

/** Empty when all but scratch is zero. */
struct td_spool {
	struct td_scratch *scratch;
	TD_VEC(struct td_spool_block) spilled;
	struct td_buf newest; // what is not spilled yet
	struct td_spool_position own; // td_spool_next()'s
};

/** Add one entry: @head_size bytes of @head, then @rest_size bytes of @rest. */
struct td_error *td_spool_add(struct td_spool *spool, const void *head, size_t head_size, const void *rest,
			      size_t rest_size);
/** Move the newest entries to the scratch file too, for a spool that is complete and one of many. */
struct td_error *td_spool_put_away(struct td_spool *spool);
/** Copy the next entry's head to @head. *@rest lasts until the next call, and is NULL at the end. */
struct td_error *td_spool_read(const struct td_spool *spool, struct td_spool_position *position, void *head,
			       size_t head_size, const uint8_t **rest, size_t *rest_size);
/** The same, for a spool that is read only once. */
static inline struct td_error *td_spool_next(struct td_spool *spool, void *head, size_t head_size,
					     const uint8_t **rest, size_t *rest_size)
{
	return td_spool_read(spool, &spool->own, head, head_size, rest, rest_size);
}

static inline void td_drop_spool_position(struct td_spool_position *position)
{
	td_buf_free(&position->block);
}

void td_spool_free(struct td_spool *spool);
#define td_drop_spool td_spool_free

static inline bool td_spool_is_empty(const struct td_spool *spool)
{
	return !spool->spilled.count && !spool->newest.size;
}
