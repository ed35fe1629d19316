/* perf.data as a format: the header of a file or of a pipe, and what the trace says of itself. */
#include "read/perf/perf.h"
#include "read/formats.h"
#include "symbol/build_id.h"
#include "symbol/unwind.h"

#include <sys/stat.h>
#include <time.h>

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	SECTION_SIZE = 16,
	USUAL_PAGE_SIZE = 4096,
};

struct section {
	uint64_t offset, size;
};

static struct section read_section(struct td_cursor *file)
{
	uint64_t offset = td_cursor_number(file, 8);
	return (struct section){ offset, td_cursor_number(file, 8) };
}

static bool is_whole(const struct td_perf *perf, struct section section)
{
	return section.offset <= perf->size && section.size <= perf->size - section.offset;
}

/** As much of @section as the file has. */
static struct td_cursor cursor_on(const struct td_perf *perf, struct section section, const char *what)
{
	uint64_t end = is_whole(perf, section) ? section.offset + section.size : perf->size;
	return td_cursor_in_file(perf->fd, section.offset, end, perf->big_endian, what);
}

static struct td_error *read_events(struct td_perf *perf, struct section section, uint64_t each)
{
	if (each <= SECTION_SIZE || !section.size || !is_whole(perf, section))
		return td_error_new(TD_E_CORRUPT, "cut short or damaged in the list of events");
	td_scoped(cursor) struct td_cursor list = cursor_on(perf, section, "the list of events");
	uint64_t id_bytes = 0;
	while (td_cursor_left(&list)) {
		struct td_bytes entry = td_cursor_take(&list, each);
		TD_TRY(td_cursor_check(&list));
		entry.size -= SECTION_SIZE;
		struct section where = { td_perf_load(perf, entry.data + entry.size, 8),
					 td_perf_load(perf, entry.data + entry.size + 8, 8) };
		if (!is_whole(perf, where) || (id_bytes += where.size) > perf->size)
			return td_error_new(TD_E_CORRUPT, "cut short or damaged in the ids of the events");
		td_scoped(cursor) struct td_cursor ids = cursor_on(perf, where, "the ids of the events");
		TD_TRY(td_perf_add_event(perf, entry, &ids));
	}
	return NULL;
}

/** The bits are in the recorder's longs, of a width that the file does not tell. Every file has the host. */
static bool has_feature(const struct td_perf *perf, const uint8_t *bits, unsigned feature)
{
	unsigned width = perf->big_endian && !(bits[7] >> TD_FEATURE_HOSTNAME & 1) &&
					 bits[3] >> TD_FEATURE_HOSTNAME & 1
				 ? 4
				 : 8;
	return td_perf_load(perf, bits + (size_t)(feature / (8 * width)) * width, width) >>
		       feature % (8 * width) &
	       1;
}

static struct td_error *read_features(struct td_perf *perf, const uint8_t *bits, uint64_t table_at)
{
	td_scoped(cursor) struct td_cursor table =
		cursor_on(perf, (struct section){ table_at, UINT64_MAX }, "the list of sections");
	for (unsigned feature = 0; feature < TD_FEATURE_BITS; feature++) {
		if (!has_feature(perf, bits, feature))
			continue;
		struct section where = read_section(&table);
		TD_TRY(td_cursor_check(&table));
		if (!is_whole(perf, where))
			TD_TRY(td_damage_note(&perf->trace->damage, "it is cut short after its events"));
		td_scoped(cursor) struct td_cursor section = cursor_on(perf, where, NULL);
		TD_TRY(td_perf_read_feature(perf, feature, &section));
	}
	return NULL;
}

/** Each CPU's last records may be in what is missing. */
static struct td_error *note_cut(struct td_perf *perf, const char *why)
{
	TD_TRY(td_damage_note(&perf->trace->damage, "%s", why));
	return td_perf_add_gap(perf, TD_UNKNOWN, INT64_MAX, TD_GAP_DAMAGED, TD_UNKNOWN);
}

