/* td_db_open(): a database as it is, or a trace through the database beside it. */
#include "base/file.h"
#include "import/import.h"
#include "sql/functions.h"
#include "store/db.h"
#include "store/header.h"
#include "store/source.h"

#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

enum neighbour {
	NEIGHBOUR_CURRENT, // made from this very file, whole
	NEIGHBOUR_REPLACEABLE, // absent, or nothing that an import could not make again
	NEIGHBOUR_PRECIOUS,
};

static struct td_error *inspect_database(const char *trace, const char *beside, bool *current, bool *selected)
{
	td_scoped(fd) int fd = open(trace, O_RDONLY | O_CLOEXEC);
	struct td_source source;
	TD_TRY(td_source_identify(fd, &source));
	td_scoped(db) struct td_db *db = NULL;
	TD_TRY(td_db_open_file(beside, beside, NULL, &db));
	int64_t selections;
	TD_TRY(td_sql_integer(db->sqlite, &selections,
			      "SELECT count(value) FROM meta WHERE key = 'selection'"));
	*selected = selections > 0;
	return td_source_matches(db->sqlite, &source, current);
}

static bool may_replace(const char *beside)
{
	td_scoped(free) char *folder = strdup(beside);
	td_scoped(buf) struct td_buf old = { 0 };
	td_buf_printf(&old, "%s.old", beside);
	if (!folder || old.failed || access(dirname(folder), W_OK))
		return false;
	struct td_file_header header = td_header_read(beside), older = td_header_read(old.data);
	return header.kind == TD_FILE_ABSENT ||
	       (header.sealed && (older.kind == TD_FILE_ABSENT || older.sealed));
}

static enum neighbour judge_neighbour(const char *trace, const char *beside)
{
	struct stat status;
	if (td_path_is_stream(trace) || stat(trace, &status) || !S_ISREG(status.st_mode))
		return NEIGHBOUR_PRECIOUS;
	if (td_header_read(beside).kind == TD_FILE_OUR_DATABASE) {
		bool current = false, selected = false;
		td_scoped(error) struct td_error *unreadable =
			inspect_database(trace, beside, &current, &selected);
		if (selected)
			return NEIGHBOUR_PRECIOUS;
		if (current && !unreadable)
			return NEIGHBOUR_CURRENT;
	}
	return may_replace(beside) ? NEIGHBOUR_REPLACEABLE : NEIGHBOUR_PRECIOUS;
}

static struct td_error *import_to(const char *trace, const char *output, bool temporary,
				  const struct td_open_options *options)
{
	return td_import_quietly(trace,
				 &TD_OPTIONS(td_import_options, .output = output, .jobs = options->jobs,
					     .observer = options->observer),
				 temporary);
}

static struct td_error *open_temporary(const char *trace, const struct td_open_options *options,
				       struct td_db **db)
{
	td_scoped(buf) struct td_buf path = { 0 };
	td_buf_printf(&path, "%s/tdtools-%016" PRIx64 ".db", td_temporary_folder(), td_unique_number());
	TD_TRY(td_buf_check(&path));
	TD_TRY(import_to(trace, path.data, true, options));
	struct td_error *error = td_db_open_file(path.data, trace, options, db);
	if (error)
		unlink(path.data);
	else
		(*db)->temporary = true;
	return error;
}

static struct td_error *open_trace(const char *trace, const struct td_open_options *options,
				   struct td_db **db)
{
	td_scoped(free) char *beside = td_import_default_output(trace);
	if (!beside)
		return td_error_nomem();
	enum neighbour neighbour = options->temporary ? NEIGHBOUR_PRECIOUS : judge_neighbour(trace, beside);
	if (neighbour == NEIGHBOUR_PRECIOUS && options->writable && !options->temporary &&
	    access(trace, R_OK) == 0)
		return td_error_new(
			TD_E_EXISTS,
			"%s: its database cannot be %s, and changes to a temporary one would be lost; "
			"make one with tdimport -o, and name that",
			trace, beside);
	if (neighbour == NEIGHBOUR_PRECIOUS)
		return open_temporary(trace, options, db);
	if (neighbour == NEIGHBOUR_REPLACEABLE)
		TD_TRY(import_to(trace, beside, false, options));
	return td_db_open_file(beside, trace, options, db);
}

struct td_error *td_db_open(const char *path, const struct td_open_options *given, struct td_db **db)
{
	struct td_open_options options;
	TD_TRY(td_options_copy(&options, sizeof(options), given));
	enum td_file_kind kind = td_header_read(path).kind;
	td_scoped(db) struct td_db *opened = NULL;
	if (kind == TD_FILE_OUR_DATABASE || kind == TD_FILE_FOREIGN_DATABASE)
		TD_TRY(td_db_open_file(path, path, &options, &opened));
	else
		TD_TRY(open_trace(path, &options, &opened));
	assert(opened);
	TD_TRY(td_sql_register_functions(opened->sqlite, &opened->observer, &opened->resolver));
	TD_TRY(td_error_wrap(td_db_warn_of_gaps(opened->sqlite, path, &opened->observer), "%s", path));
	*db = td_take(opened);
	return NULL;
}
