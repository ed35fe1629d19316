#include "base/file.h"

#include "base/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

struct td_error *td_read_at(int fd, void *bytes, size_t size, uint64_t offset, size_t *got)
{
	*got = 0;
	while (*got < size && offset <= INT64_MAX - size) {
		ssize_t count = pread(fd, (char *)bytes + *got, size - *got, (off_t)(offset + *got));
		if (count == 0)
			break;
		if (count < 0 && errno != EINTR)
			return td_error_errno("cannot read");
		*got += td_max(count, 0);
	}
	return NULL;
}

struct td_error *td_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
		if (count < 0 && errno != EINTR)
			return td_error_errno("cannot write");
		done += td_max(count, 0);
	}
	return NULL;
}

struct td_error *td_file_read(const char *path, size_t limit, struct td_buf *out)
{
	td_scoped(fd) int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return td_error_errno("%s", path);
	char block[1 << 16];
	for (size_t total = 0; total <= limit;) {
		ssize_t count = read(fd, block, sizeof(block));
		if (count == 0)
			return td_buf_check(out);
		if (count < 0 && errno != EINTR)
			return td_error_errno("%s", path);
		td_buf_add(out, block, td_max(count, 0));
		total += td_max(count, 0);
	}
	return td_error_new(TD_E_LIMIT, "%s: larger than the limit of %zu bytes", path, limit);
}

struct td_error *td_stream_write(FILE *out, const void *bytes, size_t size)
{
	return !size || fwrite(bytes, size, 1, out) == 1 ? NULL : td_error_errno("cannot write the output");
}

const char *td_temporary_folder(void)
{
	const char *folder = secure_getenv("TMPDIR");
	return folder && *folder ? folder : "/tmp";
}

struct td_error *td_scratch_open(const char *folder, int *fd)
{
	*fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (*fd >= 0)
		return NULL;
	td_scoped(buf) struct td_buf path = { 0 }; // not every file system has O_TMPFILE
	td_buf_printf(&path, "%s/.tdtools-XXXXXX", folder);
	TD_TRY(td_buf_check(&path));
	*fd = mkostemp(path.data, O_CLOEXEC);
	if (*fd < 0)
		return td_error_errno("cannot make a scratch file in %s", folder);
	unlink(path.data);
	return NULL;
}
