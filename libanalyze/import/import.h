/* The steps of td_import() that others share. */
#pragma once

#include "read/input.h"
#include "store/loader.h"

#include <td/import.h>

/** An import under way, whatever kind of file it reads. */
struct td_import_request {
	const struct td_import_options *options; // of our size, with jobs at least 1
	const struct td_input *input;
	const char *partial_path; // the empty file to fill
	struct td_import_summary *summary;
};

/**
 * Load a trace. *@loader is finished, and still open; free it even after an error.
 * Errors name neither file.
 */
struct td_error *td_import_trace(const struct td_import_request *request, struct td_loader **loader,
				 sqlite3 **sqlite);

bool td_input_has_counters(const struct td_input *input);
/** Fill the request's file from a counter file. Errors name neither. */
struct td_error *td_import_counters(const char *name, const struct td_import_request *request);
/** Add a counter file to the database that the options name. */
struct td_error *td_import_counters_into(const char *name, const struct td_import_request *request);

/** td_import(), but with no warning of gaps: opening the database will give it. A @temporary one is not
 * synced. */
struct td_error *td_import_quietly(const char *path, const struct td_import_options *options, bool temporary);

/** Whether @path names standard input or a shell's pipe, which have no folder for a database. */
bool td_path_is_stream(const char *path);
