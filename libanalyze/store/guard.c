#include "store/guard.h"

#include "store/header.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

enum {
	HEAD_BYTES = 256 << 10,
};

const struct td_output_kind td_database_output = { "a tdtools database" };

static bool is_of_kind(const char *path, const struct td_output_kind *kind)
{
	enum td_file_kind found = td_header_read(path).kind;
	if (!kind->recognise || found != TD_FILE_OTHER)
		return !kind->recognise && found == TD_FILE_OUR_DATABASE;
	td_scoped(fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	td_scoped(free) char *head = calloc(1, HEAD_BYTES + 1);
	ssize_t size = fd >= 0 && head ? read(fd, head, HEAD_BYTES) : -1;
	return size > 0 && kind->recognise(head, size);
}

static bool is_stream(const struct td_target *target)
{
	struct stat status, standard;
	if (!target->kind->recognise || stat(target->path, &status))
		return false;
	// With "-o /dev/stdout >file", the shell has chosen the file.
	bool is_standard_output = td_starts_with(target->path, "/dev/") &&
				  fstat(STDOUT_FILENO, &standard) == 0 && td_same_file(&status, &standard);
	return S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) ||
	       (is_standard_output && !td_inputs_include(target->inputs, &status));
}

struct td_error *td_target_check(const struct td_target *target)
{
	struct stat status;
	if (stat(target->path, &status))
		return errno == ENOENT ? NULL : td_error_errno("%s", target->path);
	if (is_stream(target))
		return NULL;
	if (td_inputs_include(target->inputs, &status))
		return td_error_new(target->kind->recognise ? TD_E_INVALID
							    : TD_E_EXISTS, // as each tool documents
				    "%s: this is the input; name another file to write", target->path);
	if (!S_ISREG(status.st_mode))
		return td_error_new(TD_E_EXISTS, "%s: not a regular file; name another file to write",
				    target->path);
	if (target->force || !status.st_size || is_of_kind(target->path, target->kind))
		return NULL;
	return td_error_new(TD_E_EXISTS,
			    "%s: exists and is not %s; name another file, or overwrite it with --force",
			    target->path, target->kind->noun);
}

char *td_target_real_path(const struct td_target *target)
{
	struct stat status;
	bool is_link = lstat(target->path, &status) == 0 && S_ISLNK(status.st_mode);
	return (is_link ? realpath(target->path, NULL) : NULL) ?: strdup(target->path);
}

struct td_error *td_target_begin(const struct td_target *target, bool nameless, struct td_partial **partial)
{
	TD_TRY(td_target_check(target));
	td_scoped(free) char *path = TD_NEED(td_target_real_path(target));
	return td_error_wrap(td_partial_begin(path, nameless, partial), "%s", target->path);
}

/* umask() can only be read by changing it, under the feet of other threads. */
static mode_t default_mode(void)
{
	td_scoped(buf) struct td_buf status = { 0 };
	td_scoped(error) struct td_error *unreadable = td_file_read("/proc/self/status", 1 << 20, &status);
	const char *line = unreadable ? NULL : strstr(td_buf_text(&status), "\nUmask:");
	return line ? 0666 & ~strtoul(line + strlen("\nUmask:"), NULL, 8) : 0600;
}

struct td_error *td_target_grant(const struct td_target *target, const struct td_partial *partial)
{
	struct stat old, made;
	bool replaces = stat(target->path, &old) == 0;
	gid_t group = replaces ? old.st_gid : td_inputs_group(target->inputs);
	bool has_group = fchown(partial->fd, (uid_t)-1, group) == 0;
	if (fstat(partial->fd, &made))
		return td_error_errno("%s", target->path);
	mode_t mode = replaces ? old.st_mode & 0666 : default_mode();
	if (replaces && !has_group) // the old group's rights were not meant for ours
		mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
	fchmod(partial->fd, td_inputs_limit_mode(target->inputs, mode, made.st_gid)); // FAT has no modes
	return NULL;
}

/* On NFS, a write that fails may show only when the file is closed. */
static struct td_error *fill_and_close(FILE *file, const char *path, td_target_filler *fill, void *context)
{
	if (!file)
		return td_error_errno("%s: cannot write", path);
	struct td_error *error = fill(context, file);
	if (ferror(file) || (!error && fflush(file))) {
		struct td_error *cause = td_error_errno("%s: cannot write", path);
		td_error_free(error);
		error = cause;
	}
	return fclose(file) && !error ? td_error_errno("%s: cannot write", path) : error;
}

struct td_error *td_target_write_with(const struct td_target *target, td_target_filler *fill, void *context)
{
	if (is_stream(target))
		return fill_and_close(fopen(target->path, "ae"), target->path, fill, context);
	td_scoped(partial) struct td_partial *partial = NULL;
	td_scoped(free) char *path = TD_NEED(td_target_real_path(target));
	TD_TRY(td_target_begin(target, true, &partial));
	assert(partial);
	TD_TRY(fill_and_close(fdopen(fcntl(partial->fd, F_DUPFD_CLOEXEC, 0), "w"), target->path, fill,
			      context));
	if (!target->unsynced && fsync(partial->fd))
		return td_error_errno("%s: cannot write", target->path);
	TD_TRY(td_target_check(target) ?: td_target_grant(target, partial));
	return td_error_wrap(td_partial_rename(partial, path), "%s", target->path);
}

static struct td_error *fill_from_memory(void *context, FILE *file)
{
	const struct iovec *bytes = context;
	return td_stream_write(file, bytes->iov_base, bytes->iov_len);
}

struct td_error *td_target_write(const struct td_target *target, const void *bytes, size_t size)
{
	return td_target_write_with(target, fill_from_memory, &(struct iovec){ (void *)bytes, size });
}

struct td_error *td_target_save(const struct td_target *target, const struct td_output_options *given,
				const struct td_buf *text)
{
	struct td_output_options options;
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	TD_TRY(td_options_copy(&options, sizeof(options), given));
	TD_TRY(target->inputs ? td_inputs_add_all(&inputs, target->inputs) : NULL);
	TD_TRY(td_inputs_add_list(&inputs, options.inputs));
	const struct td_target whole = { target->path, target->kind, &inputs, options.force };
	return text ? td_buf_check(text) ?: td_target_write(&whole, text->data, text->size)
		    : td_target_check(&whole);
}
