/* What the fuzz targets share. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

/** Each target defines it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** A file in memory with these bytes, for the caller to close. */
int file_of(const void *data, size_t size);
/** Whether there was no @error. Frees it. */
bool succeeds(struct td_error *error);
/** Abort, in any build, if a promise of the library is broken. */
#define require(condition) ((condition) ? (void)0 : broken(#condition))
_Noreturn void broken(const char *condition);

/** "/proc/self/fd/3" */
struct fd_path {
	char text[32];
};

struct fd_path path_of(int fd);
