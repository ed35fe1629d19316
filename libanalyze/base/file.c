#include "base/file.h"

#include "base/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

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

static struct td_error *fill_and_close(FILE *file, const char *path, td_file_filler *fill, void *context,
				       bool sync)
{
	struct td_error *error = fill(context, file);
	if (ferror(file) || (!error && (fflush(file) || (sync && fsync(fileno(file)))))) {
		struct td_error *cause = td_error_errno("%s: cannot write", path);
		td_error_free(error);
		error = cause;
	}
	return fclose(file) && !error ? td_error_errno("%s: cannot write", path) : error;
}

struct td_error *td_file_replace_with(const char *path, td_file_filler *fill, void *context)
{
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		FILE *device = fopen(path, "we");
		return device ? fill_and_close(device, path, fill, context, false)
			      : td_error_errno("%s", path);
	}
	td_scoped(free) char *link_target = realpath(path, NULL);
	const char *target = link_target ? link_target : path;
	td_scoped(buf) struct td_buf partial = { 0 };
	td_buf_printf(&partial, "%s.%016" PRIx64 ".partial", target, td_unique_number());
	TD_TRY(td_buf_check(&partial));
	FILE *file = fopen(partial.data, "wxe");
	if (!file)
		return td_error_errno("%s: cannot write", path);
	struct td_error *error = fill_and_close(file, path, fill, context, true);
	if (!error && rename(partial.data, target))
		error = td_error_errno("%s: cannot write", path);
	if (error)
		unlink(partial.data);
	return error;
}

struct td_error *td_stream_write(FILE *out, const void *bytes, size_t size)
{
	return !size || fwrite(bytes, size, 1, out) == 1 ? NULL : td_error_errno("cannot write the output");
}

static struct td_error *fill_from_memory(void *context, FILE *file)
{
	const struct iovec *bytes = context;
	return td_stream_write(file, bytes->iov_base, bytes->iov_len);
}

struct td_error *td_file_replace(const char *path, const void *bytes, size_t size)
{
	return td_file_replace_with(path, fill_from_memory, &(struct iovec){ (void *)bytes, size });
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

uint64_t td_unique_number(void)
{
	uint64_t number;
	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) == sizeof(number))
		return number;
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)getpid() << 32 ^ (uint64_t)now.tv_nsec;
}
