#include "read/dat/dat.h"

#include "base/file.h"
#include "read/dat/ahead.h"
#include "read/late_starts.h"

#include <sys/stat.h>

static struct td_error *read_header(struct td_dat *dat, struct td_cursor *file)
{
	struct td_bytes magic = td_cursor_take(file, strlen(TD_DAT_MAGIC));
	if (!magic.size || memcmp(magic.data, TD_DAT_MAGIC, magic.size) != 0)
		return td_error_new(TD_E_UNSUPPORTED, "not a trace.dat file");
	const char *version = td_cursor_string(file);
	TD_TRY(td_cursor_check(file));
	if (strcmp(version, "6") != 0 && strcmp(version, "7") != 0)
		return td_error_new(TD_E_UNSUPPORTED,
				    "trace.dat version %.10s is not supported, only 6 and 7; "
				    "try \"trace-cmd convert --file-version 7\"",
				    version);
	dat->version = *version - '0';

	struct td_trace_info *info = &dat->trace->info;
	info->source_format = dat->version == 6 ? "trace.dat v6" : "trace.dat v7";
	info->compression = "none";
	info->big_endian = dat->big_endian = file->big_endian = td_cursor_number(file, 1);
	// The recorder's, until the page header tells the kernel's.
	info->long_size = info->recorder_long_size = td_cursor_number(file, 1) == 4 ? 4 : 8;
	info->page_size = td_cursor_number(file, 4);
	return td_cursor_check(file) ?: td_dat_check_page_size(info->page_size);
}

TD_DEFINE_ORDER(compare_streams, struct td_dat_extent, td_compare(a->buffer, b->buffer) ?: td_compare(a->cpu, b->cpu) ?: td_dat_compare_offsets(a, b));

/* Each byte belongs to one stream at most, whatever the tables say. */
static struct td_error *order_extents(struct td_dat *dat)
{
	td_vec_sort(&dat->extents, td_dat_compare_offsets);
	uint64_t bound = dat->size;
	for (size_t i = dat->extents.count; i-- > 0;) {
		struct td_dat_extent *extent = &dat->extents.at[i];
		extent->bound = bound;
		if (extent->size)
			bound = td_min(bound, extent->offset);
	}
	td_vec_sort(&dat->extents, compare_streams);
	for (size_t i = 1; i < dat->extents.count; i++) {
		const struct td_dat_extent *extent = &dat->extents.at[i];
		if (extent->buffer == extent[-1].buffer && extent->cpu == extent[-1].cpu)
			return td_damage_note(&dat->trace->damage, "CPU %u is listed twice", extent->cpu);
	}
	return NULL;
}

static struct td_error *measure_extent(struct td_dat *dat, const struct td_dat_extent *extent)
{
	uint64_t size = td_min(extent->size, extent->bound - td_min(extent->offset, extent->bound));
	dat->source.size += size;
	if (size && dat->buffers.at[extent->buffer].is_compressed) {
		uint8_t start[4 + TD_BLOCK_HEADER_SIZE] = { 0 };
		size_t got;
		TD_TRY(td_read_at(dat->fd, start, sizeof(start), extent->offset, &got));
		uint64_t stated = td_load(start, 4, dat->big_endian) * td_load(start + 8, 4, dat->big_endian);
		size = td_min(stated, size * TD_MAX_RATIO);
	}
	dat->trace->info.data_size += size;
	return NULL;
}

