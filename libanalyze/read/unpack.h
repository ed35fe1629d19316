/* The plain bytes of a file that is compressed, or is in an archive. */
#pragma once

#include "base/error.h"

/** Set the first two members; the rest starts as zeros. */
struct td_unpacking {
	/** Of the files in an archive, whether this plain one is what we are looking for. */
	bool (*is_wanted)(int fd);
	bool only_start; // the first few megabytes are enough
	char damage[200]; // why the plain bytes end early, or empty
	uint64_t limit, unpacked; // bytes, over all layers
	unsigned members;
};

/** Whether the regular file @fd is compressed, or is an archive. */
bool td_is_packed(int fd);
/** Set *@plain to a scratch file with the plain bytes of the regular file @fd, or to -1 if it is plain. */
struct td_error *td_unpack(struct td_unpacking *unpacking, int fd, int *plain);
/** Write to a scratch file; an error tells where that is. */
struct td_error *td_write_plain(int scratch, const void *bytes, size_t size, uint64_t offset);
