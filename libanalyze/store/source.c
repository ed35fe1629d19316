#include "store/source.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "base/times.h"

#include <sys/stat.h>

enum {
	SAMPLE_BYTES = 64 * 1024,
	WHOLE_BYTES = 16 << 20,
	SAMPLES = 16,
};

static void read_status(int fd, struct td_source *source)
{
	struct stat status;
	*source = (struct td_source){ .size = TD_UNKNOWN, .mtime = TD_UNKNOWN };
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
		return;
	source->size = status.st_size;
	source->mtime = td_timespec_ns(status.st_mtim);
}

struct td_error *td_source_identify(int fd, struct td_source *source)
{
	read_status(fd, source);
	td_scoped(free) uint8_t *sample = malloc(SAMPLE_BYTES);
	if (!sample)
		return td_error_nomem();
	int64_t step = source->size <= WHOLE_BYTES ? SAMPLE_BYTES : (source->size - SAMPLE_BYTES) / SAMPLES;
	for (int64_t offset = 0; offset < source->size; offset += step) {
		size_t got;
		TD_TRY(td_read_at(fd, sample, SAMPLE_BYTES, offset, &got));
		source->hash = source->hash * 31 + td_hash_bytes(sample, got);
	}
	return NULL;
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
	TD_TRY(td_sql_exec(sqlite, "REPLACE INTO meta VALUES ('source_file', %Q), ('tdtools_version', %Q)",
			   td_buf_text(&name), td_version()));
	if (source->size == TD_UNKNOWN)
		return NULL;
	return td_sql_exec(sqlite,
			   "REPLACE INTO meta VALUES ('source_size', %lld), ('source_mtime', %lld),"
			   " ('source_hash', '%016llx')",
			   source->size, source->mtime, source->hash);
}

/* A small file's hash covers all of it, so a copy with another time is still the same file. */
struct td_error *td_source_matches(sqlite3 *sqlite, const struct td_source *source, bool *matches)
{
	int64_t agreeing;
	TD_TRY(td_sql_integer(sqlite, &agreeing,
			      "SELECT count(*) FROM meta WHERE (key = 'source_size' AND value = %lld)"
			      " OR (key = 'source_hash' AND value = '%016llx')"
			      " OR (key = 'source_mtime' AND (value = %lld OR %d))",
			      source->size, source->hash, source->mtime, source->size <= WHOLE_BYTES));
	*matches = agreeing == 3;
	return NULL;
}
