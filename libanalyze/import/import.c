#include "import/import.h"

#include "base/workers.h"
#include "import/verify.h"
#include "store/db.h"
#include "store/header.h"
#include "store/output.h"
#include "store/schema.h"
#include "store/source.h"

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
	size_t size = without_suffix(path, without_suffix(path, strlen(path), ".zst"), ".gz");
	// "trace.1" and "host.example" have no extension to lose, or they would share a database with others.
	static const char *const extensions[] = { ".dat", ".txt", ".log",  ".html",
						  ".csv", ".tsv", ".json", ".ndjson" };
	size_t stem = size;
	for (size_t i = 0; i < td_countof(extensions) && stem == size; i++)
		stem = without_suffix(path, size, extensions[i]);
	char *output;
	return asprintf(&output, "%.*s.db", (int)stem, path) < 0 ? NULL : output;
}

static struct td_error *fill(const char *path, const struct td_import_request *request,
			     const struct td_observer *told_of_gaps)
{
	const struct td_input *input = request->input;
	if (td_input_has_counters(input)) {
		TD_TRY(td_import_counters(path, request));
		bool plain = !request->options->at && !request->options->big_endian;
		return plain ? td_header_seal(request->partial_path) : NULL;
	}
	if (request->options->at)
		return td_error_new(TD_E_INVALID, "--at is for counter files; a trace has its own times");
	if (input->damage && request->options->strict)
		return td_error_new(TD_E_CORRUPT, "%s", input->damage);
	struct td_source source;
	TD_TRY(td_source_identify(input->source_fd, &source));
	td_scoped(loader) struct td_loader *loader = NULL;
	sqlite3 *sqlite = NULL;
	td_scoped(error) struct td_error *error = td_import_trace(request, &loader, &sqlite);
	TD_TRY(td_source_check_unchanged(input->source_fd, &source)); // which would explain any other error
	TD_TRY(td_take(error));
	TD_TRY(td_schema_create_views(sqlite));
	TD_TRY(td_source_record(sqlite, path, &source));
	TD_TRY(td_db_warn_of_gaps(sqlite, path, told_of_gaps));
	TD_TRY(td_loader_close(loader));
	if (request->options->verify)
		TD_TRY(td_verify(input->fd, request->partial_path, &request->options->observer,
				 request->summary));
	// A database with symbols or a rate that the trace lacks cannot be made again from the trace alone.
	const struct td_import_options *options = request->options;
	bool supplemented = options->clock_hz || options->kallsyms || options->vmlinux ||
			    (options->maps && *options->maps);
	return supplemented ? NULL : td_header_seal(request->partial_path);
}

enum manner {
	ASKED_FOR,
	QUIET, // no warning of gaps
	TEMPORARY, // quiet, and not synced
};

static struct td_error *import(const char *path, const struct td_import_options *given, enum manner manner,
			       struct td_import_summary *summary)
{
	struct td_import_options options;
	TD_TRY(td_options_copy(&options, sizeof(options), given));
	const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
	struct relay relay = { options.observer, name, PTHREAD_MUTEX_INITIALIZER };
	options.observer = (struct td_observer){ relay_warning, relay_progress, &relay };
	options.jobs = options.jobs ? options.jobs : td_core_count();
	td_scoped(free) char *beside = td_import_default_output(path);
	if (!beside)
		return td_error_nomem();
	if (td_header_read(path).kind == TD_FILE_OUR_DATABASE)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: already a tdtools database, which the other tools read", name);

	struct td_input opened;
	TD_TRY(td_error_wrap(td_input_open(path, &opened), "%s", name));
	td_scoped(input) struct td_input input = opened;
	if (options.into)
		return td_import_counters_into(
			name, &(struct td_import_request){ &options, &input, NULL, summary });
	const char *output_path = options.output ? options.output : beside;
	if (options.verify && td_verify_may_reuse(input.source_fd, output_path, &options, summary))
		return td_error_wrap(td_verify(input.fd, output_path, &options.observer, summary), "%s",
				     output_path);
	td_scoped(output) struct td_output *output = NULL;
	TD_TRY(td_output_begin(output_path, input.source_fd, options.force, &output));
	const struct td_import_request request = { &options, &input, td_output_partial_path(output),
						   summary };
	struct td_error *error = fill(name, &request, manner == ASKED_FOR ? &relay.caller : NULL);
	if (error && td_error_code(error) == TD_E_IO) // either file may be at fault
		return td_error_wrap(error, "%s to %s", name, output_path);
	TD_TRY(td_error_wrap(error, "%s", name));
	TD_TRY(td_progress(&options.observer, 1, 1));
	if (manner == TEMPORARY)
		td_output_forgo_sync(output);
	return td_output_commit(output);
}

struct td_error *td_import(const char *path, const struct td_import_options *options,
			   struct td_import_summary *summary)
{
	struct td_import_summary whole = { 0 };
	TD_TRY(import(path, options, ASKED_FOR, &whole));
	if (summary)
		td_hand_over(summary, &whole, sizeof(whole));
	return NULL;
}

struct td_error *td_import_quietly(const char *path, const struct td_import_options *options, bool temporary)
{
	return import(path, options, temporary ? TEMPORARY : QUIET, &(struct td_import_summary){ 0 });
}
