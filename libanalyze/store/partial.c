#include "store/partial.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <td/output.h>

enum {
	MAX_WRITERS = 1000, // to one name at one time
	NAME_KEPT = 200, // bytes of the output's name in the partial file's, which must fit NAME_MAX
	MAX_LISTED = 256,
};

/* The named files of this process, for a signal handler. Any beyond these wait for the next writer. */
static const char *_Atomic listed[MAX_LISTED];

static void relist(const char *old, const char *new)
{
	for (size_t i = 0; i < MAX_LISTED; i++) {
		const char *expected = old;
		if (atomic_compare_exchange_strong(&listed[i], &expected, new))
			return;
	}
}

void td_output_abandon_all(void)
{
	for (size_t i = 0; i < MAX_LISTED; i++) {
		const char *path = listed[i];
		if (path)
			unlink(path);
	}
}

/* Only the first byte: on NFS, flock() would cover the bytes that SQLite locks, and shut it out. */
static int lock(int fd)
{
	return fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK, .l_len = 1 });
}

/* Whether @fd is now locked by us, if the file system has locks, and still has the name @path. */
static bool claim(int fd, const char *path)
{
	struct stat opened, named;
	return (lock(fd) == 0 || (errno != EAGAIN && errno != EACCES)) && fstat(fd, &opened) == 0 &&
	       lstat(path, &named) == 0 && td_same_file(&opened, &named);
}

void td_output_remove_abandoned(const char *partial_path)
{
	td_scoped(fd) int fd = open(partial_path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0 && lock(fd) == 0 && claim(fd, partial_path))
		unlink(partial_path);
}

/* Link the nameless file to @path, or else create one there. Fails with EEXIST if another writer has it. */
static bool take_name(struct td_partial *partial, const char *path)
{
	if (partial->fd >= 0)
		return linkat(AT_FDCWD, partial->path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 && claim(fd, path)) {
		partial->fd = fd;
	} else if (fd >= 0) {
		close(fd);
		errno = EEXIST;
	}
	return partial->fd >= 0;
}

static const char *slot_path(struct td_partial *partial, unsigned slot)
{
	return td_arena_printf(&partial->texts, "%s/.%.*s.partial%u", partial->folder, NAME_KEPT,
			       partial->name, slot);
}

/* The names are numbered rather than random, so that the next writer clears what a killed one left. */
struct td_error *td_partial_name(struct td_partial *partial)
{
	for (unsigned slot = 0; !partial->named; slot++) {
		if (slot == MAX_WRITERS)
			return td_error_new(TD_E_EXISTS, "too many programs are writing it");
		const char *path = TD_NEED(slot_path(partial, slot));
		td_output_remove_abandoned(path);
		if (take_name(partial, path)) {
			partial->path = path;
			partial->named = true;
			relist(NULL, path);
		} else if (errno != EEXIST) {
			return td_error_errno("cannot write in %s",
					      strcmp(partial->folder, ".") ? partial->folder : "this folder");
		}
	}
	return NULL;
}

static void open_nameless(struct td_partial *partial)
{
	td_scoped(fd) int fd = open(partial->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	const char *path = td_arena_printf(&partial->texts, TD_DESCRIPTOR_FOLDER "%d", fd);
	const char *left_behind = slot_path(partial, 0);
	if (fd < 0 || !path || !left_behind || access(path, F_OK))
		return;
	td_output_remove_abandoned(left_behind);
	lock(fd);
	partial->path = path;
	partial->fd = fd;
	fd = -1;
}

struct td_error *td_partial_begin(const char *target, bool nameless, struct td_partial **partial)
{
	td_scoped(partial) struct td_partial *made = TD_NEED(calloc(1, sizeof(*made)));
	made->fd = -1;
	const char *slash = strrchr(target, '/');
	char *folder = TD_NEED(td_arena_printf(&made->texts, "%s", target));
	made->name = TD_NEED(td_arena_printf(&made->texts, "%s", slash ? slash + 1 : target));
	if (!*made->name)
		return td_error_new(TD_E_INVALID, "this is not the name of a file");
	made->folder = dirname(folder);
	if (nameless)
		open_nameless(made);
	if (made->fd < 0)
		TD_TRY(td_partial_name(made));
	*partial = td_take(made);
	return NULL;
}

struct td_error *td_partial_begin_temporary(struct td_partial **partial)
{
	td_scoped(buf) struct td_buf target = { 0 };
	td_buf_printf(&target, "%s/tdtools-%u.db", td_temporary_folder(), geteuid());
	return td_buf_check(&target) ?: td_partial_begin(target.data, true, partial);
}

struct td_error *td_partial_rename(struct td_partial *partial, const char *target)
{
	TD_TRY(td_partial_name(partial));
	if (rename(partial->path, target))
		return td_error_errno("cannot write");
	relist(partial->path, NULL);
	partial->named = false;
	return NULL;
}

void td_partial_free(struct td_partial *partial)
{
	if (!partial)
		return;
	if (partial->named) {
		relist(partial->path, NULL);
		unlink(partial->path);
	}
	td_drop_fd(&partial->fd);
	td_arena_free(&partial->texts);
	free(partial);
}
