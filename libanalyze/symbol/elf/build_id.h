/* Build ids, and the copies of programs and of kallsyms that perf record keeps by them in ~/.debug. */
#pragma once

#include "symbol/elf/elf_file.h"

enum {
	TD_BUILD_ID_SIZE = 20, // perf keeps no more of one
};

struct td_build_id_text {
	char text[2 * TD_BUILD_ID_SIZE + 1]; // in hex; empty if there is none
};

struct td_build_id_text td_build_id_text(const void *bytes, size_t size);
/** Whether @file has the build id @hex. Old versions of perf pad a short one with zeros. */
bool td_build_id_matches(const struct td_elf *file, const char *hex);

/** Append the path of the cache's entry for @hex, which newer perf makes a folder; or nothing. */
void td_build_id_cache_path(const char *hex, struct td_buf *path);
/** Append the kallsyms of the kernel with this build id, if the cache has it or this machine runs it. */
struct td_error *td_build_id_kallsyms(const char *hex, struct td_buf *text);
