/* The file behind a mapping of the traced machine, if this machine has that very file. */
#pragma once

#include "symbol/elf/search.h"

/** What a file must agree with. Unknown text is NULL. */
struct td_wanted_file {
	const char *path; // stored text
	const char *build_id, *architecture;
	// Without a build id or a sysroot, a file that was written after this time is another. Or TD_UNKNOWN.
	int64_t existed_at;
	bool is_from_here; // it was traced on this machine
};

/** Whether @path names a file at all, unlike [heap] and //anon. */
bool td_mapping_has_file(const char *path, const char *build_id);
/** @local gets the path to name in a message, which errors do not. Close @file even after an error. */
struct td_error *td_mapped_file_open(const struct td_file_search *search, const struct td_wanted_file *wanted,
				     struct td_buf *local, struct td_elf *file);

/** When the regular file at @path was last written, in ns since 1970; or TD_UNKNOWN. */
int64_t td_modified_at(const char *path);