static struct td_error *read_file(struct td_perf *perf, struct td_cursor *header, uint64_t header_size)
{
	uint64_t each = td_cursor_number(header, 8);
	struct section events = read_section(header), data = read_section(header);
	read_section(header);
	uint8_t features[TD_FEATURE_BITS / 8] = { 0 };
	if (header_size >= header->at + sizeof(features)) {
		struct td_bytes bits = td_cursor_take(header, sizeof(features));
		memcpy(features, bits.data, bits.size);
	}
	TD_TRY(td_cursor_check(header) ?: read_events(perf, events, each));

	// perf writes the size of the data, and all that follows the data, when it ends.
	bool is_finished = data.size && is_whole(perf, data), is_cut;
	if (is_finished)
		TD_TRY(td_damage_absorb(&perf->trace->damage,
					read_features(perf, features, data.offset + data.size)));
	perf->lacks_formats =
		!perf->trace->info.types.count && (!is_finished || td_trace_damage(perf->trace));
	TD_TRY(td_perf_scan(perf, td_min(data.offset, perf->size),
			    is_finished ? data.offset + data.size : perf->size, &is_cut));
	if (is_finished)
		return is_cut ? note_cut(perf, "its last record is damaged") : NULL;
	return note_cut(perf, data.size
				      ? "it is cut short, and the event formats and build ids were at its end"
				      : "perf record was killed or is still running, and writes the event "
					"formats and build ids only when it ends");
}

static struct td_error *read_records(struct td_perf *perf)
{
	td_scoped(cursor) struct td_cursor header =
		td_cursor_in_file(perf->fd, 0, perf->size, false, "the header");
	struct td_bytes magic = td_cursor_take(&header, MAGIC_SIZE);
	TD_TRY(td_cursor_check(&header));
	if (!memcmp(magic.data, "PERFFILE", MAGIC_SIZE))
		return td_error_new(
			TD_E_UNSUPPORTED,
			"this is the first version of perf.data, from before 2012, which is not read");
	perf->big_endian = header.big_endian = *magic.data == '2';
	uint64_t size = td_cursor_number(&header, 8);
	TD_TRY(td_cursor_check(&header));
	if (size != PIPE_HEADER_SIZE)
		return read_file(perf, &header, size);
	bool is_cut;
	TD_TRY(td_perf_scan(perf, size, perf->size, &is_cut));
	return is_cut ? note_cut(perf, "its last record is cut short") : NULL;
}

static enum td_recording_scope find_scope(const struct td_perf *perf)
{
	bool of_tasks = perf->has_switches ? !perf->has_cpu_switches : perf->may_name_tasks;
	td_vec_each(event, &perf->events)
		of_tasks |= (*event)->starts_at_exec;
	if (perf->names_tasks || (of_tasks && !perf->names_all_tasks) ||
	    (perf->source.size && !perf->has_cpu_numbers))
		return TD_SCOPE_TASKS;
	// Newer versions list every CPU, because they follow tasks on all of them.
	bool of_cpus = perf->names_cpus || (perf->listed_cpus && perf->listed_cpus < perf->online_cpus);
	return of_cpus ? TD_SCOPE_CPUS : TD_SCOPE_MACHINE;
}

static bool has_sched_switch(const struct td_perf *perf)
{
	td_vec_each(event, &perf->events) {
		const struct td_event_type *type = (*event)->type;
		if (type && !strcmp(type->system, "sched") && !strcmp(type->name, "sched_switch"))
			return true;
	}
	return false;
}

static void choose_switches(struct td_perf *perf)
{
	const struct td_observer *observer = perf->trace->options.observer;
	struct td_task_log *log = &perf->log;
	bool has_tracepoint = has_sched_switch(perf);
	log->uses_switch_records = perf->has_switches && !perf->switches_lack_cpu &&
				   (!has_tracepoint || log->scope == TD_SCOPE_TASKS);
	if (perf->switches_lack_cpu)
		td_warn(observer, "its switch records have no CPU numbers, so they give no scheduling; add "
				  "--sample-cpu to perf record");
	else if (has_tracepoint && log->scope == TD_SCOPE_TASKS && !log->uses_switch_records)
		td_warn(observer,
			"perf recorded only some tasks, so sched_switch never shows them get a CPU and "
			"gives no scheduling; add -a or --switch-events to perf record");
}

