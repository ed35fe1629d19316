#include "batch/folder.h"

#include "base/file.h"
#include "model/database/lineage.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
	TITLE_SIZE = 48, // of a trace's own name, in that of its report
	ROOM_FOR_NAMES = 256,
};

static const struct {
	const char *folder, *extension;
} products[TD_PRODUCT_COUNT] = {
	[TD_PRODUCT_RESULT] = { "results", "result" },
	[TD_PRODUCT_REPORT] = { "reports", "html" },
	[TD_PRODUCT_DATABASE] = { "databases", "db" },
};

static const char *const own_names[] = { TD_BATCH_FLEET, TD_BATCH_INDEX, TD_BATCH_SLURM,
					 "results",	 "reports",	 "databases" };

struct td_digest td_digest_of(const void *bytes, size_t size)
{
	struct td_digest digest = { crc32_z(0, bytes, size), 0xcbf29ce484222325U };
	for (size_t i = 0; i < size; i++)
		digest.fnv = (digest.fnv ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
	snprintf(digest.text, sizeof(digest.text), "%08" PRIx32 "%016" PRIx64, digest.crc, digest.fnv);
	return digest;
}

/* The digest tells equal names apart, and spreads the files over 256 folders. */
struct td_product_name td_product_name(const struct td_batch_file *file, enum td_product product)
{
	char title[TITLE_SIZE] = "";
	if (product != TD_PRODUCT_RESULT)
		snprintf(title, sizeof(title), "-%s", strrchr(file->path, '/') + 1);
	for (char *at = title; *at; at++)
		if (!isascii(*at) || !(isalnum(*at) || strchr("-.", *at)))
			*at = '_';
	struct td_digest digest = td_file_digest(file);
	struct td_product_name name;
	snprintf(name.text, sizeof(name.text), "%s/%.2s/%s%s.%s", products[product].folder, digest.text,
		 digest.text, title, products[product].extension);
	return name;
}

struct td_batch_path td_folder_path(const struct td_batch *batch, const char *name)
{
	struct td_batch_path path;
	snprintf(path.text, sizeof(path.text), "%s/%s", batch->folder, name);
	return path;
}

struct td_batch_path td_product_path(const struct td_batch *batch, const struct td_batch_file *file,
				     enum td_product product)
{
	return td_folder_path(batch, td_product_name(file, product).text);
}

struct td_error *td_folder_locate(struct td_batch *batch)
{
	td_scoped(free) char *real = realpath(batch->name, NULL);
	if (!real && errno != ENOENT)
		return td_error_errno("%s", batch->name);
	td_scoped(free) char *current = !real && *batch->name != '/' ? getcwd(NULL, 0) : strdup("");
	if (!current)
		return td_error_errno("%s", batch->name);
	batch->folder = TD_NEED(
		td_arena_printf(&batch->arena, "%s%s%s", current, *current ? "/" : "", real ?: batch->name));
	if (strlen(batch->folder) > PATH_MAX - ROOM_FOR_NAMES)
		return td_error_new(TD_E_LIMIT, "%s: the path is too long; name another folder with -o",
				    batch->name);
	return NULL;
}

bool td_folder_reserves(const char *name)
{
	for (size_t i = 0; i < td_countof(own_names); i++)
		if (strcmp(name, own_names[i]) == 0)
			return true;
	return strcmp(name, TD_BATCH_MARK) == 0;
}

static bool has(const struct td_batch *batch, const char *name)
{
	struct stat status;
	return lstat(td_folder_path(batch, name).text, &status) == 0;
}

struct td_error *td_folder_claim(const struct td_batch *batch)
{
	// The mark is looked for second: a shard that starts at the same time makes it first.
	for (size_t i = 0; i < td_countof(own_names); i++)
		if (!batch->force && has(batch, own_names[i]) && !has(batch, TD_BATCH_MARK))
			return td_error_new(
				TD_E_EXISTS,
				"%s: its %s is not a batch's; name another folder with -o, or give --force",
				batch->name, own_names[i]);
	return td_folder_prepare(td_folder_path(batch, TD_BATCH_PLAN).text);
}

struct td_error *td_folder_prepare(const char *path)
{
	td_scoped(free) char *copy = TD_NEED(strdup(path));
	const char *folder = dirname(copy);
	if (mkdir(folder, 0777) == 0 || errno == EEXIST)
		return NULL;
	if (errno == ENOENT) {
		TD_TRY(td_folder_prepare(folder));
		if (mkdir(folder, 0777) == 0 || errno == EEXIST)
			return NULL;
	}
	return td_error_errno("%s: cannot make the folder", folder);
}

static bool is_anything(const char *head, size_t size)
{
	(void)head, (void)size;
	return true;
}

static const struct td_output_kind own_file = { "a file of a batch", is_anything };

struct td_error *td_folder_save(const char *path, const char *source, const struct td_buf *bytes, bool sync)
{
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	TD_TRY(td_buf_check(bytes) ?: td_folder_prepare(path));
	TD_TRY(source ? td_inputs_add(&inputs, source) : NULL);
	return td_target_write(&(struct td_target){ path, &own_file, &inputs, .unsynced = !sync },
			       bytes->data, bytes->size);
}

/* Call @visit for each entry of @folder whose name matches @glob. */
static void visit_entries(const char *folder, const char *glob, void (*visit)(const char *path))
{
	DIR *entries = opendir(folder);
	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (fnmatch(glob, entry->d_name, 0) != 0)
			continue;
		td_scoped(buf) struct td_buf path = { 0 };
		td_buf_printf(&path, "%s/%s", folder, entry->d_name);
		if (!path.failed)
			visit(path.data);
	}
	closedir(entries);
}

