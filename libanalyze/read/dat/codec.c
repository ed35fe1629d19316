#include "read/dat/codec.h"

#include "base/file.h"
#include "base/scope.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

bool td_block_probe(const uint8_t *probe, enum td_compression compression, bool big_endian,
		    struct td_packed_block *block)
{
	block->packed_size = td_load(probe, 4, big_endian);
	block->plain_size = td_load(probe + 4, 4, big_endian);
	if (block->packed_size > 2 * (uint64_t)block->plain_size + 1024)
		return false;
	const uint8_t *start = probe + TD_BLOCK_HEADER_SIZE;
	if (compression == TD_COMPRESSION_ZSTD)
		return td_load(start, 4, false) == ZSTD_MAGICNUMBER;
	return (start[0] & 0x8f) == Z_DEFLATED && td_load(start, 2, true) % 31 == 0;
}

static struct td_error *unpack_zstd(struct td_codec *codec, struct td_bytes packed, bool is_cut, void *plain,
				    size_t size, size_t *got)
{
	if (!codec->zstd && !(codec->zstd = ZSTD_createDCtx()))
		return td_error_nomem();
	if (!is_cut) {
		*got = ZSTD_decompressDCtx(codec->zstd, plain, size, packed.data, packed.size) == size ? size
												       : 0;
		return NULL;
	}
	ZSTD_inBuffer in = { packed.data, packed.size, 0 };
	ZSTD_outBuffer out = { plain, size, 0 };
	ZSTD_DCtx_reset(codec->zstd, ZSTD_reset_session_only);
	*got = ZSTD_isError(ZSTD_decompressStream(codec->zstd, &out, &in)) ? 0 : out.pos;
	return NULL;
}

static struct td_error *unpack_zlib(struct td_bytes packed, bool is_cut, void *plain, size_t size,
				    size_t *got)
{
	z_stream stream = {
		.next_in = packed.data, .avail_in = packed.size, .next_out = plain, .avail_out = size
	};
	if (inflateInit(&stream) != Z_OK)
		return td_error_nomem();
	int status = inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	if (status == Z_MEM_ERROR)
		return td_error_nomem();
	bool is_sound = status == Z_STREAM_END ? !stream.avail_out && !stream.avail_in && !is_cut
					       : is_cut && status == Z_BUF_ERROR;
	*got = is_sound ? stream.total_out : 0;
	return NULL;
}

struct td_error *td_codec_unpack(struct td_codec *codec, int fd, struct td_packed_block block, uint64_t end,
				 void *plain, size_t *got)
{
	uint64_t start = block.offset + TD_BLOCK_HEADER_SIZE;
	size_t size = td_min(block.packed_size, end - td_min(start, end));
	if (!td_buf_reserve(&codec->packed, size))
		return td_error_nomem();
	TD_TRY(td_read_at(fd, codec->packed.data, size, start, &size));
	struct td_bytes packed = { (const uint8_t *)codec->packed.data, size };
	bool is_cut = size < block.packed_size;
	if (codec->compression == TD_COMPRESSION_ZSTD)
		return unpack_zstd(codec, packed, is_cut, plain, block.plain_size, got);
	return unpack_zlib(packed, is_cut, plain, block.plain_size, got);
}

void td_codec_free(struct td_codec *codec)
{
	ZSTD_freeDCtx(td_take(codec->zstd));
	td_buf_free(&codec->packed);
}
