#include "store/nameless.h"

#include "base/file.h"
#include "store/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

struct nameless_file {
	sqlite3_file base;
	int fd;
};

static sqlite3_vfs vfs, *ordinary;

static int fd_of(sqlite3_file *file)
{
	return ((struct nameless_file *)file)->fd;
}

static int close_file(sqlite3_file *file)
{
	close(fd_of(file));
	return SQLITE_OK;
}

static int read_file(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
	size_t got;
	td_scoped(error) struct td_error *error = td_read_at(fd_of(file), bytes, size, offset, &got);
	memset((char *)bytes + got, 0, size - got);
	return error ? SQLITE_IOERR_READ : got < (size_t)size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
	td_scoped(error) struct td_error *error = td_write_at(fd_of(file), bytes, size, offset);
	return !error ? SQLITE_OK : errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
	return ftruncate(fd_of(file), size) ? SQLITE_IOERR_TRUNCATE : SQLITE_OK;
}

static int measure_file(sqlite3_file *file, sqlite3_int64 *size)
{
	*size = lseek(fd_of(file), 0, SEEK_END);
	return *size < 0 ? SQLITE_IOERR_FSTAT : SQLITE_OK;
}

/* Syncs and locks: no other process has the file, and none will after a crash. */
static int do_nothing(sqlite3_file *file, int how)
{
	(void)file, (void)how;
	return SQLITE_OK;
}

static int is_reserved(sqlite3_file *file, int *reserved)
{
	(void)file;
	*reserved = false;
	return SQLITE_OK;
}

static int control_file(sqlite3_file *file, int request, void *argument)
{
	return request == SQLITE_FCNTL_HAS_MOVED ? is_reserved(file, argument) : SQLITE_NOTFOUND;
}

static int tell_default(sqlite3_file *file)
{
	(void)file;
	return 0;
}

static const sqlite3_io_methods methods = {
	.iVersion = 1,
	.xClose = close_file,
	.xRead = read_file,
	.xWrite = write_file,
	.xTruncate = truncate_file,
	.xSync = do_nothing,
	.xFileSize = measure_file,
	.xLock = do_nothing,
	.xUnlock = do_nothing,
	.xCheckReservedLock = is_reserved,
	.xFileControl = control_file,
	.xSectorSize = tell_default,
	.xDeviceCharacteristics = tell_default,
};

static int open_file(sqlite3_vfs *self, const char *path, sqlite3_file *file, int flags, int *granted)
{
	(void)self;
	if (!path || !td_is_descriptor_path(path))
		return ordinary->xOpen(ordinary, path, file, flags, granted);
	int access = flags & SQLITE_OPEN_READWRITE ? O_RDWR : O_RDONLY;
	int fd = flags & SQLITE_OPEN_MAIN_DB
			 ? open(path, access | O_CLOEXEC)
			 : open(td_temporary_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	*(struct nameless_file *)file = (struct nameless_file){ { fd < 0 ? NULL : &methods }, fd };
	if (granted)
		*granted = flags;
	return fd < 0 ? SQLITE_CANTOPEN : SQLITE_OK;
}

static int delete_file(sqlite3_vfs *self, const char *path, int sync)
{
	(void)self;
	return td_is_descriptor_path(path) ? SQLITE_OK : ordinary->xDelete(ordinary, path, sync);
}

static int resolve_path(sqlite3_vfs *self, const char *path, int size, char *resolved)
{
	(void)self;
	if (!td_is_descriptor_path(path))
		return ordinary->xFullPathname(ordinary, path, size, resolved);
	sqlite3_snprintf(size, resolved, "%s", path);
	return SQLITE_OK;
}

static void register_vfs(void)
{
	ordinary = sqlite3_vfs_find(NULL);
	vfs = *ordinary;
	vfs.zName = "td-nameless";
	vfs.xOpen = open_file;
	vfs.xDelete = delete_file;
	vfs.xFullPathname = resolve_path;
	sqlite3_vfs_register(&vfs, false);
}

const char *td_nameless_vfs(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, register_vfs);
	return vfs.zName;
}
