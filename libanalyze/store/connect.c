#include "store/connect.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>

enum {
	BUSY_MS = 10000,
};

const char *const td_sidecars[] = { "-wal", "-shm", "-journal", NULL };

struct td_error *td_sql_check_path(const char *path)
{
	td_scoped(free) char *full = realpath(path, NULL);
	size_t limit = sqlite3_vfs_find(NULL)->mxPathname - strlen("-journal");
	if (!full || strlen(full) <= limit)
		return NULL;
	return td_error_new(
		TD_E_LIMIT,
		"the full path is too long for SQLite, which takes %zu bytes; use a folder nearer the root",
		limit);
}

static struct td_error *open_untrusted(const char *path, bool writable, sqlite3 **sqlite)
{
	TD_TRY(td_sql_check_path(path));
	TD_TRY(td_sql_open(path, writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY, NULL, sqlite));
	sqlite3_db_config(*sqlite, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(*sqlite, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_busy_timeout(*sqlite, BUSY_MS);
	return NULL;
}

static struct td_error *read_schema(sqlite3 *sqlite)
{
	return td_sql_exec(sqlite, "SELECT 1 FROM sqlite_master LIMIT 1");
}

struct td_error *td_settle(const char *path)
{
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	return open_untrusted(path, true, &sqlite) ?: read_schema(sqlite);
}

static struct td_error *copy_file(const char *from, const char *ending, int to)
{
	td_scoped(buf) struct td_buf path = { 0 };
	td_buf_printf(&path, "%s%s", from, ending);
	TD_TRY(td_buf_check(&path));
	td_scoped(fd) int fd = open(path.data, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return NULL;
	ssize_t count = fd < 0 || to < 0 ? -1 : 1;
	while (count > 0)
		count = sendfile(to, fd, NULL, INT32_MAX);
	return count ? td_error_errno("cannot copy %s to %s", path.data, td_temporary_folder()) : NULL;
}

/* SQLite finds a journal or a log by its name, so the copy has one while it is settled. */
static struct td_error *settle_copy(const char *path, struct td_partial *copy)
{
	td_scoped(arena) struct td_arena names = { 0 };
	td_scoped(free) char *real = realpath(path, NULL);
	const char *sidecars[td_countof(td_sidecars)] = { 0 };
	struct td_error *error = real ? copy_file(real, "", copy->fd) : td_error_errno("cannot open");
	for (size_t i = 0; !error && td_sidecars[i]; i++) {
		sidecars[i] = TD_NEED(td_arena_printf(&names, "%s%s", copy->path, td_sidecars[i]));
		unlink(sidecars[i]);
		td_scoped(fd) int fd = open(sidecars[i], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		error = copy_file(real, td_sidecars[i], fd);
	}
	sqlite3 *sqlite = NULL;
	error = error ?: open_untrusted(copy->path, true, &sqlite);
	error = error ?: td_sql_exec(sqlite, "PRAGMA journal_mode = DELETE");
	sqlite3_close(sqlite);
	for (const char **sidecar = sidecars; *sidecar; sidecar++)
		unlink(*sidecar);
	return error;
}

static bool needs_writing(sqlite3 *sqlite)
{
	int code = sqlite3_errcode(sqlite) & 0xff;
	return code == SQLITE_READONLY || code == SQLITE_CANTOPEN;
}

struct td_error *td_connect(const char *path, bool writable, sqlite3 **sqlite, struct td_partial **copy)
{
	TD_TRY(open_untrusted(path, writable, sqlite));
	td_scoped(error) struct td_error *error = read_schema(*sqlite);
	if (!error || writable || !needs_writing(*sqlite))
		return td_take(error);
	sqlite3_close(td_take(*sqlite));
	td_scoped(error) struct td_error *not_in_place = td_settle(path);
	if (not_in_place) {
		TD_TRY(td_partial_begin_temporary(copy) ?: td_partial_name(*copy));
		TD_TRY(settle_copy(path, *copy));
		path = (*copy)->path;
	}
	return open_untrusted(path, false, sqlite) ?: read_schema(*sqlite);
}
