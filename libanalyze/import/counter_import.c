/* Importing a counter file: to a database of its own, or into a trace's. */
#include "base/file.h"
#include "base/times.h"
#include "counter/destination.h"
#include "counter/parse/parse.h"
#include "import/import.h"
#include "model/database/source.h"

#include <sys/stat.h>

bool td_input_has_counters(const struct td_input *input)
{
	if (td_trace_recognised(input->fd))
		return false;
	td_scoped(free) char *head = malloc(TD_COUNTER_HEAD_BYTES);
	return head && td_counter_file_recognise(head, td_input_head(input->fd, head, TD_COUNTER_HEAD_BYTES));
}

static struct td_error *check_options(const struct td_import_options *options)
{
	if (td_import_selects(options) || options->clock_hz || options->kallsyms || options->vmlinux ||
	    options->kaslr || options->maps)
		return td_error_new(TD_E_INVALID, "a counter file is imported whole, and needs no symbols or "
						  "clock rate; select with tdstat show");
	return NULL;
}

static struct td_error *read_counts(const char *name, const struct td_import_request *request,
				    struct td_counts *counts)
{
	const struct td_input *input = request->input;
	TD_TRY(check_options(request->options));
	if (input->damage)
		return td_error_new(TD_E_CORRUPT, "%s", input->damage);
	struct stat status;
	if (fstat(input->fd, &status))
		return td_error_errno("cannot read");
	if (status.st_size > TD_COUNTER_MAX_BYTES)
		return td_error_new(TD_E_LIMIT,
				    "it is larger than 1 GiB, the limit for a counter file; split it");
	td_scoped(free) char *bytes = TD_NEED(malloc(status.st_size + 1));
	size_t size;
	TD_TRY(td_read_at(input->fd, bytes, status.st_size, 0, &size));
	const struct td_counter_file file = { name, request->options->big_endian,
					      &request->options->observer };
	TD_TRY(td_counter_file_parse(&file, bytes, size, counts));
	request->summary->counters = true;
	request->summary->metrics = (int64_t)counts->metrics.count;
	request->summary->samples = (int64_t)counts->samples.count;
	return NULL;
}

static bool overlaps(const struct td_counts *counts, const struct td_db *trace)
{
	td_vec_each(sample, &counts->samples)
		if (sample->ts >= trace->first_ts &&
		    td_time_sub(sample->ts, td_max(sample->dur, 0)) <= trace->last_ts)
			return true;
	return false;
}

/* @trace is NULL for a new database. */
static struct td_error *place(struct td_counts *counts, const struct td_import_options *options,
			      const struct td_db *trace)
{
	bool has_times = trace && trace->first_ts != TD_UNKNOWN;
	if (!options->at) {
		bool relative = false;
		td_vec_each(source, &counts->sources)
			relative |= source->clock != NULL;
		if (has_times && relative)
			td_warn(&options->observer,
				"its times count from the start of its run, not on the "
				"clock of %s; --at says when the run began",
				trace->name);
		return NULL;
	}
	if (trace && trace->ticks)
		return td_error_new(TD_E_UNSUPPORTED,
				    "seconds cannot be placed on the clock of %s, which counts ticks; "
				    "import that trace with --clock-hz",
				    trace->name);
	struct td_moment moment;
	TD_TRY(td_moment_parse(options->at, false, &moment));
	if (!has_times && moment.anchor != TD_MOMENT_ABSOLUTE)
		return td_error_new(TD_E_INVALID,
				    "--at %s needs a trace to reckon from; add --into, or give a time "
				    "such as 123.456789",
				    options->at);
	td_counts_place(counts, has_times ? td_moment_resolve(moment, trace->first_ts, trace->last_ts)
					  : moment.amount);
	if (has_times && !overlaps(counts, trace))
		td_warn(&options->observer, "with --at %s, all its counts lie outside the trace in %s",
			options->at, trace->name);
	return NULL;
}

struct td_error *td_import_counters(const char *name, const struct td_import_request *request)
{
	struct td_source source;
	td_scoped(counts) struct td_counts counts = { 0 };
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	TD_TRY(td_source_identify(request->input->source_fd, &source));
	TD_TRY(read_counts(name, request, &counts));
	TD_TRY(place(&counts, request->options, NULL));
	TD_TRY(td_sql_open(request->partial_path, SQLITE_OPEN_READWRITE, NULL, &sqlite));
	TD_TRY(td_counts_fill(&counts, &request->options->observer, sqlite));
	return td_source_record(sqlite, name, &source);
}

struct td_error *td_import_counters_into(const char *name, const struct td_import_request *request)
{
	const struct td_import_options *options = request->options;
	if (options->output)
		return td_error_new(TD_E_INVALID,
				    "give -o for a new database or --into for one that exists, not both");
	if (td_trace_recognised(request->input->fd))
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: a trace cannot be added to a database; --into is for counter files",
				    name);
	td_scoped(destination) struct td_destination destination = { 0 };
	td_scoped(counts) struct td_counts counts = { 0 };
	TD_TRY(td_destination_extend(&destination, options->into));
	TD_TRY(td_error_wrap(read_counts(name, request, &counts) ?: place(&counts, options, destination.db),
			     "%s", name));
	destination.observer = &options->observer;
	bool added;
	TD_TRY(td_destination_commit(&destination, &counts, &added));
	if (!added) {
		request->summary->metrics = request->summary->samples = 0;
		td_warn(&options->observer, "%s has these counts already, so nothing was added",
			options->into);
	}
	return NULL;
}
