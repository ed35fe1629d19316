#include "store/bulk/spool.h"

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

struct td_error *td_spool_add(struct td_spool *spool, const void *head, size_t head_size, struct td_row rest)
{
	struct td_buf *block = &spool->newest;
	uint32_t rest_size = rest.size;
	size_t size = sizeof(rest_size) + head_size + rest_size;
	if (block->size && block->size + size > BLOCK_SIZE)
		TD_TRY(spill(spool));
	if (!td_buf_reserve(block, size))
		return td_error_nomem();
	char *at = mempcpy(block->data + block->size, &rest_size, sizeof(rest_size));
	if (head_size)
		at = mempcpy(at, head, head_size);
	memcpy(at, rest.bytes, rest_size);
	block->size += size;
	return NULL;
}

/* Leaves nothing to read at the end. */
static struct td_error *load_block(struct td_spool *spool)
{
	spool->next_byte = 0;
	if (spool->next_block == spool->spilled.count) {
		td_buf_free(&spool->reading);
		spool->reading = spool->newest;
		spool->newest = (struct td_buf){ 0 };
		return NULL;
	}
	struct td_spool_block block = spool->spilled.at[spool->next_block++];
	struct td_buf *into = &spool->reading;
	td_buf_truncate(into, 0);
	if (!td_buf_reserve(into, block.size))
		return td_error_nomem();
	TD_TRY(td_read_at(spool->scratch->fd, into->data, block.size, block.offset, &into->size));
	return into->size == block.size ? NULL : td_error_new(TD_E_IO, "the scratch file was cut short");
}

struct td_error *td_spool_next(struct td_spool *spool, void *head, size_t head_size, struct td_row *rest)
{
	*rest = (struct td_row){ 0 };
	if (spool->next_byte == spool->reading.size)
		TD_TRY(load_block(spool));
	if (!spool->reading.size)
		return NULL;
	const uint8_t *at = (const uint8_t *)spool->reading.data + spool->next_byte;
	uint32_t rest_size;
	memcpy(&rest_size, at, sizeof(rest_size));
	if (head_size)
		memcpy(head, at + sizeof(rest_size), head_size);
	*rest = (struct td_row){ at + sizeof(rest_size) + head_size, rest_size };
	spool->next_byte += sizeof(rest_size) + head_size + rest_size;
	return NULL;
}

void td_spool_free(struct td_spool *spool)
{
	td_vec_free(&spool->spilled);
	td_buf_free(&spool->newest);
	td_buf_free(&spool->reading);
	spool->next_block = spool->next_byte = 0;
}
