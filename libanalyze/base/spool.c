#include "base/spool.h"

#include "base/file.h"

enum {
	BLOCK_SIZE = 32 * 1024,
};

void td_scratch_init(struct td_scratch *scratch, const char *folder)
{
	*scratch = (struct td_scratch){ .folder = folder, .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1 };
}

void td_scratch_free(struct td_scratch *scratch)
{
	td_drop_fd(&scratch->fd);
	scratch->fd = -1;
}

static struct td_error *spill(struct td_spool *spool)
{
	struct td_scratch *scratch = spool->scratch;
	pthread_mutex_lock(&scratch->lock);
	struct td_error *error = scratch->fd < 0 ? td_scratch_open(scratch->folder, &scratch->fd) : NULL;
	struct td_spool_block block = { scratch->size, spool->newest.size };
	scratch->size += block.size;
	pthread_mutex_unlock(&scratch->lock);
	TD_TRY(error);
	TD_TRY(td_write_at(scratch->fd, spool->newest.data, block.size, block.offset));
	td_buf_truncate(&spool->newest, 0);
	return td_vec_push(&spool->spilled, block);
}

struct td_error *td_spool_add(struct td_spool *spool, const void *head, size_t head_size, const void *rest,
			      size_t rest_size)
{
	struct td_buf *block = &spool->newest;
	uint32_t stated = rest_size;
	size_t size = sizeof(stated) + head_size + rest_size;
	if (block->size && block->size + size > BLOCK_SIZE)
		TD_TRY(spill(spool));
	if (!td_buf_reserve(block, size))
		return td_error_nomem();
	char *at = mempcpy(block->data + block->size, &stated, sizeof(stated));
	if (head_size)
		at = mempcpy(at, head, head_size);
	memcpy(at, rest, rest_size);
	block->size += size;
	return NULL;
}

struct td_error *td_spool_put_away(struct td_spool *spool)
{
	if (spool->newest.size)
		TD_TRY(spill(spool));
	td_buf_free(&spool->newest);
	return NULL;
}

/* After the spilled blocks, the position's own is empty and the newest is read in place. */
static struct td_error *load_block(const struct td_spool *spool, struct td_spool_position *position)
{
	size_t index = position->next_block++;
	struct td_buf *into = &position->block;
	position->next_byte = 0;
	if (index == spool->spilled.count) {
		td_buf_free(into);
		return NULL;
	}
	struct td_spool_block block = spool->spilled.at[index];
	td_buf_truncate(into, 0);
	if (!td_buf_reserve(into, td_max(block.size, (size_t)BLOCK_SIZE)))
		return td_error_nomem();
	TD_TRY(td_read_at(spool->scratch->fd, into->data, block.size, block.offset, &into->size));
	return into->size == block.size ? NULL : td_error_new(TD_E_IO, "the scratch file was cut short");
}

struct td_error *td_spool_read(const struct td_spool *spool, struct td_spool_position *position, void *head,
			       size_t head_size, const uint8_t **rest, size_t *rest_size)
{
	*rest = NULL;
	*rest_size = 0;
	if (position->next_byte == position->block.size && position->next_block <= spool->spilled.count)
		TD_TRY(load_block(spool, position));
	const struct td_buf *block = position->block.size ? &position->block : &spool->newest;
	if (position->next_byte == block->size)
		return NULL;
	const uint8_t *at = (const uint8_t *)block->data + position->next_byte;
	uint32_t stated;
	memcpy(&stated, at, sizeof(stated));
	if (head_size)
		memcpy(head, at + sizeof(stated), head_size);
	*rest = at + sizeof(stated) + head_size;
	*rest_size = stated;
	position->next_byte += sizeof(stated) + head_size + stated;
	return NULL;
}

void td_spool_free(struct td_spool *spool)
{
	td_vec_free(&spool->spilled);
	td_buf_free(&spool->newest);
	td_buf_free(&spool->own.block);
	spool->own = (struct td_spool_position){ 0 };
}
