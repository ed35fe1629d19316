#include "read/input.h"

#include "base/file.h"
#include "format/limits.h"
#include "read/foreign.h"
#include "read/formats.h"
#include "read/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	COPY_SIZE = 256 << 10,
	MAX_LAYERS = 3,
};

static struct td_error *write_scratch(int scratch, const void *bytes, size_t size, uint64_t offset)
{
	return td_error_wrap(td_write_at(scratch, bytes, size, offset),
			     "making a plain copy in %s (TMPDIR chooses the folder)", td_temporary_folder());
}

static struct td_error *spool(int pipe, int scratch)
{
	td_scoped(free) char *bytes = malloc(COPY_SIZE);
	if (!bytes)
		return td_error_nomem();
	uint64_t offset = 0;
	for (ssize_t got; (got = read(pipe, bytes, COPY_SIZE));) {
		if (got < 0 && errno == EINTR) // a pipe may never end, so a signal must
			return td_error_new(TD_E_CANCELLED, "interrupted");
		if (got < 0)
			return td_error_errno("cannot read");
		TD_TRY(write_scratch(scratch, bytes, got, offset));
		offset += got;
	}
	return NULL;
}

static struct td_error *unpack_into(struct td_unpacker *unpacker, int scratch, uint64_t limit, uint64_t *size)
{
	td_scoped(free) char *bytes = malloc(COPY_SIZE);
	if (!bytes)
		return td_error_nomem();
	for (size_t got = COPY_SIZE; got == COPY_SIZE; *size += got) {
		TD_TRY(td_unpacker_read(unpacker, bytes, COPY_SIZE, &got));
		if (*size + got > limit)
			return td_error_new(TD_E_LIMIT,
					    "it unpacks to more than the limit of %d times its size; "
					    "if that is right, unpack it first",
					    TD_MAX_RATIO);
		TD_TRY(write_scratch(scratch, bytes, got, *size));
	}
	return NULL;
}

/* Replace the packed file at input->fd by a plain copy. */
static struct td_error *unpack(struct td_input *input, struct td_unpacker *unpacker, uint64_t limit)
{
	td_scoped(fd) int packed = input->fd;
	input->fd = -1;
	uint64_t size = 0;
	TD_TRY(td_scratch_open(td_temporary_folder(), &input->fd));
	TD_TRY(unpack_into(unpacker, input->fd, limit, &size));
	const char *damage = td_unpacker_damage(unpacker);
	if (damage && !size)
		return td_error_new(TD_E_CORRUPT, "%s, and nothing can be recovered", damage);
	if (damage && !input->damage && !(input->damage = strdup(damage)))
		return td_error_nomem();
	return NULL;
}

static struct td_error *unpack_layers(struct td_input *input)
{
	struct stat status;
	if (fstat(input->fd, &status) < 0)
		return td_error_errno("cannot read");
	uint64_t limit = TD_RATIO_ALLOWANCE + (uint64_t)status.st_size * TD_MAX_RATIO;
	for (unsigned layers = 0;; layers++) {
		td_scoped(unpacker) struct td_unpacker *unpacker = NULL;
		TD_TRY(td_unpacker_new(input->fd, &unpacker));
		if (!unpacker)
			return NULL;
		if (layers == MAX_LAYERS)
			return td_error_new(TD_E_LIMIT, "it is packed more than the limit of %d times",
					    MAX_LAYERS);
		TD_TRY(unpack(input, unpacker, limit));
	}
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
	return unpack_layers(input);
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
	td_scoped(unpacker) struct td_unpacker *unpacker = NULL;
	td_scoped(error) struct td_error *error = td_unpacker_new(fd, &unpacker);
	size_t got = 0;
	if (!error)
		error = unpacker ? td_unpacker_read(unpacker, bytes, size, &got)
				 : td_read_at(fd, bytes, size, 0, &got);
	return error ? 0 : got;
}

bool td_trace_recognised(int fd)
{
	td_scoped(free) uint8_t *head = malloc(TD_HEAD_SIZE);
	return head && td_trace_format_of((struct td_bytes){ head, td_input_head(fd, head, TD_HEAD_SIZE) });
}
