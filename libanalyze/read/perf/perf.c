/* perf.data as a format: the header of a file or of a pipe. */
#include "read/perf/perf.h"
#include "read/formats.h"
#include "symbol/elf/build_id.h"
#include "symbol/elf/unwind.h"

#include <sys/stat.h>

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

static struct td_error *check_content(const struct td_perf *perf)
{
	const struct td_trace *trace = perf->trace;
	if (!perf->source.size && perf->has_counts)
		return td_error_new(TD_E_UNSUPPORTED,
				    "this is the output of perf stat record; import what \"perf "
				    "stat report -i FILE\" prints");
	if (!perf->source.size && perf->is_of_folder)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"this is one part of a recording made with perf record --threads; join the parts "
			"with \"perf inject -i FOLDER -o - >joined.data\"");
	if (!perf->events.count || (!perf->source.size && td_trace_damage(trace)))
		return td_error_new(TD_E_CORRUPT, "no events can be recovered: %s",
				    td_trace_damage(trace) ?: "it describes none");
	if (perf->has_off_cpu_totals)
		td_warn(trace->options.observer,
			"the totals of --off-cpu have no times, and are left out; for \"tdlat sleep --by stack\", "
			"record with perf sched record -g");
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
	free(perf->spare_run);
	td_drop_fd(&perf->scratch);
	free(perf);
}

static struct td_error *open_perf(struct td_trace *trace)
{
	static const struct td_trace_source_ops ops = { td_perf_open_stream, read_kallsyms, close_perf };
	struct stat status;
	if (fstat(trace->fd, &status) < 0)
		return td_error_errno("cannot read it");
	struct td_perf *perf = TD_NEED(calloc(1, sizeof(*perf)));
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
	return td_perf_describe(perf);
}

static bool recognise(struct td_bytes head)
{
	return head.size >= MAGIC_SIZE &&
	       (!memcmp(head.data, "PERFILE2", MAGIC_SIZE) || !memcmp(head.data, "2ELIFREP", MAGIC_SIZE) ||
		!memcmp(head.data, "PERFFILE", MAGIC_SIZE));
}

const struct td_trace_format td_perf_format = { recognise, open_perf };
