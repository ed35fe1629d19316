#include "read/input.h"

#include "base/file.h"
#include "base/scope.h"
#include "read/formats.h"
#include "read/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	COPY_SIZE = 256 << 10,
};

static struct td_error *spool(int pipe, int scratch)
{
	td_scoped(free) char *bytes = TD_NEED(malloc(COPY_SIZE));
	uint64_t offset = 0;
	for (ssize_t got; (got = read(pipe, bytes, COPY_SIZE));) {
		if (got < 0 && errno == EINTR) // a pipe may never end, so a signal must
			return td_error_new(TD_E_CANCELLED, "interrupted");
		if (got < 0)
			return td_error_errno("cannot read");
		TD_TRY(td_write_plain(scratch, bytes, got, offset));
		offset += got;
	}
	return NULL;
}

static bool starts_like_trace(int plain)
{
	td_scoped(free) uint8_t *start = malloc(TD_HEAD_SIZE);
	struct td_bytes head = { start };
	if (start)
		td_error_free(td_read_at(plain, start, TD_HEAD_SIZE, 0, &head.size));
	return td_trace_format_of(head);
}

/* Replace a packed file at input->fd by a plain copy. */
static struct td_error *unpack(struct td_input *input)
{
	struct td_unpacking unpacking = { starts_like_trace };
	int plain;
	TD_TRY(td_unpack(&unpacking, input->fd, &plain));
	if (plain < 0)
		return NULL;
	close(input->fd);
	input->fd = plain;
	return *unpacking.damage && !(input->damage = strdup(unpacking.damage)) ? td_error_nomem() : NULL;
}

static struct td_error *open_plain(int named, struct td_input *input)
{
	struct stat status;
	if (named < 0 || fstat(named, &status) < 0)
		return td_error_errno("cannot open");
	if (S_ISDIR(status.st_mode))
		return td_refuse_folder(named);
	if (isatty(named))
		return td_error_new(TD_E_INVALID, "this is a terminal; name a file, or pipe one in");
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
		return td_error_new(TD_E_UNSUPPORTED, "a device or an empty input, not a trace");

	// The files of tracefs and procfs are regular, but claim to be empty.
	if (S_ISREG(status.st_mode) && status.st_size && lseek(named, 0, SEEK_CUR) == 0) {
		input->source_fd = fcntl(named, F_DUPFD_CLOEXEC, 0);
		input->fd = fcntl(named, F_DUPFD_CLOEXEC, 0);
		if (input->source_fd < 0 || input->fd < 0)
			return td_error_errno("cannot open");
	} else {
		TD_TRY(td_scratch_open(td_temporary_folder(), &input->fd));
		TD_TRY(spool(named, input->fd));
	}
	return unpack(input);
}

struct td_error *td_input_open(const char *path, struct td_input *input)
{
	*input = (struct td_input){ -1, -1 };
	td_scoped(fd) int named = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
							 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct td_error *error = open_plain(named, input);
	if (error)
		td_input_close(input);
	return error;
}

void td_input_close(struct td_input *input)
{
	if (input->fd != input->source_fd) { // they are equal only in one that is not open
		td_drop_fd(&input->fd);
		td_drop_fd(&input->source_fd);
	}
	free(input->damage);
	*input = (struct td_input){ -1, -1 };
}

size_t td_input_head(int fd, void *bytes, size_t size)
{
	td_scoped(fd) int plain = -1;
	size_t got = 0;
	td_scoped(error) struct td_error *error =
		td_unpack(&(struct td_unpacking){ starts_like_trace, .only_start = true }, fd, &plain)
			?: td_read_at(plain < 0 ? fd : plain, bytes, size, 0, &got);
	return error ? 0 : got;
}

bool td_trace_recognised(int fd)
{
	td_scoped(fd) int plain = -1;
	td_scoped(error) struct td_error *error =
		td_unpack(&(struct td_unpacking){ starts_like_trace, .only_start = true }, fd, &plain);
	return error || starts_like_trace(plain < 0 ? fd : plain);
}