static struct td_error *note_sysroot(struct td_perf *perf)
{
	const char *sysroot = perf->trace->options.sysroot;
	td_scoped(free) char *real = sysroot ? realpath(sysroot, NULL) : NULL;
	if (sysroot && !real)
		return td_error_errno("%s", sysroot);
	td_vec_each(event, &perf->events)
		if ((*event)->sample_type & PERF_SAMPLE_STACK_USER &&
		    !(perf->log.unwind_sysroot = td_arena_printf(&perf->trace->arena, "%s", real ?: "")))
			return td_error_nomem();
	return NULL;
}

static const char *clock_name(const struct td_perf *perf)
{
	switch (perf->events.at[0]->clock_id) {
	case TD_UNKNOWN:
		return "perf";
	case CLOCK_REALTIME:
		return "realtime";
	case CLOCK_MONOTONIC:
		return "mono";
	case CLOCK_MONOTONIC_RAW:
		return "mono_raw";
	case CLOCK_BOOTTIME:
		return "boot";
	case CLOCK_TAI:
		return "tai";
	default:
		return NULL;
	}
}

static unsigned guess_long_size(const struct td_perf *perf)
{
	const char *architecture = perf->trace->info.architecture;
	if (perf->log.kernel.anchor_addr > UINT32_MAX || !architecture)
		return perf->log.kernel.anchor && perf->log.kernel.anchor_addr <= UINT32_MAX ? 4 : 8;
	return strstr(architecture, "64") || !strcmp(architecture, "s390x") ? 8 : 4;
}

static struct td_error *describe(struct td_perf *perf)
{
	struct td_trace *trace = perf->trace;
	struct td_trace_info *info = &trace->info;
	info->big_endian = perf->big_endian;
	info->long_size = info->long_size ?: guess_long_size(perf);
	info->cpu_count = perf->source.stream_count = perf->cpus.count;
	info->data_size = perf->source.size;
	info->tasks = &perf->log;
	trace->catalog.abi =
		(struct td_abi){ info->long_size, perf->big_endian, td_release_of(info->kernel) };
	struct td_buffer_info buffer = {
		.name = "",
		.clock = perf->is_timed ? clock_name(perf) : "counter",
		.ticks = !perf->is_timed,
		.is_empty = !perf->source.size,
		.resolution = 1,
		.cpus = td_arena_alloc(&trace->arena, info->cpu_count * sizeof(*buffer.cpus)),
	};
	int64_t *last_ts = td_arena_alloc(&trace->arena, info->cpu_count * sizeof(*last_ts));
	if (!buffer.cpus || !last_ts)
		return td_error_nomem();
	for (unsigned cpu = 0; cpu < info->cpu_count; cpu++) {
		buffer.cpus[cpu] = (struct td_cpu_counts){ TD_UNKNOWN, TD_UNKNOWN };
		last_ts[cpu] = perf->cpus.at[cpu].latest_ts;
	}
	perf->log.last_ts = last_ts;
	return td_vec_push(&info->buffers, buffer);
}

static struct td_error *check_content(const struct td_perf *perf)
{
	const struct td_trace *trace = perf->trace;
	if (!perf->source.size && perf->has_counts)
		return td_error_new(TD_E_UNSUPPORTED,
				    "this is the output of perf stat record; import what \"perf "
				    "stat report -i FILE\" prints");
	if (!perf->events.count || (!perf->source.size && td_trace_damage(trace)))
		return td_error_new(TD_E_CORRUPT, "no events can be recovered: %s",
				    td_trace_damage(trace) ?: "it describes none");
	if (perf->has_hardware_trace)
		td_warn(trace->options.observer,
			"its hardware trace, such as Intel PT, is not decoded; \"perf "
			"inject --itrace\" turns that into samples");
	return NULL;
}

