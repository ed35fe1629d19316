/*
 * An output while it is being written. Only its owner can read it. If the process is killed, the file
 * vanishes, or the next writer of that output removes it.
 */
#pragma once

#include "base/arena.h"
#include "base/scope.h"

struct td_partial {
	int fd; // locked for as long as the file is ours
	const char *folder, *name; // of the file that it is to become
	const char *path; // which open() and td_sql_open() take
	bool named; // if not, the path leads through /proc and the file goes with the process
	struct td_arena texts;
};

/**
 * Start an empty file in the folder of @target. It is @nameless if asked and the file system can do that, and
 * otherwise .NAME.partial0, which the next writer of @target clears if this one is killed.
 */
struct td_error *td_partial_begin(const char *target, bool nameless, struct td_partial **partial);
/** A nameless one in $TMPDIR. */
struct td_error *td_partial_begin_temporary(struct td_partial **partial);
/** Give a nameless one a path that other programs can open. */
struct td_error *td_partial_name(struct td_partial *partial);
/** Move it to @target. Free it afterwards all the same. */
struct td_error *td_partial_rename(struct td_partial *partial, const char *target);
/** Removes the file unless it was renamed. NULL is fine. */
void td_partial_free(struct td_partial *partial);
TD_DEFINE_DROP(partial, struct td_partial, td_partial_free)

/** Remove a named one, unless its writer is alive. */
void td_output_remove_abandoned(const char *partial_path);
