/* In version 6 the text runs to the end of the file. Version 7 has a section of it, packed in chunks. */
#include "base/file.h"
#include "read/dat/dat.h"

enum {
	COPY_SIZE = 64 << 10,
};

static struct td_error *copy_plain(struct td_cursor *text, int copy)
{
	for (uint64_t written = 0; td_cursor_left(text);) {
		struct td_bytes bytes = td_cursor_take(text, td_min(td_cursor_left(text), COPY_SIZE));
		TD_TRY(td_cursor_check(text));
		TD_TRY(td_write_at(copy, bytes.data, bytes.size, written));
		written += bytes.size;
	}
	return NULL;
}

static struct td_error *copy_chunk(struct td_dat *dat, struct td_cursor *chunks, int copy, uint64_t *written)
{
	struct td_packed_block block = { .offset = chunks->at };
	block.packed_size = td_cursor_number(chunks, 4);
	block.plain_size = td_cursor_number(chunks, 4);
	TD_TRY(td_cursor_check(chunks));
	size_t got = 0;
	if (block.plain_size <= TD_MAX_CHUNK_SIZE) {
		TD_TRY(td_dat_count_unpacked(dat, block.plain_size));
		td_scoped(free) char *plain = TD_NEED(malloc(block.plain_size + 1));
		TD_TRY(td_codec_unpack(&dat->codec, dat->fd, block, chunks->end, plain, &got));
		TD_TRY(td_write_at(copy, plain, got, *written));
		*written += got;
	}
	if (got < block.plain_size)
		return td_error_new(TD_E_CORRUPT, "the rest of the text cannot be unpacked");
	td_cursor_skip(chunks, block.packed_size);
	return td_cursor_check(chunks);
}

static struct td_error *copy_chunks(struct td_dat *dat, struct td_cursor *chunks, int copy)
{
	uint64_t written = 0;
	for (uint64_t count = td_cursor_number(chunks, 4); count; count--)
		TD_TRY(copy_chunk(dat, chunks, copy, &written));
	return td_cursor_check(chunks);
}

struct td_error *td_dat_copy_text(struct td_dat *dat, int *copy)
{
	uint64_t offset = dat->blocks[TD_DAT_BUFFER_TEXT];
	td_scoped(cursor) struct td_cursor text = td_dat_cursor(dat, offset, "the text");
	bool is_compressed = false;
	if (dat->version == 7)
		TD_TRY(td_dat_find_section(dat, TD_DAT_BUFFER_TEXT, offset, &text, &is_compressed));
	TD_TRY(td_scratch_open(td_temporary_folder(), copy));
	return td_damage_absorb(&dat->trace->damage,
				is_compressed ? copy_chunks(dat, &text, *copy) : copy_plain(&text, *copy));
}
