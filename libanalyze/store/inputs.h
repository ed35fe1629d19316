/* The files that an output is made from: it never replaces one, and is no more readable than any. */
#pragma once

#include "base/vec.h"

#include <sys/stat.h>

/** All zeros is none. */
struct td_inputs {
	TD_VEC(struct stat) files;
};

/** A file that does not exist is left out. "-" is standard input. */
struct td_error *td_inputs_add(struct td_inputs *inputs, const char *path);
/** @paths ends with NULL, and may be NULL. */
struct td_error *td_inputs_add_list(struct td_inputs *inputs, const char *const *paths);
struct td_error *td_inputs_add_all(struct td_inputs *inputs, const struct td_inputs *more);
void td_inputs_free(struct td_inputs *inputs);
#define td_drop_inputs td_inputs_free

/** @inputs may be NULL, here and below. */
bool td_inputs_include(const struct td_inputs *inputs, const struct stat *file);
/** Take from @mode the rights of those who may not read an input, for a file of this @group. */
mode_t td_inputs_limit_mode(const struct td_inputs *inputs, mode_t mode, gid_t group);
/** The group that may read an input which others may not; or -1. */
gid_t td_inputs_group(const struct td_inputs *inputs);
