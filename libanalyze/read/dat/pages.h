/* One CPU's stream as ring-buffer pages: read, unpacked, and taken up again after damage. */
#pragma once

#include "read/dat/dat.h"

struct td_pages {
	struct td_dat *dat;
	struct td_dat_extent *extent;
	struct td_stream *stream; // gets the gaps
	unsigned page_size;
	bool is_compressed;

	uint64_t offset; // in the file, of what is read next
	uint64_t chunks_left; // by the stream's own count
	uint32_t chunk_size; // of the last sound one
	const char *fault; // why the stream is broken after the bytes at hand, or NULL
	bool has_ended;

	uint8_t *bytes;
	size_t capacity, size, used;
	uint64_t position; // of bytes[0], among the stream's plain bytes
	uint64_t faults; // met so far
};

struct td_page {
	const uint8_t *data; // NULL after the last
	size_t size; // below the page size if the rest is missing
	uint64_t position;
};

void td_pages_init(struct td_pages *pages, struct td_dat *dat, struct td_dat_extent *extent,
		   struct td_stream *stream);
/** The page lasts until the next call. */
struct td_error *td_pages_next(struct td_pages *pages, struct td_page *page);
/** What is at hand of the page after the current one. */
struct td_bytes td_pages_peek(const struct td_pages *pages);
/** Before the first page: skip as much as is known to come before the page of @position. */
void td_pages_skip_towards(struct td_pages *pages, uint64_t position);
/** Add a gap to the stream, and tell of the @fault unless that was done before. */
struct td_error *td_pages_damaged(struct td_pages *pages, const char *fault);
void td_pages_free(struct td_pages *pages);
