#include "fuzz/support.h"

#include "base/file.h"

#include <sys/mman.h>

int file_of(const void *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	require(fd >= 0 && succeeds(td_write_at(fd, data, size, 0)));
	return fd;
}

bool succeeds(struct td_error *error)
{
	td_error_free(error);
	return !error;
}

void broken(const char *condition)
{
	fprintf(stderr, "broken: %s\n", condition);
	abort();
}

struct fd_path path_of(int fd)
{
	struct fd_path path;
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}
