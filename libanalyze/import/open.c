/* td_db_open(): a database as it is, or a trace through the database beside it. */
#include "import/import.h"
#include "model/additions.h"
#include "model/database/derived.h"
#include "model/database/lineage.h"
#include "model/database/source.h"
#include "model/facts.h"
#include "read/topology.h"
#include "sql/functions.h"
#include "store/header.h"

#include <assert.h>
#include <fcntl.h>
#include <libgen.h>

struct opening {
	const char *trace, *beside;
	const struct td_open_options *options;
	struct td_import_options importing;
};

/*
 * Open the database beside the trace if it holds all of this very file. That is asked of the open connection,
 * since another tool may put another trace's database there at any time.
 */
static struct td_db *open_neighbour(const struct opening *opening)
{
	td_scoped(fd) int fd = open(opening->trace, O_RDONLY | O_CLOEXEC);
	td_scoped(db) struct td_db *db = NULL;
	bool same = false;
	td_scoped(error) struct td_error *unreadable =
		td_db_open_file(opening->beside, opening->trace, opening->options, &db)
			?: td_source_is(db->sqlite, fd, &same);
	return !unreadable && same && !db->selection ? td_take(db) : NULL;
}

static bool may_replace_neighbour(const struct opening *opening)
{
	td_scoped(free) char *folder = strdup(opening->beside);
	td_scoped(buf) struct td_buf old = { 0 };
	td_buf_printf(&old, "%s.old", opening->beside);
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	td_scoped(error) struct td_error *error =
		td_buf_check(&old) ?: td_inputs_add(&inputs, opening->trace);
	if (error || !folder || access(dirname(folder), W_OK))
		return false;
	if (td_header_read(opening->beside).kind == TD_FILE_ABSENT)
		return true;
	enum td_file_kind older = td_header_read(old.data).kind;
	struct td_lineage lineage = td_lineage_of(opening->beside, &inputs);
	bool replaceable = lineage.of_input || (lineage.source_remains && !lineage.source_is_sibling);
	return lineage.sealed && !lineage.selected && replaceable &&
	       (older == TD_FILE_ABSENT || older == TD_FILE_OUR_DATABASE);
}

/* A temporary database, with what was added to the @neighbour. */
static struct td_error *derive_again(struct opening *opening, struct td_db *neighbour, struct td_db **db)
{
	td_scoped(buf) struct td_buf clock_hz = { 0 }, machine = { 0 };
	TD_TRY(td_meta_text(neighbour->sqlite, "machine", &machine));
	opening->importing.machine = machine.size ? machine.data : NULL;
	TD_TRY(td_meta_text(neighbour->sqlite, "clock_hz", &clock_hz));
	opening->importing.clock_hz = clock_hz.size ? clock_hz.data : NULL;
	td_scoped(db) struct td_db *fresh = NULL;
	TD_TRY(td_import_temporary(opening->trace, &opening->importing, true, &fresh));
	TD_TRY(td_error_wrap(td_carry_additions(neighbour, fresh), "%s", opening->beside));
	TD_TRY(td_db_open_file(fresh->path, opening->trace, opening->options, db));
	(*db)->private_file = td_take(fresh->private_file);
	return NULL;
}

/* Which rows were changed cannot be told, so none of ours is believed. */
static struct td_error *distrust(struct opening *opening, struct td_db *neighbour, struct td_db **db)
{
	TD_TRY(derive_again(opening, neighbour, db));
	const char *why = neighbour->derivation != TD_DERIVATION
				  ? "is from another release, and holds more than its trace"
			  : td_header_of(neighbour->sqlite).intact ? "was not unwound with this --sysroot"
								   : "was written to after its import";
	td_warn(&opening->options->observer,
		"%s %s, so %s was read again, and joined with what was added; name the database to use it as it is",
		opening->beside, why, opening->trace);
	return NULL;
}

/* Stacks that perf saved as memory are unwound by the import, with the files that it was given. */
static bool was_unwound_otherwise(const struct td_db *db, const char *sysroot)
{
	td_scoped(free) char *real = sysroot ? realpath(sysroot, NULL) : NULL;
	bool differs = false;
	td_error_free(real ? td_meta_differs(db->sqlite, "unwind_sysroot", real, &differs) : NULL);
	return differs;
}

