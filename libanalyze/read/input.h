/* Any input as a plain, seekable file: what comes from a pipe, or packed, is copied to a scratch file. */
#pragma once

#include "base/error.h"

struct td_input {
	int fd; // plain and seekable
	int source_fd; // the file as named; -1 for a pipe
	char *damage; // why the plain file may be incomplete, or NULL
};

/** "-" is standard input. Errors do not name the file, and leave @input closed. */
struct td_error *td_input_open(const char *path, struct td_input *input);
/** Fine on one that is closed, or all zeros. */
void td_input_close(struct td_input *input);
#define td_drop_input td_input_close

/** Up to @size bytes from the start of the regular file @fd, unpacked if need be. Gives how many. */
size_t td_input_head(int fd, void *bytes, size_t size);
/** Whether the regular file @fd, packed or not, starts like a trace, or cannot be unpacked to tell. */
bool td_trace_recognised(int fd);
