#include "store/output.h"

#include "base/arena.h"
#include "base/file.h"
#include "store/header.h"
#include "store/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
	MAX_WRITERS = 1000, // to one name at one time
	NAME_KEPT = 200, // bytes of the output's name in the partial file's, which must fit NAME_MAX
};

static const char *const sidecars[] = { "-wal", "-shm", "-journal" };

struct td_output {
	struct td_arena names;
	const char *given, *path, *old_path, *folder, *partial_path;
	int fd; // the partial file, locked for as long as it is ours
	bool force, has_input, expendable, committed;
	struct stat input;
};

static struct td_error *check_replaceable(const struct td_output *output, const char *path, const char *shown)
{
	struct stat status;
	if (stat(path, &status))
		return errno == ENOENT ? NULL : td_error_errno("%s", shown);
	if (output->has_input && td_same_file(&status, &output->input))
		return td_error_new(TD_E_EXISTS, "%s: this is the input; name another output with -o", shown);
	if (!S_ISREG(status.st_mode))
		return td_error_new(TD_E_EXISTS, "%s: not a regular file; name another output with -o",
				    shown);
	if (!output->force && td_header_read(path).kind != TD_FILE_OUR_DATABASE)
		return td_error_new(TD_E_EXISTS,
				    "%s: exists and is not a tdtools database; "
				    "name another output with -o, or overwrite it with --force",
				    shown);
	return NULL;
}

static struct td_error *check_targets(const struct td_output *output)
{
	TD_TRY(check_replaceable(output, output->path, output->given));
	if (td_header_read(output->path).kind != TD_FILE_OUR_DATABASE)
		return NULL;
	return check_replaceable(output, output->old_path, output->old_path);
}

/* Whether @fd is now locked by us, and still has the name @path. */
static bool claim(int fd, const char *path)
{
	struct stat opened, named;
	return (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(fd, &opened) == 0 &&
	       lstat(path, &named) == 0 && td_same_file(&opened, &named);
}

void td_output_remove_abandoned(const char *partial_path)
{
	td_scoped(fd) int fd = open(partial_path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && claim(fd, partial_path))
		unlink(partial_path);
}

/* The names are numbered rather than random, so that the next writer clears what a killed one left. */
static struct td_error *create_partial(struct td_output *output, const char *name)
{
	for (unsigned slot = 0; slot < MAX_WRITERS; slot++) {
		const char *path = td_arena_printf(&output->names, "%s/.%.*s.partial%u", output->folder,
						   NAME_KEPT, name, slot);
		if (!path)
			return td_error_nomem();
		td_output_remove_abandoned(path);
		td_scoped(fd) int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (fd < 0 && errno != EEXIST)
			return td_error_errno("%s: cannot write in its folder (name another output with -o)",
					      output->given);
		if (fd >= 0 && claim(fd, path)) {
			output->partial_path = path;
			output->fd = fd;
			fd = -1;
			return NULL;
		}
	}
	return td_error_new(TD_E_EXISTS, "%s: too many imports are writing it", output->given);
}

struct td_error *td_output_begin(const char *path, int input_fd, bool force, struct td_output **output)
{
	td_scoped(output) struct td_output *made = calloc(1, sizeof(*made));
	if (!made)
		return td_error_nomem();
	*made = (struct td_output){ .fd = -1, .force = force };
	made->has_input = input_fd >= 0 && fstat(input_fd, &made->input) == 0;
	struct stat status;
	td_scoped(free) char *target =
		lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
	const char *real = target ? target : path;
	made->given = td_arena_printf(&made->names, "%s", path);
	made->path = td_arena_printf(&made->names, "%s", real);
	made->old_path = td_arena_printf(&made->names, "%s.old", real);
	char *folder = td_arena_printf(&made->names, "%s", real);
	if (!made->given || !made->path || !made->old_path || !folder)
		return td_error_nomem();
	made->folder = dirname(folder);
	const char *slash = strrchr(real, '/'), *name = slash ? slash + 1 : real;
	if (!*name)
		return td_error_new(TD_E_INVALID, "'%s' is not the name of a file", path);
	TD_TRY(check_targets(made));
	TD_TRY(create_partial(made, name));
	*output = td_take(made);
	return NULL;
}

const char *td_output_partial_path(const struct td_output *output)
{
	return output->partial_path;
}

/* Give @from's sidecars to @to, or remove them if @to is NULL. SQLite would apply them to any file there. */
static struct td_error *move_sidecars(struct td_output *output, const char *from, const char *to)
{
	for (size_t i = 0; i < td_countof(sidecars); i++) {
		const char *source = td_arena_printf(&output->names, "%s%s", from, sidecars[i]);
		const char *target = td_arena_printf(&output->names, "%s%s", to ? to : "", sidecars[i]);
		if (!source || !target)
			return td_error_nomem();
		struct stat status;
		if (lstat(source, &status))
			continue;
		if (output->has_input && td_same_file(&status, &output->input))
			return td_error_new(TD_E_EXISTS, "%s: this is the input; name another output with -o",
					    source);
		if (to ? rename(source, target) : unlink(source))
			return td_error_errno("%s: cannot move it out of the way", source);
	}
	return NULL;
}

/* Let SQLite fold a hot journal or a log into the file. If it cannot, they move with the file. */
static void settle(const char *path)
{
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	td_scoped(error) struct td_error *error = td_sql_open(path, SQLITE_OPEN_READWRITE, NULL, &sqlite);
	if (!error)
		error = td_sql_exec(sqlite, "PRAGMA schema_version");
}

/* A second name, not a rename, so that the output's name is never without a whole database. */
static struct td_error *keep_old(struct td_output *output)
{
	settle(output->path);
	TD_TRY(move_sidecars(output, output->old_path, NULL));
	if ((unlink(output->old_path) && errno != ENOENT) ||
	    (link(output->path, output->old_path) && rename(output->path, output->old_path)))
		return td_error_errno("%s: cannot keep the earlier database", output->old_path);
	return move_sidecars(output, output->path, output->old_path);
}

void td_output_forgo_sync(struct td_output *output)
{
	output->expendable = true;
}

struct td_error *td_output_commit(struct td_output *output)
{
	if (!output->expendable && fsync(output->fd))
		return td_error_errno("%s: cannot write", output->given);
	// The lock orders imports to one name. Where the file system has none, each rename is still atomic.
	td_scoped(fd) int folder = open(output->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0)
		flock(folder, LOCK_EX);
	TD_TRY(check_targets(output));
	if (td_header_read(output->path).kind == TD_FILE_OUR_DATABASE)
		TD_TRY(keep_old(output));
	else
		TD_TRY(move_sidecars(output, output->path, NULL));
	if (rename(output->partial_path, output->path))
		return td_error_errno("%s: cannot write", output->given);
	output->committed = true;
	if (folder >= 0 && !output->expendable)
		fsync(folder);
	return NULL;
}

void td_output_free(struct td_output *output)
{
	if (!output)
		return;
	if (output->fd >= 0 && !output->committed)
		unlink(output->partial_path);
	td_drop_fd(&output->fd);
	td_arena_free(&output->names);
	free(output);
}
