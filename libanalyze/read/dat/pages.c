#include "read/dat/pages.h"

#include "base/file.h"
#include "read/dat/ahead.h"

enum {
	PLAIN_READ_SIZE = 64 << 10,
	CHUNK_COUNT_SIZE = 4,
};

static const struct td_anomaly damaged_place = {
	"damaged_places",
	"Places where a CPU's stream is cut short or cannot be read",
};

static const char cut_short[] = "is cut short";

void td_pages_init(struct td_pages *pages, struct td_dat *dat, struct td_dat_extent *extent,
		   struct td_stream *stream)
{
	const struct td_dat_buffer *buffer = &dat->buffers.at[extent->buffer];
	*pages = (struct td_pages){
		.dat = dat,
		.extent = extent,
		.stream = stream,
		.page_size = buffer->page_size,
		.is_compressed = buffer->is_compressed && extent->size,
		.offset = extent->offset,
	};
}

void td_pages_free(struct td_pages *pages)
{
	pages->dat->page_memory -= pages->capacity;
	free(pages->bytes);
}

struct td_error *td_pages_damaged(struct td_pages *pages, const char *fault)
{
	struct td_trace *trace = pages->dat->trace;
	struct td_dat_extent *extent = pages->extent;
	const struct td_stream *stream = pages->stream;
	bool is_known = stream->gap_count && stream->gaps[stream->gap_count - 1].kind == TD_GAP_DAMAGED;
	td_stream_add_gap(pages->stream, TD_GAP_DAMAGED, TD_UNKNOWN);
	if (is_known || (++pages->faults <= extent->faults_told && !trace->options.strict))
		return NULL;
	extent->faults_told = pages->faults;
	td_stats_add(trace->options.stats, &damaged_place, 1);
	const char *instance = pages->dat->buffers.at[extent->buffer].name;
	return td_damage_note(&trace->damage, "CPU %u%s%s %s", extent->cpu, *instance ? " of instance " : "",
			      instance, fault);
}

/* Keep only the bytes that are not used yet, which are a page's beginning, and make room for @more. */
static struct td_error *make_room(struct td_pages *pages, size_t more)
{
	size_t kept = pages->size - pages->used;
	if (kept)
		memmove(pages->bytes, pages->bytes + pages->used, kept);
	pages->position += pages->used;
	pages->size = kept;
	pages->used = 0;
	if (kept + more <= pages->capacity)
		return NULL;

	uint64_t memory = pages->dat->page_memory - pages->capacity + kept + more;
	if (memory > TD_MAX_PAGE_MEMORY)
		return td_error_new(TD_E_LIMIT,
				    "its CPU streams need more than the limit of %d MiB at one time",
				    TD_MAX_PAGE_MEMORY >> 20);
	uint8_t *bytes = TD_NEED(realloc(pages->bytes, kept + more));
	pages->bytes = bytes;
	pages->capacity = kept + more;
	pages->dat->page_memory = memory;
	return NULL;
}

static uint64_t stated_end(const struct td_pages *pages)
{
	return pages->extent->offset + pages->extent->size;
}

static void end_stream(struct td_pages *pages, bool is_cut)
{
	pages->has_ended = true;
	if (is_cut || pages->extent->lacks_end)
		pages->fault = pages->extent->size && pages->extent->offset < pages->dat->size ? cut_short
											       : "is missing";
}

static struct td_error *read_plain(struct td_pages *pages)
{
	uint64_t end = td_min(stated_end(pages), pages->extent->bound);
	size_t size = td_min(end - td_min(pages->offset, end), td_max(pages->page_size, PLAIN_READ_SIZE)),
	       got = 0;
	TD_TRY(make_room(pages, size));
	if (size)
		TD_TRY(td_read_at(pages->dat->fd, pages->bytes + pages->size, size, pages->offset, &got));
	pages->size += got;
	pages->offset += got;
	if (!got)
		end_stream(pages, pages->offset < stated_end(pages));
	return NULL;
}

static bool looks_like_chunk(const struct td_pages *pages, const uint8_t *probe,
			     struct td_packed_block *chunk)
{
	return td_block_probe(probe, pages->dat->codec.compression, pages->dat->big_endian, chunk) &&
	       chunk->plain_size && chunk->plain_size <= TD_MAX_CHUNK_SIZE;
}

/* The sizes in a damaged chunk's header cannot be trusted, so search for the next one. */
static struct td_error *skip_damaged_chunk(struct td_pages *pages)
{
	pages->fault = "has a damaged or oversized chunk";
	pages->chunks_left = 0;
	uint64_t end = td_min(stated_end(pages), pages->extent->bound);
	uint8_t window[4096];
	for (uint64_t at = pages->offset + 1; at < end; at += sizeof(window) - TD_BLOCK_PROBE_SIZE + 1) {
		size_t got;
		TD_TRY(td_read_at(pages->dat->fd, window, td_min(sizeof(window), end - at), at, &got));
		for (size_t i = 0; i + TD_BLOCK_PROBE_SIZE <= got; i++) {
			struct td_packed_block chunk;
			if (looks_like_chunk(pages, window + i, &chunk)) {
				pages->offset = at + i;
				return NULL;
			}
		}
	}
	pages->has_ended = true;
	return NULL;
}

