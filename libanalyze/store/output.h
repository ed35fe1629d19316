/* A new database that appears under its name whole, or not at all. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

struct td_output;

/**
 * Start an empty file beside @path. Refused if @path is the file open as @input_fd (-1 for none), or holds
 * anything but a database of ours, unless @force.
 */
struct td_error *td_output_begin(const char *path, int input_fd, bool force, struct td_output **output);
/** The file to write meanwhile. */
const char *td_output_partial_path(const struct td_output *output);
/** Remove such a file, unless its writer is alive. */
void td_output_remove_abandoned(const char *partial_path);
/** For a file that need not survive a power cut. */
void td_output_forgo_sync(struct td_output *output);
/** With every connection to it closed: sync it and give it its name. An earlier database becomes NAME.old. */
struct td_error *td_output_commit(struct td_output *output);
/** Removes the file unless it was committed. NULL is fine. */
void td_output_free(struct td_output *output);
TD_DEFINE_DROP(output, struct td_output, td_output_free)
