#include "symbol/elf/build_id.h"

#include "base/file.h"

#include <elfutils/libdwelf.h>

enum {
	LARGEST_KALLSYMS = 1 << 30,
	LARGEST_NOTES = 1 << 16,
};

struct td_build_id_text td_build_id_text(const void *bytes, size_t size)
{
	struct td_build_id_text id = { 0 };
	for (size_t i = 0; i < td_min(size, TD_BUILD_ID_SIZE); i++)
		snprintf(id.text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	return id;
}

static bool same_id(const char *a, const char *b)
{
	size_t common = td_min(strlen(a), strlen(b));
	return common && !strncmp(a, b, common) && !a[common + strspn(a + common, "0")] &&
	       !b[common + strspn(b + common, "0")];
}

bool td_build_id_matches(const struct td_elf *file, const char *hex)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
	return same_id(td_build_id_text(bytes, td_max(size, 0)).text, hex);
}

void td_build_id_cache_path(const char *hex, struct td_buf *path)
{
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (strlen(hex) > 2 && !hex[strspn(hex, "0123456789abcdef")] && (folder || home))
		td_buf_printf(path, "%s%s/.build-id/%.2s/%s", folder ?: home, folder ? "" : "/.debug", hex,
			      hex + 2);
}

static bool is_running(const char *hex)
{
	td_scoped(buf) struct td_buf notes = { 0 };
	td_scoped(error) struct td_error *error = td_file_read("/sys/kernel/notes", LARGEST_NOTES, &notes);
	Elf32_Nhdr note;
	for (size_t at = 0; !error && at + sizeof(note) <= notes.size;) {
		memcpy(&note, notes.data + at, sizeof(note));
		const char *name = notes.data + at + sizeof(note);
		size_t name_room = (note.n_namesz + UINT64_C(3)) / 4 * 4;
		at += sizeof(note) + name_room + (note.n_descsz + UINT64_C(3)) / 4 * 4;
		if (at <= notes.size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    !strcmp(name, "GNU"))
			return same_id(td_build_id_text(name + name_room, note.n_descsz).text, hex);
	}
	return false;
}

static bool is_plain_file(const struct td_buf *path)
{
	struct stat status;
	return !path->failed && !stat(path->data, &status) && S_ISREG(status.st_mode) &&
	       !access(path->data, R_OK);
}

struct td_error *td_build_id_kallsyms(const char *hex, struct td_buf *text)
{
	td_scoped(buf) struct td_buf path = { 0 };
	td_build_id_cache_path(hex, &path);
	if (path.size && !is_plain_file(&path))
		td_buf_puts(&path, "/kallsyms");
	if (path.size && is_plain_file(&path))
		return td_file_read(path.data, LARGEST_KALLSYMS, text);
	return is_running(hex) && !access("/proc/kallsyms", R_OK)
		       ? td_file_read("/proc/kallsyms", LARGEST_KALLSYMS, text)
		       : NULL;
}
