#include "base/text.h"
#include "base/times.h"
#include "base/workers.h"
#include "import/import.h"
#include "import/job.h"
#include "model/amend.h"
#include "model/database/db.h"

#include <errno.h>
#include <strings.h>
#include <td/units.h>

enum {
	// Every table takes at least a page, and large pages take fewer writes.
	SMALL_PAGE = 8192,
	LARGE_PAGE = 16384,
	LARGE_TRACE = 16 << 20,
};

static struct td_error *parse_rate(const char *text, uint64_t *hz)
{
	static const struct {
		const char *name;
		int64_t hz;
	} units[] = { { "", 1 },	  { "Hz", 1 },		 { "kHz", 1000 },
		      { "MHz", 1000000 }, { "GHz", 1000000000 }, { "k", 1000 },
		      { "M", 1000000 },	  { "G", 1000000000 },	 { "e3", 1000 },
		      { "e6", 1000000 },  { "e9", 1000000000 } };
	*hz = 0;
	if (!text)
		return NULL;
	const char *end = text + strspn(text, "0123456789.");
	for (size_t i = 0; i < td_countof(units); i++) {
		const char *at = text;
		int64_t rate;
		if (strcasecmp(end + strspn(end, " "), units[i].name) == 0 &&
		    td_decimal_read(&at, end, units[i].hz, &rate) && at == end)
			*hz = rate;
	}
	return *hz ? NULL
		   : td_error_new(TD_E_INVALID,
				  "'%s' is not a clock rate: write it like 2445400000 or 2445.4MHz", text);
}

static struct td_error *parse_kaslr(const char *text, int64_t *shift)
{
	*shift = TD_UNKNOWN;
	if (!text)
		return NULL;
	char *end;
	errno = 0;
	*shift = (int64_t)strtoull(text, &end, 16);
	if (errno || end == text || *end)
		return td_error_new(TD_E_INVALID,
				    "'%s' is not a KASLR shift: write it in hex, like 0x1e00000", text);
	return NULL;
}

static void free_job(struct td_import_job *job)
{
	if (!job)
		return;
	for (unsigned id = 0; job->types && id <= job->highest_id; id++)
		td_event_table_free(job->types[id].table);
	free(job->types);
	free(job->cpus);
	td_vec_free(&job->gaps);
	td_tracking_free(job->tracking);
	td_selector_free(&job->selector);
	td_table_names_free(&job->table_names);
	td_trace_close(job->trace);
	free(job);
}

TD_DEFINE_DROP(job, struct td_import_job, free_job)

static struct td_error *open_trace(struct td_import_job *job, int fd)
{
	const struct td_import_options *options = job->options;
	struct td_read_options reading = { options->strict,	 .observer = &options->observer,
					   .stats = &job->stats, .machine = options->machine,
					   .unwind = true,	 .sysroot = options->sysroot };
	TD_TRY(parse_rate(options->clock_hz, &reading.clock_hz));
	TD_TRY(td_trace_open_fd(fd, &reading, &job->trace));
	job->info = td_trace_info(job->trace);
	job->types = calloc(TD_TYPE_IDS, sizeof(*job->types));
	job->cpus = td_alloc_apart(job->info->buffers.count * job->info->cpu_count * sizeof(*job->cpus));
	if (!job->types || !job->cpus)
		return td_error_nomem();
	TD_TRY(td_table_names_assign(&job->table_names, job->trace));
	return td_selector_init(&job->selector, options, job->trace);
}

static struct td_error *start_tracking(struct td_import_job *job)
{
	const struct td_import_options *options = job->options;
	struct td_tracking_options tracking = {
		.trace = job->trace,
		.loader = job->loader,
		.stats = &job->stats,
		.observer = &options->observer,
		.jobs = options->jobs,
		.from = job->selector.from,
		.to = job->selector.to,
		.cpus = &job->selector.cpus,
		.kallsyms = options->kallsyms,
		.vmlinux = options->vmlinux,
		.maps = options->maps,
	};
	TD_TRY(parse_kaslr(options->kaslr, &tracking.kaslr));
	return td_tracking_new(&tracking, &job->tracking);
}

static struct td_error *record_damage(sqlite3 *sqlite, const char *of_packing, const char *of_trace)
{
	td_scoped(buf) struct td_buf damage = { 0 };
	if (of_packing)
		td_buf_printf(&damage, "%s%s", of_packing, of_trace ? "; " : "");
	if (of_trace)
		td_text_store(&damage, of_trace, strlen(of_trace));
	TD_TRY(td_buf_check(&damage));
	return td_meta_set(sqlite, "damage", td_text(damage.data));
}

static void warn_of_unknown_ids(const struct td_import_job *job)
{
	int64_t events = 0;
	for (unsigned id = 0; id <= job->highest_id; id++)
		if (job->types[id].type && job->types[id].type->is_unknown)
			events += job->types[id].kept;
	if (events)
		td_warn(&job->options->observer,
			"the file has no format for %s of its events; tables unknown_ID have their bytes",
			td_count_text(events).text);
}

struct td_error *td_import_trace(const struct td_import_request *request, struct td_loader **loader,
				 sqlite3 **sqlite)
{
	const struct td_import_options *options = request->options;
	td_scoped(job) struct td_import_job *job = TD_NEED(td_alloc_apart(sizeof(*job)));
	job->options = options;
	TD_TRY(open_trace(job, request->input->fd));
	const struct td_loader_options loading = {
		.path = request->partial_path,
		.plain_sql = options->writer == TD_WRITER_SQL,
		.page_size = job->info->data_size > LARGE_TRACE ? LARGE_PAGE : SMALL_PAGE,
		.jobs = options->jobs,
	};
	TD_TRY(td_loader_new(&loading, loader));
	job->loader = *loader;
	TD_TRY(start_tracking(job));
	TD_TRY(td_import_events(job, options->jobs));
	TD_TRY(td_tracking_finish(job->tracking));
	TD_TRY(td_import_describe(job, request->summary));
	TD_TRY(td_loader_finish(job->loader, sqlite));
	TD_TRY(td_db_unmarked_losses(*sqlite, "", &request->summary->unmarked));
	warn_of_unknown_ids(job);
	request->summary->partial = request->input->damage || td_trace_damage(job->trace);
	TD_TRY(record_damage(*sqlite, request->input->damage, td_trace_damage(job->trace)));
	return td_tracking_amend(job->tracking, *sqlite);
}