static struct td_error *describe_buffer(struct td_dat *dat, const struct td_dat_buffer *buffer)
{
	struct td_trace *trace = dat->trace;
	struct td_buffer_info info = {
		.name = buffer->name,
		.clock = buffer->clock ?: dat->clock_name,
		.is_empty = true,
		.resolution = 1,
		.ts_offset = td_clock_convert(&(struct td_clock){ .offset = dat->clock.offset }, 0, 0, 0),
		.cpus = TD_NEED(td_arena_alloc(&trace->arena, trace->info.cpu_count * sizeof(*info.cpus))),
	};
	info.ticks = td_dat_counts_ticks(dat, buffer) && !trace->options.clock_hz;
	for (unsigned cpu = 0; cpu < trace->info.cpu_count; cpu++)
		info.cpus[cpu] = cpu < buffer->cpus.count ? buffer->cpus.at[cpu].counts
							  : (struct td_cpu_counts){ TD_UNKNOWN, TD_UNKNOWN };
	return td_vec_push(&trace->info.buffers, info);
}

static struct td_error *find_late_starts(struct td_dat *dat)
{
	td_scoped(vec) td_stream_starts starts = { 0 };
	td_vec_each(extent, &dat->extents) {
		const struct td_dat_buffer *buffer = &dat->buffers.at[extent->buffer];
		int64_t counted =
			extent->cpu < buffer->cpus.count ? buffer->cpus.at[extent->cpu].events : TD_UNKNOWN;
		TD_TRY(td_vec_push(&starts,
				   (struct td_stream_start){ extent->buffer, extent->cpu, counted,
							     buffer->page_size, &extent->lacks_start }));
	}
	return td_find_late_starts(&dat->source, &starts);
}

static struct td_error *describe(struct td_dat *dat)
{
	struct td_trace *trace = dat->trace;
	TD_TRY(td_dat_count_cpus(dat, 1));
	TD_TRY(order_extents(dat));
	td_vec_each(extent, &dat->extents)
		TD_TRY(measure_extent(dat, extent));
	if (!dat->source.size && td_trace_damage(trace))
		return td_error_new(TD_E_CORRUPT, "no events can be recovered: %s", td_trace_damage(trace));
	td_vec_each(buffer, &dat->buffers)
		TD_TRY(describe_buffer(dat, buffer));
	td_vec_each(extent, &dat->extents)
		trace->info.buffers.at[extent->buffer].is_empty &= !extent->size;
	dat->source.stream_count = dat->extents.count;
	trace->catalog.abi =
		(struct td_abi){ trace->info.long_size, dat->big_endian, td_release_of(trace->info.kernel) };
	if (!trace->info.architecture)
		trace->info.architecture = td_guess_architecture(&trace->catalog);
	TD_TRY(td_dat_describe_blk(dat));
	TD_TRY(td_dat_restore_boot(dat));
	return find_late_starts(dat);
}

static void close_dat(struct td_trace_source *source)
{
	struct td_dat *dat = (struct td_dat *)source;
	td_vec_each(buffer, &dat->buffers)
		td_vec_free(&buffer->cpus);
	td_vec_each(extent, &dat->extents)
		td_vec_free(&extent->chunks);
	td_vec_free(&dat->buffers);
	td_vec_free(&dat->extents);
	td_clock_free(&dat->clock);
	td_codec_free(&dat->codec);
	td_dat_ahead_free(dat->ahead);
	free(dat);
}

struct td_error *td_dat_open(struct td_trace *trace)
{
	static const struct td_trace_source_ops ops = { td_dat_open_stream, td_dat_kallsyms, close_dat };
	struct stat status;
	if (fstat(trace->fd, &status) < 0)
		return td_error_errno("cannot read");
	struct td_dat *dat = TD_NEED(malloc(sizeof(*dat)));
	*dat = (struct td_dat){ .source.ops = &ops, .trace = trace, .fd = trace->fd, .size = status.st_size };
	trace->source = &dat->source;

	td_scoped(cursor) struct td_cursor file = td_dat_cursor(dat, 0, "the header");
	size_t top;
	TD_TRY(read_header(dat, &file));
	TD_TRY(td_dat_buffer(dat, "", &top));
	TD_TRY(dat->version == 6 ? td_dat_read_v6(dat, &file) : td_dat_read_v7(dat, &file));
	return td_dat_holds_text(dat) ? NULL : describe(dat);
}
