#include "store/header.h"

#include "base/file.h"
#include "store/bulk/pager.h"
#include "store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	// SQLite adds 1 to the change counter with each transaction, and starts a copy's near 0.
	SEAL = 0x74640000,
};

struct td_file_header td_header_read(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return (struct td_file_header){ errno == ENOENT ? TD_FILE_ABSENT : TD_FILE_OTHER };
	td_scoped(fd) int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	uint8_t header[TD_HEADER_SIZE];
	if (fd < 0 || pread(fd, header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header, TD_SQLITE_MAGIC, sizeof(TD_SQLITE_MAGIC)) != 0)
		return (struct td_file_header){ TD_FILE_OTHER };
	if (td_get32(header + TD_HEADER_APPLICATION_ID) != TD_APPLICATION_ID)
		return (struct td_file_header){ TD_FILE_FOREIGN_DATABASE };
	return (struct td_file_header){ TD_FILE_OUR_DATABASE, td_get32(header + TD_HEADER_USER_VERSION),
					td_get32(header + TD_HEADER_CHANGE_COUNTER) == SEAL };
}

struct td_error *td_header_seal(const char *path)
{
	td_scoped(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return td_error_errno("cannot write");
	uint8_t seal[sizeof(uint32_t)];
	td_put32(seal, SEAL);
	TD_TRY(td_write_at(fd, seal, sizeof(seal), TD_HEADER_CHANGE_COUNTER));
	return td_write_at(fd, seal, sizeof(seal), TD_HEADER_PAGE_COUNT_VALID_FOR);
}
