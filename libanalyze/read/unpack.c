/* One layer is taken off at a time, so that each counts towards the limits. */
#include "read/unpack.h"

#include "base/file.h"
#include "base/scope.h"
#include "format/limits.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <zlib.h>

enum {
	BLOCK_SIZE = 64 << 10,
	START_SIZE = 4 << 20,
	MAGIC_SIZE = 512,
	ANYWHERE = -1,
	NAMES_SHOWN = 8,
};

struct layer {
	struct td_unpacking *job;
	const struct packing *packing;
	unsigned depth;
	bool only_start;
	int packed;
	uint64_t start; // of the packed bytes, which only atrace puts after a preamble
};

struct packing {
	const char *name;
	int offset;
	const char *magic;
	size_t size;
	struct td_error *(*unpack)(struct layer *layer, int *plain);
	int (*support)(struct archive *archive);
	int filter;
};

TD_DEFINE_DROP(archive, struct archive, archive_read_free)
TD_DEFINE_DROP(inflater, z_stream, inflateEnd)

struct td_error *td_write_plain(int scratch, const void *bytes, size_t size, uint64_t offset)
{
	return td_error_wrap(td_write_at(scratch, bytes, size, offset),
			     "making a plain copy in %s (TMPDIR chooses the folder)", td_temporary_folder());
}

static struct td_error *append(const struct layer *layer, int plain, const void *bytes, size_t count,
			       uint64_t *size)
{
	struct td_unpacking *job = layer->job;
	if ((job->unpacked += count) > job->limit)
		return td_error_new(
			TD_E_LIMIT,
			"it unpacks to more than the limit of %d times its size; if that is right, unpack it first",
			TD_MAX_RATIO);
	*size += count;
	return td_write_plain(plain, bytes, count, *size - count);
}

static bool wants_more(const struct layer *layer, uint64_t size)
{
	return !layer->only_start || size < START_SIZE;
}

/* The first @size bytes are all that can be had. @fault is NULL if the file merely ends too soon. */
static struct td_error *salvage(const struct layer *layer, const char *fault, uint64_t size)
{
	char damage[sizeof(layer->job->damage)];
	snprintf(damage, sizeof(damage), "the %s is %s%s", layer->packing->name,
		 fault ? "damaged: " : "cut short", fault ?: "");
	if (!size)
		return td_error_new(TD_E_CORRUPT, "%s, and nothing can be recovered", damage);
	if (!*layer->job->damage && !layer->only_start)
		strcpy(layer->job->damage, damage);
	return NULL;
}

/* Not by libarchive, which does not test gzip's checksum, and drops the last 64 KiB before a cut. */
static struct td_error *unpack_zlib(struct layer *layer, int *plain)
{
	td_scoped(free) uint8_t *in = malloc((size_t)2 * BLOCK_SIZE);
	z_stream stream = { 0 };
	if (!in || inflateInit2(&stream, MAX_WBITS + 32) != Z_OK) // with either header
		return td_error_nomem();
	td_scoped(inflater) z_stream *owner = &stream;
	TD_TRY(td_scratch_open(td_temporary_folder(), plain));
	uint8_t *out = in + BLOCK_SIZE;
	bool may_end = false;
	for (uint64_t size = 0, offset = layer->start; wants_more(layer, size);) {
		if (!stream.avail_in) {
			size_t got;
			TD_TRY(td_read_at(layer->packed, stream.next_in = in, BLOCK_SIZE, offset, &got));
			offset += stream.avail_in = got;
			if (!got && may_end)
				return NULL;
		}
		if (may_end && (!*stream.next_in || *stream.next_in == '\n')) { // padding after a member
			stream.next_in++;
			stream.avail_in--;
			continue;
		}
		stream.next_out = out;
		stream.avail_out = BLOCK_SIZE;
		int status = inflate(&stream, Z_NO_FLUSH);
		TD_TRY(append(layer, *plain, out, BLOCK_SIZE - stream.avail_out, &size));
		if (status == Z_MEM_ERROR)
			return td_error_nomem();
		if (status != Z_OK && status != Z_STREAM_END)
			return salvage(layer, status == Z_BUF_ERROR ? NULL : stream.msg ?: "it needs a dictionary",
				       size);
		if ((may_end = status == Z_STREAM_END))
			inflateReset(&stream);
	}
	return NULL;
}

