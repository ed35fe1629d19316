#include "store/header.h"

#include "base/file.h"
#include "store/bulk/pager.h"

#include <errno.h>
#include <fcntl.h>

enum {
	// SQLite adds 1 to the change counter with each transaction, and starts a copy's near 0.
	SEALED = 0x74640000,
	INTACT = 0x64740000,
};

static struct td_file_header decode(const uint8_t *header)
{
	if (memcmp(header, TD_SQLITE_MAGIC, sizeof(TD_SQLITE_MAGIC)) != 0)
		return (struct td_file_header){ TD_FILE_OTHER };
	if (td_get32(header + TD_HEADER_APPLICATION_ID) != TD_APPLICATION_ID)
		return (struct td_file_header){ TD_FILE_FOREIGN_DATABASE };
	uint32_t counter = td_get32(header + TD_HEADER_CHANGE_COUNTER);
	return (struct td_file_header){ TD_FILE_OUR_DATABASE, td_get32(header + TD_HEADER_USER_VERSION),
					counter == SEALED || counter == INTACT, counter == SEALED };
}

struct td_file_header td_header_of(sqlite3 *sqlite)
{
	sqlite3_file *file = NULL;
	uint8_t header[TD_HEADER_SIZE];
	sqlite3_file_control(sqlite, "main", SQLITE_FCNTL_FILE_POINTER, &file);
	if (!file || !file->pMethods || file->pMethods->xRead(file, header, sizeof(header), 0))
		return (struct td_file_header){ TD_FILE_OTHER };
	return decode(header);
}

struct td_file_header td_header_read(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return (struct td_file_header){ errno == ENOENT ? TD_FILE_ABSENT : TD_FILE_OTHER };
	if (!S_ISREG(status.st_mode))
		return (struct td_file_header){ TD_FILE_OTHER };
	// Any close() drops all of a process's locks on a file. SQLite puts it off while it holds one.
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	td_scoped(error) struct td_error *beyond_sqlite =
		td_sql_open(path, SQLITE_OPEN_READONLY, NULL, &sqlite);
	if (!beyond_sqlite)
		return td_header_of(sqlite);
	td_scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t header[TD_HEADER_SIZE];
	return fd >= 0 && read(fd, header, sizeof(header)) == sizeof(header)
		       ? decode(header)
		       : (struct td_file_header){ TD_FILE_OTHER };
}

static struct td_error *set_counter(const char *path, uint32_t counter)
{
	td_scoped(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return td_error_errno("cannot write");
	uint8_t bytes[sizeof(counter)];
	td_put32(bytes, counter);
	TD_TRY(td_write_at(fd, bytes, sizeof(bytes), TD_HEADER_CHANGE_COUNTER));
	return td_write_at(fd, bytes, sizeof(bytes), TD_HEADER_PAGE_COUNT_VALID_FOR);
}

struct td_error *td_header_seal(const char *path)
{
	return set_counter(path, SEALED);
}

struct td_error *td_header_mark_intact(const char *path)
{
	return set_counter(path, INTACT);
}
