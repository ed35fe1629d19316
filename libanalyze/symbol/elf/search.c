#include "symbol/elf/search.h"

#include "base/text.h"
#include "symbol/elf/build_id.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/** One debug file that is being looked for. Every candidate is checked against its identity. */
struct hunt {
	const struct td_file_search *search;
	const void *build_id;
	ssize_t build_id_size; // not above 0 if there is none; then the checksum tells
	const char *link; // the name that it goes by, or NULL
	GElf_Word checksum;
	const char *owner; // the path of the file that it belongs to
	struct td_elf *found;
	struct td_error *refusal; // why the first candidate that exists will not do
};

struct td_error *td_search_path(const struct td_file_search *search, const char *path, struct td_buf *local)
{
	const char *sysroot = search->options->sysroot;
	if (sysroot && path[0] == '/')
		td_buf_puts(local, sysroot);
	size_t start = local->size;
	td_text_restore(local, path, strlen(path));
	TD_TRY(td_buf_check(local));
	if (strstr(td_buf_text(local) + start, "/../"))
		return td_error_new(TD_E_INVALID, "no kernel reports a path with \"..\" in it");
	return NULL;
}

/**
 * DWARF 5's .debug_sup, which both ends of a link have: a version, a flag, the shared file's name and its
 * checksum. Gives the size of that, or 0.
 */
static ssize_t read_supplement(const struct td_elf *file, const char **name, const void **checksum)
{
	const size_t name_at = 3;
	Elf_Scn *section = td_elf_section_named(file, ".debug_sup");
	GElf_Chdr compression;
	if (section && gelf_getchdr(section, &compression) && elf_compress(section, 0, 0) < 0)
		return 0;
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	if (!data || !data->d_buf || data->d_size <= name_at)
		return 0;
	const uint8_t *bytes = data->d_buf;
	*name = (const char *)bytes + name_at;
	size_t at = name_at + strnlen(*name, data->d_size - name_at) + 2;
	if (at > data->d_size || bytes[at - 1] > data->d_size - at)
		return 0;
	*checksum = bytes + at;
	return bytes[at - 1];
}

static bool is_the_one(const struct hunt *hunt, const struct td_elf *candidate)
{
	if (hunt->build_id_size <= 0)
		return crc32_z(0, candidate->image, candidate->size) == hunt->checksum;
	const void *id;
	const char *name;
	ssize_t size = dwelf_elf_gnu_build_id(candidate->elf, &id) ?: read_supplement(candidate, &name, &id);
	return size == hunt->build_id_size && !memcmp(id, hunt->build_id, size);
}

TD_PRINTF(2, 3) static void try_path(struct hunt *hunt, const char *format, ...)
{
	if (hunt->found->elf)
		return;
	td_scoped(buf) struct td_buf path = { 0 };
	va_list args;
	va_start(args, format);
	td_buf_vprintf(&path, format, args);
	va_end(args);
	if (!strcmp(td_buf_text(&path), hunt->owner))
		return;
	td_scoped(error) struct td_error *error = td_buf_check(&path) ?: td_elf_open(path.data, hunt->found);
	if (!error && !is_the_one(hunt, hunt->found))
		error = td_error_new(TD_E_INVALID, "it is from another build");
	if (!error)
		return;
	td_elf_close(hunt->found);
	if (!hunt->refusal && td_error_code(error) != TD_E_NOT_FOUND)
		hunt->refusal = td_error_wrap(td_take(error), "%s", td_buf_text(&path));
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? (int)(slash + 1 - path) : 0;
}

static void try_debug_dir(struct hunt *hunt, const char *root, const char *dir)
{
	td_scoped(buf) struct td_buf id = { 0 };
	for (ssize_t i = 0; i < hunt->build_id_size; i++)
		td_buf_printf(&id, "%s%02x", i == 1 ? "/" : "", ((const uint8_t *)hunt->build_id)[i]);
	if (id.size)
		try_path(hunt, "%s%s/.build-id/%s.debug", root, dir, id.data);
	const char *traced = hunt->owner, *sysroot = hunt->search->options->sysroot;
	if (sysroot && td_starts_with(traced, sysroot))
		traced += strlen(sysroot);
	if (hunt->link) {
		const char *name = hunt->link + folder_length(hunt->link);
		try_path(hunt, "%s%s/%.*s%s", root, dir, folder_length(traced), traced, name);
		try_path(hunt, "%s%s/%s", root, dir, name);
	} else if (id.size) {
		try_path(hunt, "%s%s/%s.debug", root, dir, traced);
		try_path(hunt, "%s%s/%s.debug", root, dir, traced + folder_length(traced));
	}
}

