/*
 * The one guard for every file that we write. The file appears under its name whole or not at all, replaces
 * nothing that a user would miss, and is no more readable than what it was made from.
 */
#pragma once

#include "base/file.h"
#include "store/inputs.h"
#include "store/partial.h"

#include <td/output.h>

/** A kind of output. */
struct td_output_kind {
	const char *noun; // "a report"
	/** Whether a file with this @head, which ends in NUL, is of the kind. NULL for databases. */
	bool (*recognise)(const char *head, size_t size);
};

extern const struct td_output_kind td_database_output;

struct td_target {
	const char *path;
	const struct td_output_kind *kind;
	const struct td_inputs *inputs; // may be NULL
	bool force; // replace any file but an input
	bool unsynced; // for a file that has a checksum, and can be made again if a power cut damages it
};

/** Whether it may be written now. A tool with several outputs asks for each before it writes any. */
struct td_error *td_target_check(const struct td_target *target);

typedef struct td_error *td_target_filler(void *context, FILE *file);
/** Write it with @fill. If that fails, the old file stays. A device or a pipe is written to as it is. */
struct td_error *td_target_write_with(const struct td_target *target, td_target_filler *fill, void *context);
struct td_error *td_target_write(const struct td_target *target, const void *bytes, size_t size);
/**
 * The same for a function of the public API, whose caller's options may add inputs and force. @given may be
 * NULL. If @text is NULL, the target is only checked.
 */
struct td_error *td_target_save(const struct td_target *target, const struct td_output_options *given,
				const struct td_buf *text);

/* The steps of those, for a database, which SQLite writes (model/database/output.h). */

/** The file that the target's path leads to. Free it; NULL when out of memory. */
char *td_target_real_path(const struct td_target *target);
/** Check the target, and start its file. */
struct td_error *td_target_begin(const struct td_target *target, bool nameless, struct td_partial **partial);
/** Give the finished file its rights: those of the file that it replaces, as far as the inputs allow. */
struct td_error *td_target_grant(const struct td_target *target, const struct td_partial *partial);