static void remove_file(const char *path)
{
	unlink(path);
}

static void open_and_close(const char *path)
{
	td_scoped(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* An NFS client remembers for up to a minute that a name was absent, unless its folder is opened again. */
void td_folder_refresh(const struct td_batch *batch)
{
	open_and_close(batch->folder);
	for (enum td_product product = 0; product < TD_PRODUCT_COUNT; product++)
		visit_entries(td_folder_path(batch, products[product].folder).text, "[0-9a-f][0-9a-f]",
			      open_and_close);
}

void td_products_remove_database(const struct td_batch *batch, const struct td_batch_file *file)
{
	struct td_batch_path path = td_product_path(batch, file, TD_PRODUCT_DATABASE);
	struct td_lineage lineage = td_lineage_of(path.text, NULL);
	if (lineage.sealed && lineage.source_remains)
		unlink(path.text);
}

void td_products_remove(const struct td_batch *batch, const struct td_batch_file *file)
{
	char unfinished[32];
	snprintf(unfinished, sizeof(unfinished), ".%s*", td_file_digest(file).text);
	for (enum td_product product = 0; product < TD_PRODUCT_COUNT; product++) {
		struct td_batch_path path = td_product_path(batch, file, product);
		if (product != TD_PRODUCT_DATABASE)
			unlink(path.text);
		visit_entries(dirname(path.text), unfinished, remove_file);
	}
	td_products_remove_database(batch, file);
}

void td_products_restrict(const struct td_batch *batch, const struct td_batch_file *file)
{
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	td_error_free(td_inputs_add(&inputs, file->path));
	for (enum td_product product = 0; product < TD_PRODUCT_COUNT; product++) {
		struct td_batch_path path = td_product_path(batch, file, product);
		struct stat status;
		if (stat(path.text, &status) == 0)
			chmod(path.text,
			      td_inputs_limit_mode(&inputs, status.st_mode & ALLPERMS, status.st_gid));
	}
}

void td_products_sweep(const struct td_batch *batch)
{
	for (enum td_product product = 0; product < TD_PRODUCT_COUNT; product++)
		for (unsigned spread = 0; spread <= UINT8_MAX; spread++) {
			char name[32], glob[32];
			snprintf(name, sizeof(name), "%s/%02x", products[product].folder, spread);
			snprintf(glob, sizeof(glob), ".%02x*.partial[0-9]*", spread);
			visit_entries(td_folder_path(batch, name).text, glob, td_output_remove_abandoned);
		}
}
