#include "read/unpack.h"

#include "base/file.h"
#include "format/event.h"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	GZIP_MAGIC = 0x088b1f, // with the method, deflate
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

struct td_unpacker {
	int fd;
	uint64_t offset;
	ZSTD_DStream *zstd; // or else gzip
	z_stream gzip;
	bool is_between_frames; // where the file may end
	char damage[160];
	ZSTD_inBuffer in;
	uint8_t packed[64 << 10];
};

struct td_error *td_unpacker_new(int fd, struct td_unpacker **unpacker)
{
	uint8_t start[4] = { 0 };
	size_t got;
	*unpacker = NULL;
	TD_TRY(td_read_at(fd, start, sizeof(start), 0, &got));
	uint32_t magic = td_load(start, 4, false);
	bool is_zstd = magic == ZSTD_MAGICNUMBER ||
		       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
	if (!is_zstd && (magic & 0xffffff) != GZIP_MAGIC)
		return NULL;

	td_scoped(free) struct td_unpacker *made = calloc(1, sizeof(*made));
	if (!made)
		return td_error_nomem();
	made->fd = fd;
	made->in.src = made->packed;
	if (is_zstd)
		made->zstd = ZSTD_createDStream();
	if (is_zstd ? !made->zstd : inflateInit2(&made->gzip, GZIP_WINDOW_BITS) != Z_OK)
		return td_error_nomem();
	*unpacker = td_take(made);
	return NULL;
}

static void stop(struct td_unpacker *unpacker, const char *fault, const char *detail)
{
	snprintf(unpacker->damage, sizeof(unpacker->damage), "the %s stream is %s%s",
		 unpacker->zstd ? "zstd" : "gzip", fault, detail);
}

static struct td_error *step_zstd(struct td_unpacker *unpacker, ZSTD_outBuffer *out)
{
	size_t status = ZSTD_decompressStream(unpacker->zstd, out, &unpacker->in);
	unpacker->is_between_frames = !status;
	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return td_error_nomem();
	if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
		return td_error_new(TD_E_LIMIT, "its zstd window is over the limit of 128 MiB; "
						"unpack it with \"zstd -d --long=31\"");
	if (ZSTD_isError(status))
		stop(unpacker, "damaged: ", ZSTD_getErrorName(status));
	return NULL;
}

static struct td_error *step_gzip(struct td_unpacker *unpacker, ZSTD_outBuffer *out)
{
	ZSTD_inBuffer *in = &unpacker->in;
	// As gzip does, allow padding after a member.
	while (unpacker->is_between_frames && in->pos < in->size && !unpacker->packed[in->pos])
		in->pos++;
	if (unpacker->is_between_frames && in->pos == in->size)
		return NULL;

	z_stream *gzip = &unpacker->gzip;
	gzip->next_in = unpacker->packed + in->pos;
	gzip->avail_in = in->size - in->pos;
	gzip->next_out = (uint8_t *)out->dst + out->pos;
	gzip->avail_out = out->size - out->pos;
	int status = inflate(gzip, Z_NO_FLUSH);
	in->pos = in->size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	unpacker->is_between_frames = status == Z_STREAM_END;
	if (status == Z_MEM_ERROR)
		return td_error_nomem();
	if (status == Z_STREAM_END)
		inflateReset(gzip);
	else if (status != Z_OK && status != Z_BUF_ERROR)
		stop(unpacker, "damaged: ", gzip->msg ?: "it needs a dictionary");
	return NULL;
}

struct td_error *td_unpacker_read(struct td_unpacker *unpacker, void *bytes, size_t size, size_t *got)
{
	ZSTD_inBuffer *in = &unpacker->in;
	ZSTD_outBuffer out = { bytes, size, 0 };
	while (out.pos < size && !*unpacker->damage) {
		if (in->pos == in->size) {
			TD_TRY(td_read_at(unpacker->fd, unpacker->packed, sizeof(unpacker->packed),
					  unpacker->offset, &in->size));
			unpacker->offset += in->size;
			in->pos = 0;
		}
		if (!in->size && unpacker->is_between_frames)
			break;
		size_t before = out.pos;
		TD_TRY(unpacker->zstd ? step_zstd(unpacker, &out) : step_gzip(unpacker, &out));
		if (!in->size && out.pos == before && !unpacker->is_between_frames)
			stop(unpacker, "cut short", "");
	}
	*got = out.pos;
	return NULL;
}

const char *td_unpacker_damage(const struct td_unpacker *unpacker)
{
	return *unpacker->damage ? unpacker->damage : NULL;
}

void td_unpacker_free(struct td_unpacker *unpacker)
{
	if (!unpacker)
		return;
	if (unpacker->zstd)
		ZSTD_freeDStream(unpacker->zstd);
	else
		inflateEnd(&unpacker->gzip);
	free(unpacker);
}
