#include "symbol/elf/mapped_file.h"

#include "base/times.h"
#include "base/value.h"
#include "symbol/elf/build_id.h"

#include <fcntl.h>
#include <sys/stat.h>

#define DELETED " (deleted)"

bool td_mapping_has_file(const char *path, const char *build_id)
{
	// Some JIT compilers keep their code in memory that has a name.
	bool is_memory = td_starts_with(path, "/memfd:") || td_starts_with(path, "/dev/zero") ||
			 td_starts_with(path, "/anon_hugepage");
	return build_id || (path[0] == '/' && path[1] != '/' && !is_memory);
}

int64_t td_modified_at(const char *path)
{
	struct stat status;
	return path && !stat(path, &status) && S_ISREG(status.st_mode) ? td_timespec_ns(status.st_mtim)
								       : TD_UNKNOWN;
}

static bool is_after(struct statx_timestamp time, int64_t moment)
{
	// An archive or a FAT disk keeps a trace's time only to a second or two.
	int64_t seconds = moment / TD_NS_PER_SECOND, rest = moment % TD_NS_PER_SECOND;
	return rest ? time.tv_sec > seconds || (time.tv_sec == seconds && time.tv_nsec > rest)
		    : time.tv_sec > seconds + 1;
}

/** A package's files keep the time of their build, so only their birth shows an upgrade. */
static struct td_error *check_age(const struct td_wanted_file *wanted, const char *path)
{
	struct statx status;
	if (wanted->existed_at == TD_UNKNOWN ||
	    statx(AT_FDCWD, path, 0, STATX_MTIME | STATX_BTIME, &status) < 0)
		return NULL;
	bool has_birth = wanted->is_from_here && status.stx_mask & STATX_BTIME;
	if (is_after(status.stx_mtime, wanted->existed_at) ||
	    (has_birth && is_after(status.stx_btime, wanted->existed_at)))
		return td_error_new(TD_E_INVALID,
				    "not the file that was traced: it was written after the recording");
	return NULL;
}

static struct td_error *open_checked(const struct td_wanted_file *wanted, const char *path,
				     struct td_elf *file)
{
	td_elf_close(file);
	TD_TRY(td_elf_open_program(path, file));
	if (!td_elf_runs_on(file, wanted->architecture))
		return td_error_new(TD_E_INVALID, "not the file that was traced: not built for %s",
				    wanted->architecture);
	if (wanted->build_id && !td_build_id_matches(file, wanted->build_id))
		return td_error_new(TD_E_INVALID, "not the file that was traced, whose build id is %s",
				    wanted->build_id);
	return NULL;
}

static bool open_cached(const struct td_wanted_file *wanted, struct td_elf *file)
{
	static const char *const names[] = { "/elf", "/vdso", "" };
	td_scoped(buf) struct td_buf path = { 0 };
	td_build_id_cache_path(wanted->build_id, &path);
	for (size_t i = 0, entry = path.size; entry && i < td_countof(names); i++) {
		td_buf_truncate(&path, entry);
		td_buf_puts(&path, names[i]);
		td_scoped(error) struct td_error *error =
			td_buf_check(&path) ?: open_checked(wanted, path.data, file);
		if (!error)
			return true;
	}
	return false;
}

struct td_error *td_mapped_file_open(const struct td_file_search *search, const struct td_wanted_file *wanted,
				     struct td_buf *local, struct td_elf *file)
{
	TD_TRY(td_search_path(search, wanted->path, local));
	// What has a deleted file's name here is its replacement, but a sysroot is the user's word.
	bool is_vouched_for = search->options->sysroot || wanted->build_id;
	size_t mark = strlen(DELETED);
	if (is_vouched_for && local->size > mark && !strcmp(local->data + local->size - mark, DELETED))
		td_buf_truncate(local, local->size - mark);
	td_scoped(error) struct td_error *error = wanted->path[0] == '/'
							  ? open_checked(wanted, local->data, file)
							  : td_error_new(TD_E_NOT_FOUND, "no such file");
	if (!error)
		return is_vouched_for ? NULL : check_age(wanted, local->data);
	return wanted->build_id && open_cached(wanted, file) ? NULL : td_take(error);
}
