#include "import/import.h"

#include "base/workers.h"
#include "import/verify.h"
#include "model/amend.h"
#include "model/database/db.h"
#include "model/database/output.h"
#include "model/database/schema.h"
#include "model/database/source.h"
#include "model/field_names.h"
#include "read/topology.h"
#include "store/header.h"

#include <pthread.h>

/* The import's threads take turns at the caller's observer, and its warnings name the input. */
struct relay {
	struct td_observer caller;
	const char *name;
	pthread_mutex_t lock;
};

static void relay_warning(void *context, const char *message)
{
	struct relay *relay = context;
	pthread_mutex_lock(&relay->lock);
	td_warn(&relay->caller, "%s: %s", relay->name, message);
	pthread_mutex_unlock(&relay->lock);
}

static bool relay_progress(void *context, uint64_t done, uint64_t total)
{
	struct relay *relay = context;
	pthread_mutex_lock(&relay->lock);
	bool go_on = !relay->caller.progress || relay->caller.progress(relay->caller.context, done, total);
	pthread_mutex_unlock(&relay->lock);
	return go_on;
}

static size_t without_suffix(const char *path, size_t size, const char *suffix)
{
	size_t length = strlen(suffix);
	return size > length && memcmp(path + size - length, suffix, length) == 0 ? size - length : size;
}

bool td_path_is_stream(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0 || strncmp(path, "/dev/fd/", 8) == 0;
}

char *td_import_default_output(const char *path)
{
	if (td_path_is_stream(path))
		return strdup("trace.db");
	static const char *const packings[] = {
		".zst", ".gz", ".xz", ".bz2", ".lz4", ".zip", ".tgz", ".tar"
	};
	size_t size = strlen(path);
	for (size_t i = 0; i < td_countof(packings); i++)
		size = without_suffix(path, size, packings[i]);
	// "trace.1" and "host.example" have no extension to lose, or they would share a database with others.
	static const char *const extensions[] = { ".dat", ".txt", ".log",  ".html",
						  ".csv", ".tsv", ".json", ".ndjson" };
	size_t stem = size;
	for (size_t i = 0; i < td_countof(extensions) && stem == size; i++)
		stem = without_suffix(path, size, extensions[i]);
	char *output;
	return asprintf(&output, "%.*s.db", (int)stem, path) < 0 ? NULL : output;
}

static struct td_error *load_trace(const char *name, const struct td_import_request *request,
				   const struct td_observer *told_of_gaps)
{
	const struct td_input *input = request->input;
	if (request->options->at)
		return td_error_new(TD_E_INVALID, "--at is for counter files; a trace has its own times");
	if (input->damage && request->options->strict)
		return td_error_new(TD_E_CORRUPT, "%s", input->damage);
	struct td_source_task identity;
	td_source_task_start(input->source_fd, &identity);
	td_scoped(loader) struct td_loader *loader = NULL;
	sqlite3 *sqlite = NULL;
	td_scoped(error) struct td_error *error = td_import_trace(request, &loader, &sqlite);
	TD_TRY(td_background_finish(&identity.hashing));
	TD_TRY(td_source_check_unchanged(input->source_fd,
					 &identity.source)); // which would explain any other error
	TD_TRY(td_take(error));
	TD_TRY(td_schema_create_views(sqlite));
	TD_TRY(td_field_names_store(sqlite));
	if (request->options->topology)
		TD_TRY(td_topology_load(request->options->topology, sqlite, false));
	TD_TRY(td_source_record(sqlite, name, &identity.source));
	TD_TRY(td_db_warn_of_gaps(sqlite, name, request->implicit ? NULL : told_of_gaps));
	TD_TRY(td_loader_close(loader));
	if (!request->options->verify)
		return NULL;
	return td_verify(input->fd, request->partial_path, &request->options->observer, request->summary);
}

