#include "model/database/source.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "base/times.h"
#include "model/database/derived.h"

#include <fcntl.h>

enum {
	BLOCK_BYTES = 64 * 1024,
	SMALL_BYTES = 16 << 20, // hashed every time
	FIRST_DERIVATION_SAMPLES = 16, // of a larger file
};

static void read_status(int fd, struct td_source *source)
{
	struct stat status;
	*source = (struct td_source){ .size = TD_UNKNOWN, .mtime = TD_UNKNOWN };
	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		*source = (struct td_source){ status.st_size, td_timespec_ns(status.st_mtim),
					      td_timespec_ns(status.st_ctim), (int64_t)status.st_ino };
}

static struct td_error *hash_blocks(int fd, int64_t step, struct td_source *source)
{
	const int64_t several = (int64_t)TD_HASHED_AT_ONCE * BLOCK_BYTES;
	// AMD's Zen 3 copies five times slower to just past the source's place in a page, as malloc() would
	// give.
	td_scoped(free) uint8_t *block = TD_NEED(aligned_alloc(BLOCK_BYTES, several));
	int64_t offset = 0;
	size_t got;
	for (; step == BLOCK_BYTES && offset + several <= source->size; offset += several) {
		TD_TRY(td_read_at(fd, block, several, offset, &got));
		if (got < (size_t)several)
			break;
		uint64_t hashes[TD_HASHED_AT_ONCE];
		td_hash_blocks(block, BLOCK_BYTES, hashes);
		for (size_t i = 0; i < TD_HASHED_AT_ONCE; i++)
			source->hash = source->hash * 31 + hashes[i];
	}
	for (; offset < source->size; offset += step) {
		TD_TRY(td_read_at(fd, block, BLOCK_BYTES, offset, &got));
		source->hash = source->hash * 31 + td_hash_bytes(block, got);
	}
	return NULL;
}

struct td_error *td_source_identify(int fd, struct td_source *source)
{
	read_status(fd, source);
	return hash_blocks(fd, BLOCK_BYTES, source);
}

static struct td_error *hash_whole(void *context)
{
	struct td_source_task *task = context;
	return hash_blocks(task->fd, BLOCK_BYTES, &task->source);
}

void td_source_task_start(int fd, struct td_source_task *task)
{
	task->fd = fd;
	read_status(fd, &task->source);
	td_background_start(&task->hashing, task->source.size > SMALL_BYTES, hash_whole, task);
}

struct td_error *td_source_check_unchanged(int fd, const struct td_source *source)
{
	struct td_source now;
	read_status(fd, &now);
	if (now.size == source->size && now.mtime == source->mtime)
		return NULL;
	return td_error_new(TD_E_IO,
			    "it changed while it was being read; import it again once it is complete");
}

struct td_error *td_source_record(sqlite3 *sqlite, const char *path, const struct td_source *source)
{
	td_scoped(buf) struct td_buf name = { 0 };
	td_text_store(&name, path, strlen(path));
	TD_TRY(td_buf_check(&name));
	TD_TRY(td_sql_exec(sqlite, "REPLACE INTO meta VALUES ('source_file', %Q)", td_buf_text(&name)));
	TD_TRY(td_derivation_record(sqlite));
	if (source->size == TD_UNKNOWN)
		return NULL;
	return td_sql_exec(sqlite,
			   "REPLACE INTO meta VALUES ('source_size', %lld), ('source_mtime', %lld),"
			   " ('source_hash', '%016llx'), ('source_stamp', '%lld %lld')",
			   source->size, source->mtime, source->hash, source->inode, source->ctime);
}

static struct td_error *has_hash(sqlite3 *sqlite, const struct td_source *source, bool *matches)
{
	int64_t agreeing;
	TD_TRY(td_sql_integer(sqlite, &agreeing,
			      "SELECT count(*) FROM meta WHERE (key = 'source_size' AND value = %lld)"
			      " OR (key = 'source_hash' AND value = '%016llx')",
			      source->size, source->hash));
	*matches = agreeing == 2;
	return NULL;
}

struct td_error *td_source_is(sqlite3 *sqlite, int fd, bool *same)
{
	struct td_source source;
	read_status(fd, &source);
	int64_t size, derivation, untouched;
	TD_TRY(td_sql_integer(sqlite, &size, "SELECT value FROM meta WHERE key = 'source_size'"));
	TD_TRY(td_derivation_read(sqlite, &derivation));
	TD_TRY(td_sql_integer(sqlite, &untouched,
			      "SELECT count(*) = 2 FROM meta WHERE (key = 'source_mtime' AND value = %lld)"
			      " OR (key = 'source_stamp' AND value = '%lld %lld')",
			      source.mtime, source.inode, source.ctime));
	*same = size != TD_UNKNOWN && size == source.size;
	if (!*same || (untouched == 1 && size > SMALL_BYTES))
		return NULL;
	bool sampled = derivation == TD_FIRST_DERIVATION && size > SMALL_BYTES;
	TD_TRY(hash_blocks(fd, sampled ? (size - BLOCK_BYTES) / FIRST_DERIVATION_SAMPLES : BLOCK_BYTES,
			   &source));
	return has_hash(sqlite, &source, same);
}

struct td_error *td_source_find(sqlite3 *sqlite, const char *database, struct td_buf *path)
{
	td_scoped(buf) struct td_buf stored = { 0 };
	TD_TRY(td_sql_text(sqlite, &stored, "SELECT value FROM meta WHERE key = 'source_file'"));
	td_scoped(buf) struct td_buf named = { 0 };
	td_text_restore(&named, td_buf_text(&stored), stored.size);
	td_scoped(buf) struct td_buf beside = { 0 };
	td_buf_printf(&beside, "%.*s%s", (int)(basename(database) - database), database,
		      basename(td_buf_text(&named)));
	TD_TRY(td_buf_check(&named) ?: td_buf_check(&beside));
	// A relative name was relative to a folder that we do not know.
	bool is_beside = named.size && access(beside.data, F_OK) == 0 &&
			 (*named.data != '/' || access(named.data, F_OK) != 0);
	td_buf_puts(path, is_beside ? beside.data : td_buf_text(&named));
	return td_buf_check(path);
}