static struct td_error *unpack_chunk(struct td_pages *pages, struct td_packed_block chunk)
{
	struct td_dat *dat = pages->dat;
	struct td_dat_extent *extent = pages->extent;
	TD_TRY(make_room(pages, chunk.plain_size));
	if (!extent->chunks.count || chunk.offset > extent->chunks.at[extent->chunks.count - 1].offset) {
		TD_TRY(td_dat_count_unpacked(dat, td_max(chunk.plain_size, chunk.packed_size)));
		TD_TRY(td_vec_push(&extent->chunks,
				   (struct td_dat_chunk){ chunk.offset, pages->position + pages->size,
							  pages->chunk_size }));
	}
	size_t got = chunk.plain_size;
	uint8_t *plain = pages->bytes + pages->size;
	if (!dat->ahead || !td_dat_take_ahead(dat->ahead, pages->stream->index, chunk, plain))
		TD_TRY(td_codec_unpack(&dat->codec, dat->fd, chunk, extent->bound, plain, &got));
	pages->size += got;
	if (td_block_end(chunk) > extent->bound && stated_end(pages) + CHUNK_COUNT_SIZE > extent->bound) {
		end_stream(pages, true);
		return NULL;
	}
	if (got < chunk.plain_size || td_block_end(chunk) > extent->bound)
		return skip_damaged_chunk(pages);
	pages->offset = td_block_end(chunk);
	pages->chunks_left -= pages->chunks_left > 0;
	pages->chunk_size = chunk.plain_size;
	return NULL;
}

static struct td_error *read_chunk(struct td_pages *pages)
{
	uint8_t bytes[TD_BLOCK_PROBE_SIZE] = { 0 };
	size_t got;
	if (pages->offset == pages->extent->offset) {
		TD_TRY(td_read_at(pages->dat->fd, bytes, CHUNK_COUNT_SIZE, pages->offset, &got));
		pages->chunks_left = td_load(bytes, CHUNK_COUNT_SIZE, pages->dat->big_endian);
		pages->offset += CHUNK_COUNT_SIZE;
	}
	// Some recorders leave the count out of the stated size. Either of the two may be the damaged one.
	bool has_more = pages->chunks_left || pages->offset < stated_end(pages);
	if (!has_more || pages->offset + sizeof(bytes) > pages->extent->bound) {
		end_stream(pages, has_more);
		return NULL;
	}
	TD_TRY(td_read_at(pages->dat->fd, bytes, sizeof(bytes), pages->offset, &got));
	struct td_packed_block chunk = { .offset = pages->offset };
	if (got < sizeof(bytes) || !looks_like_chunk(pages, bytes, &chunk))
		return skip_damaged_chunk(pages);
	return unpack_chunk(pages, chunk);
}

static void take_page(struct td_pages *pages, size_t size, struct td_page *page)
{
	*page = (struct td_page){ pages->bytes + pages->used, size, pages->position + pages->used };
	pages->used += size;
}

/* A chunk need not hold whole pages, so what follows a skipped one may start in mid-page. */
static void skip_to_page_start(struct td_pages *pages)
{
	size_t into_page = (pages->position + pages->used) & (pages->page_size - 1);
	if (into_page)
		pages->used += td_min(pages->page_size - into_page, pages->size - pages->used);
}

struct td_error *td_pages_next(struct td_pages *pages, struct td_page *page)
{
	for (;;) {
		skip_to_page_start(pages);
		size_t left = pages->size - pages->used;
		if (left >= pages->page_size || (left && (pages->fault || pages->has_ended))) {
			take_page(pages, td_min(left, pages->page_size), page);
			return NULL;
		}
		if (pages->fault) {
			pages->position += pages->chunk_size;
			TD_TRY(td_pages_damaged(pages, td_take(pages->fault)));
		}
		if (pages->has_ended) {
			*page = (struct td_page){ 0 };
			return NULL;
		}
		TD_TRY(pages->is_compressed ? read_chunk(pages) : read_plain(pages));
		pages->stream->done = td_min(pages->offset - pages->extent->offset, pages->extent->size);
	}
}

struct td_bytes td_pages_peek(const struct td_pages *pages)
{
	return (struct td_bytes){ pages->bytes + pages->used, pages->size - pages->used };
}

void td_pages_skip_towards(struct td_pages *pages, uint64_t position)
{
	const struct td_dat_extent *extent = pages->extent;
	uint64_t page = position & ~(uint64_t)(pages->page_size - 1);
	if (!pages->is_compressed) {
		pages->position = td_min(page, extent->size);
		pages->offset += pages->position;
		return;
	}
	size_t low = td_vec_bisect(chunk, &extent->chunks, chunk->position <= page);
	if (low) {
		const struct td_dat_chunk *chunk = &extent->chunks.at[low - 1];
		pages->offset = chunk->offset;
		pages->position = chunk->position;
		pages->chunk_size = chunk->previous_size;
	}
}
