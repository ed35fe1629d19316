/* A new database, through the guard. The one that it replaces is kept, unless it can be made again. */
#pragma once

#include "store/guard.h"

struct td_output;

enum td_output_manner {
	TD_KEEP_EARLIER,
	TD_REGENERATED, // it takes the place of an earlier one, which is kept only if someone wrote to it
};

/** Start an empty file beside the @target, whose kind is td_database_output. Its inputs are copied. */
struct td_error *td_output_open(const struct td_target *target, enum td_output_manner manner,
				struct td_output **output);
/** The file to write meanwhile. */
const char *td_output_partial_path(const struct td_output *output);
/**
 * With every connection to it closed: sync it and give it its name. An earlier database becomes NAME.old. One
 * that had that name becomes NAME.old.1, .2..., if it holds what no file could give again.
 */
struct td_error *td_output_commit(struct td_output *output);
/** Removes the file unless it was committed. NULL is fine. */
void td_output_free(struct td_output *output);
TD_DEFINE_DROP(output, struct td_output, td_output_free)
