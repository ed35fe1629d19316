/* From the user's folders, files and list to each file once. Their content is looked at later, by shard. */
#include "base/decode.h"
#include "batch/candidate.h"
#include "batch/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <td/units.h>

TD_DEFINE_DROP(dir, DIR, closedir)

struct scanner {
	struct td_batch *batch;
	struct td_strings seen; // the real paths of folders, and of the targets of links
	TD_VEC(const char *) folders; // still to be read
	TD_VEC(struct td_batch_file) links; // to files
};

static void td_drop_scanner(struct scanner *scanner)
{
	td_strings_free(&scanner->seen);
	td_vec_free(&scanner->folders);
	td_vec_free(&scanner->links);
}

/* *@kept is NULL if @real was seen before. */
static struct td_error *see(struct scanner *scanner, const char *real, const char **kept)
{
	*kept = NULL;
	if (td_strings_find(&scanner->seen, real, strlen(real)))
		return NULL;
	const struct td_string *added = TD_NEED(td_strings_add(&scanner->seen, real, strlen(real)));
	*kept = added->text;
	return NULL;
}

static struct td_error *add_file(struct scanner *scanner, const char *path, bool named, bool link)
{
	struct td_batch_file file = { TD_NEED(td_arena_copy(&scanner->batch->arena, path, strlen(path))),
				      named };
	return link ? td_vec_push(&scanner->links, file) : td_vec_push(&scanner->batch->files, file);
}

static struct td_error *add_folder(struct scanner *scanner, const char *path, bool named)
{
	td_scoped(free) char *real = realpath(path, NULL);
	if (!real)
		return td_error_errno("%s", path);
	if (strcmp(real, scanner->batch->folder) == 0)
		return !named ? NULL
			      : td_error_new(TD_E_INVALID,
					     "%s: this is the folder of the traces; name another with -o",
					     scanner->batch->name);
	const char *kept;
	TD_TRY(see(scanner, real, &kept));
	return kept ? td_vec_push(&scanner->folders, kept) : NULL;
}

static const char *without_final_slash(const char *real_folder)
{
	return real_folder[1] ? real_folder : "";
}

/* @type is a directory entry's, which spares most files a stat(). */
static struct td_error *add_path(struct scanner *scanner, const char *path, unsigned char type, bool named)
{
	struct stat status;
	if (type == DT_UNKNOWN && lstat(path, &status) == 0)
		type = IFTODT(status.st_mode);
	bool link = type == DT_LNK && stat(path, &status) == 0;
	if (link)
		type = IFTODT(status.st_mode);
	if (type == DT_DIR)
		return add_folder(scanner, path, named);
	return named || type == DT_REG || type == DT_LNK || type == DT_UNKNOWN
		       ? add_file(scanner, path, named, link)
		       : NULL;
}

static struct td_error *read_folder(struct scanner *scanner, const char *folder)
{
	DIR *opened = opendir(folder);
	if (!opened)
		return add_file(scanner, folder, true, false);
	td_scoped(dir) DIR *entries = opened;
	bool of_a_batch = faccessat(dirfd(entries), TD_BATCH_MARK, F_OK, 0) == 0;
	td_scoped(buf) struct td_buf path = { 0 };
	for (const struct dirent *entry; errno = 0, entry = readdir(entries);) {
		const char *name = entry->d_name;
		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
		    (of_a_batch && td_folder_reserves(name)))
			continue;
		td_buf_truncate(&path, 0);
		td_buf_printf(&path, "%s/%s", without_final_slash(folder), name);
		TD_TRY(td_buf_check(&path));
		TD_TRY(add_path(scanner, path.data, entry->d_type, false));
	}
	return errno ? td_error_errno("%s: cannot read the folder", folder) : NULL;
}