/* *@db stays NULL if the database beside the trace is another's, or cannot be written. */
static struct td_error *open_beside(struct opening *opening, struct td_db **db)
{
	td_scoped(db) struct td_db *neighbour = open_neighbour(opening);
	if (neighbour) {
		struct td_file_header header = td_header_of(neighbour->sqlite);
		bool current = header.intact && neighbour->derivation == TD_DERIVATION &&
			       !was_unwound_otherwise(neighbour, opening->options->sysroot);
		if (current || (opening->options->writable && !header.sealed)) {
			*db = td_take(neighbour);
			return NULL;
		}
		if (!header.sealed)
			return distrust(opening, neighbour, db);
		td_db_close(td_take(neighbour));
	}
	if (!may_replace_neighbour(opening))
		return NULL;
	struct td_import_options lasting = opening->importing;
	lasting.kallsyms = lasting.vmlinux = lasting.kaslr = NULL;
	struct td_error *error = td_import_implicitly(opening->trace, &lasting);
	*db = error ? NULL : open_neighbour(opening);
	return error;
}

/* The import names timers, work items and where threads slept, so it needs the symbols that a trace lacks. */
static struct td_error *name_functions(struct opening *opening, struct td_db **db)
{
	const struct td_open_options *options = opening->options;
	bool is_unnamed = false;
	if ((options->kallsyms || options->vmlinux) && !options->writable && (*db)->has_events)
		TD_TRY(td_was_derived_without_symbols((*db)->sqlite, &is_unnamed));
	td_scoped(db) struct td_db *unnamed = is_unnamed ? td_take(*db) : NULL;
	return unnamed ? derive_again(opening, unnamed, db) : NULL;
}

static bool can_have_neighbour(const char *trace)
{
	const size_t room_for_endings = 32;
	struct stat status;
	td_scoped(free) char *full = realpath(trace, NULL);
	return !td_path_is_stream(trace) && stat(trace, &status) == 0 && S_ISREG(status.st_mode) && full &&
	       strlen(full) + room_for_endings < (size_t)sqlite3_vfs_find(NULL)->mxPathname;
}

static struct td_error *open_trace(const char *trace, const struct td_open_options *options,
				   struct td_db **db)
{
	td_scoped(free) char *beside = TD_NEED(td_import_default_output(trace));
	struct opening opening = { trace, beside, options,
				   TD_OPTIONS(td_import_options, .jobs = options->jobs,
					      .observer = options->observer, .sysroot = options->sysroot,
					      .kallsyms = options->kallsyms, .vmlinux = options->vmlinux,
					      .kaslr = options->kaslr) };
	if (!options->temporary && can_have_neighbour(trace))
		TD_TRY(open_beside(&opening, db));
	if (*db)
		return name_functions(&opening, db);
	if (options->writable && !options->temporary && access(trace, R_OK) == 0)
		return td_error_new(
			TD_E_EXISTS,
			"%s: its database cannot be %s, and changes to a temporary one would be lost; "
			"make one with tdimport -o, and name that",
			trace, beside);
	return td_import_temporary(trace, &opening.importing, options->writable, db);
}

static struct td_error *warn_of_shortcomings(const struct td_db *db)
{
	if (db->selection)
		td_warn(&db->observer, "%s: it holds only a selection of its trace (%s)", db->name,
			db->selection);
	if (db->derivation < TD_DERIVATION && db->has_events)
		td_warn(&db->observer,
			"%s: an earlier release derived it; import the trace again for this one's corrections",
			db->name);
	return td_error_wrap(td_db_warn_of_gaps(db->sqlite, db->name, &db->observer), "%s", db->name);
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
	TD_TRY(warn_of_shortcomings(opened));
	*db = td_take(opened);
	return NULL;
}

struct td_error *td_db_set_topology(struct td_db *db, const char *path)
{
	return td_topology_load(path, db->sqlite, true);
}