static void try_cache(struct hunt *hunt)
{
	td_scoped(buf) struct td_buf entry = { 0 };
	td_build_id_cache_path(td_build_id_text(hunt->build_id, td_max(hunt->build_id_size, 0)).text, &entry);
	if (entry.size)
		try_path(hunt, "%s/debug", entry.data);
}

/** Ask the servers of $DEBUGINFOD_URLS. Their library is loaded only now, to keep start-up quick. */
static struct td_error *fetch(const void *build_id, size_t size, char **path)
{
	// It stays loaded: the libraries that it brings in do not clean up after themselves.
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (!library)
		return td_error_new(TD_E_UNSUPPORTED, "debuginfod needs the package libdebuginfod1");
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const void *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	if (!client)
		return td_error_new(TD_E_UNSUPPORTED, "libdebuginfod does not start");
	td_scoped(fd) int fd = find(client, build_id, (int)size, path);
	end(client);
	return fd < 0 ? td_error_new(TD_E_NOT_FOUND, "debuginfod: %s", strerror(-fd)) : NULL;
}

static struct td_error *run_hunt(struct hunt *hunt)
{
	const struct td_symbol_options *options = hunt->search->options;
	const char *sysroot = options->sysroot ?: "", *link = hunt->link;
	for (const char *const *dir = options->debug_dirs; dir && *dir; dir++)
		try_debug_dir(hunt, "", *dir);
	if (link && link[0] == '/') {
		try_path(hunt, "%s%s", sysroot, link);
	} else if (link) {
		try_path(hunt, "%.*s%s", folder_length(hunt->owner), hunt->owner, link);
		try_path(hunt, "%.*s.debug/%s", folder_length(hunt->owner), hunt->owner, link);
	}
	if (options->sysroot)
		try_debug_dir(hunt, sysroot, SYSTEM_DEBUG_DIR);
	try_debug_dir(hunt, "", SYSTEM_DEBUG_DIR);
	try_cache(hunt);
	if (!hunt->found->elf && options->debuginfod && hunt->build_id_size > 0) {
		td_scoped(free) char *fetched = NULL;
		td_scoped(error) struct td_error *error =
			fetch(hunt->build_id, hunt->build_id_size, &fetched);
		if (!error)
			try_path(hunt, "%s", fetched);
		else if (!hunt->refusal)
			hunt->refusal = td_take(error);
	}
	td_scoped(error) struct td_error *refusal = hunt->refusal;
	return hunt->found->elf ? NULL : td_take(refusal);
}

struct td_error *td_search_debug_file(const struct td_file_search *search, const struct td_elf *file,
				      struct td_elf *debug)
{
	struct hunt hunt = { .search = search, .owner = file->path, .found = debug };
	hunt.build_id_size = dwelf_elf_gnu_build_id(file->elf, &hunt.build_id);
	hunt.link = dwelf_elf_gnu_debuglink(file->elf, &hunt.checksum);
	return run_hunt(&hunt);
}

struct td_error *td_search_shared_dwarf(const struct td_file_search *search, const struct td_elf *holder,
					Dwarf *dwarf, struct td_elf *shared)
{
	// A relative link starts where the file really is, and .build-id holds only symbolic links.
	td_scoped(free) char *real = realpath(holder->path, NULL);
	struct hunt hunt = { .search = search, .owner = real ?: holder->path, .found = shared };
	hunt.build_id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &hunt.link, &hunt.build_id);
	if (hunt.build_id_size <= 0)
		hunt.build_id_size = read_supplement(holder, &hunt.link, &hunt.build_id);
	if (hunt.build_id_size <= 0 || !*hunt.link)
		return NULL;
	TD_TRY(run_hunt(&hunt));
	return shared->elf ? NULL : td_error_new(TD_E_NOT_FOUND, "%s: no such file", hunt.link);
}

struct td_error *td_warn_of_file(const struct td_observer *observer, struct td_error *error, const char *path,
				 const char *outcome)
{
	if (!error || td_error_code(error) == TD_E_NOMEM)
		return error;
	td_warn(observer, "%s: %s; %s", path, td_error_message(error), outcome);
	td_error_free(error);
	return NULL;
}
