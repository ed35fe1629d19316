#include "read/dat/ahead.h"

#include "base/file.h"
#include "read/dat/dat.h"

enum {
	MOST_CHUNKS = 32, // of one stream; trace-cmd's have ten pages
	MEMORY = 12 << 20, // for all streams
};

/* A ring of one stream's chunks. The merge owns those from taken up to filled, and the unpacker the rest. */
struct queue {
	_Atomic uint64_t filled, taken;
	_Atomic uint64_t wanted; // the offset after the chunk that the merge took last; 0 before the first
	uint64_t offset; // of the next chunk to unpack
	uint32_t chunk_size; // of the latest
	struct slot {
		struct td_packed_block chunk;
		uint8_t *plain;
	} slots[MOST_CHUNKS];
};

struct td_dat_ahead {
	struct td_codec codec;
	size_t stream_memory, count;
	struct queue queues[];
};

/* NULL if @trace has another kind of source. */
static struct td_dat *dat_of(const struct td_trace *trace)
{
	return trace->source->ops->kallsyms == td_dat_kallsyms ? (struct td_dat *)trace->source : NULL;
}

struct td_error *td_dat_start_ahead(struct td_trace *trace)
{
	struct td_dat *dat = dat_of(trace);
	if (!dat || !dat->extents.count || dat->codec.compression == TD_COMPRESSION_NONE)
		return NULL;
	dat->ahead = TD_NEED(calloc(1, sizeof(*dat->ahead) + dat->extents.count * sizeof(struct queue)));
	dat->ahead->codec.compression = dat->codec.compression;
	dat->ahead->count = dat->extents.count;
	dat->ahead->stream_memory = MEMORY / dat->extents.count;
	return NULL;
}

/* How many chunks of @size a stream may have ready. */
static size_t depth_for(const struct td_dat_ahead *ahead, size_t size)
{
	return td_min(ahead->stream_memory / td_max(size, 1), MOST_CHUNKS);
}

/* Gives false in *@done unless a chunk was added. */
static struct td_error *unpack_next(struct td_dat *dat, const struct td_dat_extent *extent,
				    struct queue *queue, bool *done)
{
	*done = false;
	uint64_t ready = queue->filled - queue->taken,
		 end = td_min(extent->offset + extent->size, extent->bound);
	struct slot *slot = &queue->slots[queue->filled % MOST_CHUNKS];
	queue->offset = td_max(queue->offset, (uint64_t)queue->wanted);
	if (!queue->offset || queue->offset >= end || ready >= depth_for(dat->ahead, queue->chunk_size))
		return NULL;
	uint8_t probe[TD_BLOCK_PROBE_SIZE] = { 0 };
	size_t got;
	TD_TRY(td_read_at(dat->fd, probe, sizeof(probe), queue->offset, &got));
	struct td_packed_block chunk = { .offset = queue->offset };
	if (!td_block_probe(probe, dat->codec.compression, dat->big_endian, &chunk) || !chunk.plain_size)
		return NULL;
	queue->chunk_size = chunk.plain_size;
	if (ready >= depth_for(dat->ahead, chunk.plain_size))
		return NULL;
	slot->plain = TD_NEED(malloc(chunk.plain_size));
	TD_TRY(td_codec_unpack(&dat->ahead->codec, dat->fd, chunk, extent->bound, slot->plain, &got));
	queue->offset = td_block_end(chunk);
	*done = got == chunk.plain_size;
	if (!*done) {
		free(td_take(slot->plain));
		return NULL;
	}
	slot->chunk = chunk;
	queue->filled++;
	return NULL;
}

struct td_error *td_dat_unpack_ahead(struct td_trace *trace)
{
	struct td_dat *dat = dat_of(trace);
	for (size_t i = 0; dat && dat->ahead && i < dat->ahead->count; i++)
		for (bool done = true; done;)
			TD_TRY(unpack_next(dat, &dat->extents.at[i], &dat->ahead->queues[i], &done));
	return NULL;
}

bool td_dat_take_ahead(struct td_dat_ahead *ahead, size_t index, struct td_packed_block chunk, void *plain)
{
	struct queue *queue = &ahead->queues[index];
	bool found = false;
	queue->wanted = td_block_end(chunk);
	for (; queue->taken < queue->filled; queue->taken++) {
		struct slot *slot = &queue->slots[queue->taken % MOST_CHUNKS];
		if (slot->chunk.offset > chunk.offset)
			break;
		if (slot->chunk.offset == chunk.offset && slot->chunk.plain_size == chunk.plain_size) {
			memcpy(plain, slot->plain, chunk.plain_size);
			found = true;
		}
		free(td_take(slot->plain));
	}
	return found;
}

void td_dat_ahead_free(struct td_dat_ahead *ahead)
{
	if (!ahead)
		return;
	for (size_t i = 0; i < ahead->count; i++)
		for (size_t slot = 0; slot < MOST_CHUNKS; slot++)
			free(ahead->queues[i].slots[slot].plain);
	td_codec_free(&ahead->codec);
	free(ahead);
}