static struct td_error *salvage_archive(const struct layer *layer, struct archive *archive, uint64_t size)
{
	const char *fault = archive_error_string(archive) ?: "truncated";
	if (archive_errno(archive) == ENOMEM)
		return td_error_nomem();
	if (strstr(fault, "requires too much memory"))
		return td_error_new(TD_E_LIMIT, "its zstd window is over the limit of 128 MiB; "
						"unpack it with \"zstd -d --long=31\"");
	// How most filters, xz and zip each say that the file ends too soon
	bool is_cut = strcasestr(fault, "truncated") || strstr(fault, "No progress") || strstr(fault, "(-5)");
	return salvage(layer, is_cut ? NULL : fault, size);
}

static struct td_error *open_archive(const struct layer *layer, struct archive **archive)
{
	const struct packing *packing = layer->packing;
	*archive = TD_NEED(archive_read_new());
	// Anything but OK means that libarchive would run another program.
	if (packing->support(*archive) != ARCHIVE_OK ||
	    archive_read_append_filter(*archive, packing->filter) != ARCHIVE_OK)
		return td_error_new(TD_E_UNSUPPORTED,
				    "this system's libarchive cannot read a %s; unpack it first",
				    packing->name);
	if (packing->filter)
		archive_read_set_format(*archive, ARCHIVE_FORMAT_RAW);
	if (lseek(layer->packed, 0, SEEK_SET) < 0)
		return td_error_errno("cannot read");
	return archive_read_open_fd(*archive, layer->packed, BLOCK_SIZE) < ARCHIVE_WARN
		       ? salvage_archive(layer, *archive, 0)
		       : NULL;
}

/* *@is_whole is false if the archive ends within this member. */
static struct td_error *copy_member(const struct layer *layer, struct archive *archive, int *plain,
				    bool *is_whole)
{
	TD_TRY(td_scratch_open(td_temporary_folder(), plain));
	*is_whole = true;
	for (uint64_t size = 0; wants_more(layer, size);) {
		const void *bytes;
		size_t count;
		la_int64_t offset;
		int status = archive_read_data_block(archive, &bytes, &count, &offset);
		if (status == ARCHIVE_EOF)
			break;
		if (status != ARCHIVE_OK) {
			*is_whole = false;
			return salvage_archive(layer, archive, size);
		}
		layer->job->unpacked +=
			td_min((uint64_t)offset - size, layer->job->limit); // a sparse file's hole
		size = offset;
		TD_TRY(append(layer, *plain, bytes, count, &size));
	}
	return NULL;
}

static struct td_error *unpack_stream(struct layer *layer, int *plain)
{
	td_scoped(archive) struct archive *archive = NULL;
	TD_TRY(open_archive(layer, &archive));
	struct archive_entry *entry;
	int status = archive_read_next_header(archive, &entry);
	return status != ARCHIVE_OK ? salvage_archive(layer, archive, 0)
				    : copy_member(layer, archive, plain, &(bool){ false });
}

static struct td_error *unpack_layers(struct layer layer, int *plain);

// NOLINTNEXTLINE(misc-no-recursion): up to the limit of layers
static struct td_error *judge_member(struct layer layer, int member, bool *is_wanted)
{
	layer.packed = member;
	layer.depth++;
	layer.only_start = true;
	td_scoped(fd) int plain = -1;
	td_scoped(error) struct td_error *error = unpack_layers(layer, &plain);
	*is_wanted = error || layer.job->is_wanted(plain < 0 ? member : plain);
	return error && td_error_code(error) != TD_E_CORRUPT ? td_take(error) : NULL;
}

/* macOS adds a file "._NAME" for each of the user's. */
static bool is_users_file(struct archive_entry *entry)
{
	const char *path = archive_entry_pathname(entry) ?: "", *slash = strrchr(path, '/');
	return archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry) &&
	       !td_starts_with(slash ? slash + 1 : path, "._");
}