static struct td_error *read_kallsyms(struct td_trace_source *source, struct td_buf *text)
{
	const struct td_perf *perf = (const struct td_perf *)source;
	if (perf->kallsyms_at) {
		td_scoped(cursor) struct td_cursor block = td_cursor_in_file(
			perf->fd, perf->kallsyms_at, perf->size, perf->big_endian, "the kernel symbols");
		struct td_bytes symbols = td_cursor_sized(&block, 4);
		td_buf_add(text, symbols.data, symbols.size);
		TD_TRY(td_cursor_check(&block) ?: td_buf_check(text));
	}
	return text->size || !perf->log.kernel.build_id
		       ? NULL
		       : td_build_id_kallsyms(perf->log.kernel.build_id, text);
}

static void close_perf(struct td_trace_source *source)
{
	struct td_perf *perf = (struct td_perf *)source;
	td_vec_each(cpu, &perf->cpus) {
		td_vec_free(&cpu->runs);
		td_buf_free(&cpu->copied);
	}
	td_vec_free(&perf->cpus);
	td_vec_free(&perf->gaps);
	td_vec_free(&perf->events);
	td_vec_free(&perf->notes);
	td_vec_free(&perf->log.changes);
	td_vec_free(&perf->log.maps);
	for (size_t side = 0; side < td_countof(perf->frames); side++)
		td_vec_free(&perf->frames[side]);
	td_map_free(&perf->ids);
	td_map_free(&perf->threads);
	td_map_free(&perf->build_ids);
	td_map_free(&perf->deferred);
	td_strings_free(&perf->texts);
	td_strings_free(&perf->stacks);
	td_strings_free(&perf->chains);
	td_strings_free(&perf->deferred_stacks);
	td_unwinder_free(perf->unwinder);
	td_drop_fd(&perf->scratch);
	free(perf);
}

static struct td_error *open_perf(struct td_trace *trace)
{
	static const struct td_trace_source_ops ops = { td_perf_open_stream, read_kallsyms, close_perf };
	struct stat status;
	if (fstat(trace->fd, &status) < 0)
		return td_error_errno("cannot read it");
	struct td_perf *perf = calloc(1, sizeof(*perf));
	if (!perf)
		return td_error_nomem();
	*perf = (struct td_perf){ { &ops }, trace, trace->fd, -1, status.st_size, .last_cpu = TD_UNKNOWN };
	trace->source = &perf->source;
	trace->info.source_format = "perf.data";
	trace->info.compression = "none";
	trace->info.page_size = USUAL_PAGE_SIZE;

	TD_TRY(td_perf_count_cpus(perf, 1) ?: read_records(perf));
	td_vec_each(event, &perf->events)
		if ((*event)->writes_backward && (*event)->occurs) {
			TD_TRY(td_perf_add_gap(perf, TD_UNKNOWN, INT64_MIN, TD_GAP_OVERWRITTEN, TD_UNKNOWN));
			break;
		}
	TD_TRY(td_perf_finish_runs(perf) ?: check_content(perf));
	if (perf->lacks_formats)
		TD_TRY(td_perf_recover_formats(perf));
	TD_TRY(td_perf_log_tasks(perf) ?: td_perf_log_maps(perf));
	td_vec_free(&perf->notes);
	TD_TRY(describe(perf) ?: td_perf_make_types(perf));
	perf->log.scope = find_scope(perf);
	choose_switches(perf);
	return note_sysroot(perf);
}

static bool recognise(struct td_bytes head)
{
	return head.size >= MAGIC_SIZE &&
	       (!memcmp(head.data, "PERFILE2", MAGIC_SIZE) || !memcmp(head.data, "2ELIFREP", MAGIC_SIZE) ||
		!memcmp(head.data, "PERFFILE", MAGIC_SIZE));
}

const struct td_trace_format td_perf_format = { recognise, open_perf };