/* A file keeps its own name, even if it is a link, but is known by its real folder. */
static struct td_error *add_named(struct scanner *scanner, const char *given)
{
	td_scoped(free) char *copy = TD_NEED(strdup(given));
	const char *slash = strrchr(given, '/'), *name = slash ? slash + 1 : given;
	td_scoped(free) char *folder = *name ? realpath(dirname(copy), NULL) : NULL;
	if (!folder) {
		name = given;
		folder = *given == '/' ? NULL : getcwd(NULL, 0);
	}
	td_scoped(buf) struct td_buf path = { 0 };
	td_buf_printf(&path, "%s%s%s", folder ? without_final_slash(folder) : "", *name == '/' ? "" : "/",
		      name);
	return td_buf_check(&path) ?: add_path(scanner, path.data, DT_UNKNOWN, true);
}

/* An editor's line ends and comments are dropped, unless a file has that very name. */
static struct td_error *add_line(struct scanner *scanner, char *line)
{
	for (size_t size = strlen(line); size && strchr(" \t\r", line[size - 1]) && access(line, F_OK);)
		line[--size] = '\0';
	return !*line || (*line == '#' && access(line, F_OK)) ? NULL : add_named(scanner, line);
}

static struct td_error *add_listed(struct scanner *scanner, const char *list)
{
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(td_decode_path(list, SIZE_MAX / 2, &text));
	if (!text.size)
		return NULL;
	const char *separator = strlen(text.data) < text.size ? "" : strchr(text.data, '\n') ? "\n" : "\r";
	char *line = text.data;
	for (size_t size; line < text.data + text.size; line += size + 1) {
		size = strcspn(line, separator);
		line[size] = '\0';
		TD_TRY(add_line(scanner, line));
	}
	return NULL;
}

TD_DEFINE_ORDER(compare_paths, struct td_batch_file, strcmp(a->path, b->path));

static void sort_and_unite(struct td_batch *batch)
{
	td_vec_sort(&batch->files, compare_paths);
	size_t kept = 0;
	td_vec_each(file, &batch->files) {
		if (kept && compare_paths(file, &batch->files.at[kept - 1]) == 0)
			batch->files.at[kept - 1].named |= file->named;
		else
			batch->files.at[kept++] = *file;
	}
	batch->files.count = kept;
}

/* A link such as "latest.dat" must not count a trace twice. */
static struct td_error *add_links(struct scanner *scanner)
{
	const struct td_batch *batch = scanner->batch;
	td_vec_sort(&scanner->links, compare_paths);
	td_vec_each(link, &scanner->links) {
		td_scoped(free) char *target = realpath(link->path, NULL);
		const char *first;
		TD_TRY(see(scanner, target ?: link->path, &first));
		link->path = first && !td_batch_lists(batch, first) ? link->path : NULL;
	}
	td_vec_each(link, &scanner->links)
		TD_TRY(link->path ? td_vec_push(&scanner->batch->files, *link) : NULL);
	return NULL;
}

static struct td_error *require_a_trace(const struct td_batch *batch, const char *source)
{
	td_vec_each(file, &batch->files)
		if (td_candidate_is_analysed(batch, td_candidate_of(batch, file)))
			return NULL;
	return td_error_new(
		TD_E_NOT_FOUND, "%s: no trace among %s file%s; name a file itself to learn why it is not one",
		source, td_count_text(batch->files.count).text, batch->files.count == 1 ? "" : "s");
}

struct td_error *td_batch_scan(struct td_batch *batch, const struct td_batch_options *options)
{
	td_scoped(scanner) struct scanner scanner = { batch };
	for (const char *const *input = options->inputs; input && *input; input++) {
		if (access(*input, F_OK))
			return td_error_errno("%s", *input);
		TD_TRY(add_named(&scanner, *input));
	}
	if (options->list)
		TD_TRY(add_listed(&scanner, options->list));
	while (scanner.folders.count) {
		TD_TRY(td_progress(&batch->observer, 0, 1));
		TD_TRY(read_folder(&scanner, scanner.folders.at[--scanner.folders.count]));
	}
	sort_and_unite(batch);
	TD_TRY(add_links(&scanner));
	sort_and_unite(batch);
	return require_a_trace(batch, options->inputs && *options->inputs ? *options->inputs : options->list);
}