static struct td_error *mark_implicit(const char *path)
{
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	TD_TRY(td_sql_open(path, SQLITE_OPEN_READWRITE, "unix-none", &sqlite));
	TD_TRY(td_sql_exec(sqlite, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"));
	return td_meta_set(sqlite, "implicit", td_integer(1));
}

/* Such a database cannot be made again from the trace alone. */
static bool is_supplemented(const struct td_import_options *options)
{
	return options->clock_hz || options->kallsyms || options->vmlinux ||
	       (options->maps && *options->maps) || options->at || options->big_endian || options->machine ||
	       options->topology || options->sysroot;
}

/* Whether any whole import of the trace is what @options ask for. */
static bool asks_for_plain_import(const struct td_import_options *options)
{
	return !td_import_selects(options) && !is_supplemented(options) && !options->force &&
	       options->writer == TD_WRITER_BULK;
}

/** One import, from its options to its open input. */
struct session {
	struct td_import_options options;
	struct relay relay;
	struct td_input input;
	struct td_import_summary summary;
	bool implicit;
};

static void td_drop_session(struct session *session)
{
	td_input_close(&session->input);
}

static struct td_error *start(struct session *session, const char *path,
			      const struct td_import_options *given)
{
	struct td_import_options *options = &session->options;
	TD_TRY(td_options_copy(options, sizeof(*options), given));
	const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
	session->relay = (struct relay){ options->observer, name, PTHREAD_MUTEX_INITIALIZER };
	options->observer = (struct td_observer){ relay_warning, relay_progress, &session->relay };
	options->jobs = options->jobs ?: td_core_count();
	if (td_header_read(path).kind == TD_FILE_OUR_DATABASE)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: already a tdtools database, which the other tools read", name);
	return td_error_wrap(td_input_open(path, &session->input), "%s", name);
}

static struct td_error *fill(struct session *session, const char *partial_path, const char *destination)
{
	const char *name = session->relay.name;
	const struct td_import_request request = { &session->options, &session->input, partial_path,
						   &session->summary, session->implicit };
	struct td_error *error = td_input_has_counters(&session->input)
					 ? td_import_counters(name, &request)
					 : load_trace(name, &request, &session->relay.caller);
	if (!error && session->implicit)
		error = mark_implicit(partial_path);
	if (error && td_error_code(error) == TD_E_IO) // either file may be at fault
		return td_error_wrap(error, "%s to %s", name, destination);
	TD_TRY(td_error_wrap(error, "%s", name));
	TD_TRY(is_supplemented(&session->options) ? td_header_mark_intact(partial_path)
						  : td_header_seal(partial_path));
	return td_progress(&session->options.observer, 1, 1);
}

static struct td_error *list_inputs(const char *path, const struct td_import_options *options,
				    struct td_inputs *inputs)
{
	const char *const files[] = { path, options->kallsyms, options->vmlinux, options->topology };
	for (size_t i = 0; i < td_countof(files); i++)
		TD_TRY(files[i] ? td_inputs_add(inputs, files[i]) : NULL);
	for (const char *const *maps = options->maps; maps && *maps; maps++)
		TD_TRY(strchr(*maps, '=') ? td_inputs_add(inputs, strchr(*maps, '=') + 1) : NULL);
	return NULL;
}

static struct td_error *import(struct session *session, const char *path,
			       const struct td_import_options *given)
{
	TD_TRY(start(session, path, given));
	const struct td_import_options *options = &session->options;
	if (options->into)
		return td_import_counters_into(
			session->relay.name,
			&(struct td_import_request){ options, &session->input, NULL, &session->summary });
	td_scoped(free) char *beside = TD_NEED(td_import_default_output(path));
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	const struct td_target target = { options->output ?: beside, &td_database_output, &inputs,
					  options->force };
	if (options->verify && asks_for_plain_import(options) &&
	    td_verify_may_reuse(session->input.source_fd, target.path, &session->summary))
		return td_error_wrap(
			td_verify(session->input.fd, target.path, &options->observer, &session->summary),
			"%s", target.path);
	td_scoped(output) struct td_output *output = NULL;
	TD_TRY(list_inputs(path, options, &inputs));
	TD_TRY(td_output_open(&target, TD_KEEP_EARLIER, &output));
	return fill(session, td_output_partial_path(output), target.path) ?: td_output_commit(output);
}

struct td_error *td_import(const char *path, const struct td_import_options *options,
			   struct td_import_summary *summary)
{
	td_scoped(session) struct session session = { 0 };
	TD_TRY(import(&session, path, options));
	if (summary)
		td_hand_over(summary, &session.summary, sizeof(session.summary));
	return NULL;
}

struct td_error *td_import_implicitly(const char *path, const struct td_import_options *options)
{
	td_scoped(session) struct session session = { .implicit = true };
	return import(&session, path, options);
}

struct td_error *td_import_temporary(const char *path, const struct td_import_options *options, bool writable,
				     struct td_db **db)
{
	td_scoped(session) struct session session = { .implicit = true };
	td_scoped(partial) struct td_partial *file = NULL;
	TD_TRY(start(&session, path, options));
	TD_TRY(td_error_wrap(td_partial_begin_temporary(&file), "%s: no temporary database", path));
	TD_TRY(fill(&session, file->path, td_temporary_folder()));
	TD_TRY(td_db_open_file(
		file->path, path,
		&TD_OPTIONS(td_open_options, .writable = writable, .observer = session.relay.caller), db));
	(*db)->private_file = td_take(file);
	return NULL;
}