/* An archive stands for its only trace, or else for its only file. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct td_error *unpack_archive(struct layer *layer, int *plain)
{
	td_scoped(archive) struct archive *archive = NULL;
	TD_TRY(open_archive(layer, &archive));
	td_scoped(buf) struct td_buf names = { 0 };
	unsigned files = 0, traces = 0;
	struct archive_entry *entry;
	int status = ARCHIVE_EOF;
	for (bool is_whole = true;
	     is_whole && (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
			TD_TRY(salvage_archive(layer, archive, files));
			break;
		}
		if (++layer->job->members > TD_MAX_MEMBERS)
			return td_error_new(TD_E_LIMIT, "the %s holds more than the limit of %d files",
					    layer->packing->name, TD_MAX_MEMBERS);
		if (!is_users_file(entry))
			continue;
		td_scoped(fd) int member = -1;
		bool is_trace;
		TD_TRY(copy_member(layer, archive, &member, &is_whole));
		TD_TRY(judge_member(*layer, member, &is_trace));
		if (is_trace && ++traces <= NAMES_SHOWN)
			td_buf_printf(&names, "%s%.200s", traces > 1 ? ", " : "",
				      archive_entry_pathname(entry) ?: "?");
		if (!files++ || is_trace) {
			td_drop_fd(plain);
			*plain = member;
			member = -1;
		}
	}
	if (traces > 1)
		return td_error_new(TD_E_UNSUPPORTED,
				    "this %s holds %u traces (%s%s); extract the one to read",
				    layer->packing->name, traces, td_buf_text(&names),
				    traces > NAMES_SHOWN ? ", ..." : "");
	return traces || files == 1
		       ? NULL
		       : td_error_new(TD_E_UNSUPPORTED, "this %s holds no trace", layer->packing->name);
}

#define ATRACE_PREAMBLE "TRACE:\n"
#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define STREAM(name, NAME) unpack_stream, archive_read_support_filter_##name, ARCHIVE_FILTER_##NAME

static const struct packing packings[] = {
	{ "gzip stream", 0, MAGIC("\x1f\x8b\x08"), unpack_zlib },
	{ "zstd stream", 0, MAGIC("\x28\xb5\x2f\xfd"), STREAM(zstd, ZSTD) },
	{ "zstd stream", 1, MAGIC("\x2a\x4d\x18"), STREAM(zstd, ZSTD) }, // pzstd starts with a frame to skip
	{ "xz stream", 0, MAGIC("\xfd\x37zXZ\0"), STREAM(xz, XZ) },
	{ "bzip2 stream", 4, MAGIC("1AY&SY"), STREAM(bzip2, BZIP2) },
	{ "lz4 stream", 0, MAGIC("\x04\x22\x4d\x18"), STREAM(lz4, LZ4) },
	{ "lz4 stream", 0, MAGIC("\x02\x21\x4c\x18"), STREAM(lz4, LZ4) },
	{ "zip archive", 0, MAGIC("PK\3\4"), unpack_archive, archive_read_support_format_zip },
	{ "tar archive", 257, MAGIC("ustar"), unpack_archive, archive_read_support_format_tar },
	{ "zlib stream of atrace -z", ANYWHERE, MAGIC(ATRACE_PREAMBLE "x\x9c"), unpack_zlib },
};

static const struct packing *packing_of(int fd, uint64_t *start)
{
	char head[MAGIC_SIZE];
	size_t size = 0;
	td_error_free(td_read_at(fd, head, sizeof(head), 0, &size)); // whoever reads the file next tells
	for (const struct packing *packing = packings; packing < packings + td_countof(packings); packing++) {
		size_t from = td_min((size_t)td_max(packing->offset, 0), size);
		const char *found = memmem(head + from, size - from, packing->magic, packing->size);
		if (found && (packing->offset == ANYWHERE || found == head + packing->offset)) {
			*start = packing->offset == ANYWHERE ? found - head + strlen(ATRACE_PREAMBLE) : 0;
			return packing;
		}
	}
	return NULL;
}

bool td_is_packed(int fd)
{
	return packing_of(fd, &(uint64_t){ 0 });
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct td_error *unpack_layers(struct layer layer, int *plain)
{
	for (; (layer.packing = packing_of(layer.packed, &layer.start)); layer.depth++) {
		if (layer.depth == TD_MAX_LAYERS)
			return td_error_new(TD_E_LIMIT, "it is packed more than the limit of %d times",
					    TD_MAX_LAYERS);
		td_scoped(fd) int outer = *plain;
		*plain = -1;
		TD_TRY(layer.packing->unpack(&layer, plain));
		layer.packed = *plain;
	}
	return NULL;
}

struct td_error *td_unpack(struct td_unpacking *unpacking, int fd, int *plain)
{
	*plain = -1;
	struct stat status;
	if (fstat(fd, &status) < 0)
		return td_error_errno("cannot read");
	unpacking->limit = TD_RATIO_ALLOWANCE + (uint64_t)status.st_size * TD_MAX_RATIO;
	struct td_error *error = unpack_layers(
		(struct layer){ unpacking, .only_start = unpacking->only_start, .packed = fd }, plain);
	if (error) {
		td_drop_fd(plain);
		*plain = -1;
	}
	return error;
}
