/* Whole reads and writes, and scratch files. */
#pragma once

#include "base/buf.h"
#include "base/scope.h"

#include <stdio.h>
#include <sys/stat.h>

#define TD_DESCRIPTOR_FOLDER "/proc/self/fd/"

static inline bool td_is_descriptor_path(const char *path)
{
	return td_starts_with(path, TD_DESCRIPTOR_FOLDER);
}

static inline bool td_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/** Read up to @size bytes; *@got is less only at the end of the file. The caller names the file in errors. */
struct td_error *td_read_at(int fd, void *bytes, size_t size, uint64_t offset, size_t *got);
struct td_error *td_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/** Append the file at @path ("-" is standard input) to @out, refusing more than @limit bytes. */
struct td_error *td_file_read(const char *path, size_t limit, struct td_buf *out);
struct td_error *td_stream_write(FILE *out, const void *bytes, size_t size);

/** $TMPDIR, or /tmp. */
const char *td_temporary_folder(void);
/** A scratch file in @folder that has no name, so that nothing is left after a kill. */
struct td_error *td_scratch_open(const char *folder, int *fd);
