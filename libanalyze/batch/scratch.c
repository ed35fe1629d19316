#include "batch/scratch.h"

#include "base/file.h"
#include "batch/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

/* The lock is on a file, since an import takes that of the folder itself. */
static int open_lock(const char *path)
{
	td_scoped(fd) int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return folder < 0 ? -1 : openat(folder, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static void remove_folder(const char *path)
{
	td_folder_remove(path, "*");
	rmdir(path);
}

/* @wait is 0 or LOCK_NB. */
static void remove_when_unused(const char *path, int wait)
{
	struct stat status;
	td_scoped(fd) int fd = lstat(path, &status) == 0 && status.st_uid == geteuid() ? open_lock(path) : -1;
	if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX | wait)) == 0)
		remove_folder(path);
}

static void remove_if_unused(const char *path)
{
	remove_when_unused(path, LOCK_NB);
}

/* In a session of its own, it outlives a SIGKILL to the whole process group. */
static void start_janitor(const char *path)
{
	pid_t child = fork();
	if (child == 0) {
		setsid();
		closefrom(0);
		if (fork() == 0)
			remove_when_unused(path, 0);
		_exit(0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

/* Until it is locked, another run may take the folder for an abandoned one. The path is then left empty. */
static struct td_error *try_to_make(struct td_scratch_folder *folder, const char *prefix)
{
	td_scoped(buf) struct td_buf path = { 0 };
	td_buf_printf(&path, "%s/%s%016" PRIx64, td_temporary_folder(), prefix, td_unique_number());
	TD_TRY(td_buf_check(&path));
	td_scoped(fd) int fd = -1;
	if (mkdir(path.data, 0700) || ((fd = open_lock(path.data)) < 0 && errno != ENOENT))
		return td_error_errno("cannot make a folder in %s (TMPDIR chooses where)",
				      td_temporary_folder());
	if (fd < 0)
		return NULL;
	TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
	struct stat status;
	if (fstat(fd, &status) || status.st_nlink) {
		*folder = (struct td_scratch_folder){ path, fd };
		path = (struct td_buf){ 0 };
		fd = -1;
	}
	return NULL;
}

struct td_error *td_scratch_folder_open(struct td_scratch_folder *folder)
{
	// Where hosts share the folder, they may not see each other's locks.
	struct utsname host = { 0 };
	uname(&host);
	char prefix[48], glob[sizeof(prefix) + 1];
	snprintf(prefix, sizeof(prefix), "tdbatch-scratch-%.8s-",
		 td_digest_of(host.nodename, strlen(host.nodename)).text);
	snprintf(glob, sizeof(glob), "%s*", prefix);
	td_folder_visit(td_temporary_folder(), glob, remove_if_unused);
	while (!folder->path.size)
		TD_TRY(try_to_make(folder, prefix));
	start_janitor(folder->path.data);
	return NULL;
}

void td_scratch_folder_close(struct td_scratch_folder *folder)
{
	if (folder->path.size) {
		close(folder->lock);
		remove_folder(folder->path.data);
	}
	td_buf_free(&folder->path);
}
