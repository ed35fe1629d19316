/* The steps of td_import() that others share. */
#pragma once

#include "model/database/db.h"
#include "model/database/loader.h"
#include "read/input.h"

#include <td/import.h>

/** An import under way, whatever kind of file it reads. */
struct td_import_request {
	const struct td_import_options *options; // of our size, with jobs at least 1
	const struct td_input *input;
	const char *partial_path; // the empty file to fill
	struct td_import_summary *summary;
	bool implicit; // for a query, and not because the user asked for a database
};

/**
 * Load a trace. *@loader is finished, and still open; free it even after an error.
 * Errors name neither file.
 */
struct td_error *td_import_trace(const struct td_import_request *request, struct td_loader **loader,
				 sqlite3 **sqlite);

/** Whether @options keep only some events. */
static inline bool td_import_selects(const struct td_import_options *options)
{
	return (options->events && *options->events) || (options->filters && *options->filters) ||
	       options->from || options->to || options->cpus;
}

bool td_input_has_counters(const struct td_input *input);
/** Fill the request's file from a counter file. Errors name neither. */
struct td_error *td_import_counters(const char *name, const struct td_import_request *request);
/** Add a counter file to the database that the options name. */
struct td_error *td_import_counters_into(const char *name, const struct td_import_request *request);

/** td_import() for a tool that was given a trace. It leaves the warning of gaps to td_db_open(). */
struct td_error *td_import_implicitly(const char *path, const struct td_import_options *options);
/** The same into a private file in $TMPDIR, which is opened under the name @path and goes when it is closed.
 */
struct td_error *td_import_temporary(const char *path, const struct td_import_options *options, bool writable,
				     struct td_db **db);

/** Whether @path names standard input or a shell's pipe, which have no folder for a database. */
bool td_path_is_stream(const char *path);
