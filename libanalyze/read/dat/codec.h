/* A version 7 file's compressed blocks: u32 packed size, u32 plain size, one zstd frame or zlib stream. */
#pragma once

#include "base/buf.h"
#include "format/event.h"

enum td_compression {
	TD_COMPRESSION_NONE,
	TD_COMPRESSION_ZSTD,
	TD_COMPRESSION_ZLIB,
};

enum {
	TD_BLOCK_HEADER_SIZE = 8,
	TD_BLOCK_PROBE_SIZE = TD_BLOCK_HEADER_SIZE + 4,
};

/** For one thread. Set the compression; the rest starts as zeros. */
struct td_codec {
	enum td_compression compression;
	struct ZSTD_DCtx_s *zstd;
	struct td_buf packed;
};

struct td_packed_block {
	uint64_t offset; // of its header
	uint32_t packed_size, plain_size;
};

/** Whether the TD_BLOCK_PROBE_SIZE bytes at @probe look like the start of a block; sets its sizes. */
bool td_block_probe(const uint8_t *probe, enum td_compression compression, bool big_endian,
		    struct td_packed_block *block);

static inline uint64_t td_block_end(struct td_packed_block block)
{
	return block.offset + TD_BLOCK_HEADER_SIZE + block.packed_size;
}

/**
 * Unpack @block into its plain_size bytes at @plain, reading nothing from offset @end on. *@got is less for a
 * block that is cut off there, and 0 for a damaged one, since none of its bytes can be trusted.
 */
struct td_error *td_codec_unpack(struct td_codec *codec, int fd, struct td_packed_block block, uint64_t end,
				 void *plain, size_t *got);
void td_codec_free(struct td_codec *codec);
#define td_drop_codec td_codec_free
