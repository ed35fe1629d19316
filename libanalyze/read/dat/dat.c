#include "read/dat/dat.h"

#include "base/file.h"
#include "format/architecture.h"
#include "read/dat/ahead.h"

#include <inttypes.h>
#include <sys/stat.h>

struct td_cursor td_dat_cursor(const struct td_dat *dat, uint64_t at, const char *what)
{
	return td_cursor_in_file(dat->fd, at, dat->size, dat->big_endian, what);
}

struct td_error *td_dat_buffer(struct td_dat *dat, const char *name, size_t *index)
{
	for (*index = 0; *index < dat->buffers.count; ++*index)
		if (strcmp(dat->buffers.at[*index].name, name) == 0)
			return NULL;
	if (dat->buffers.count == TD_MAX_BUFFERS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d buffers", TD_MAX_BUFFERS);
	struct td_dat_buffer buffer = {
		.name = td_arena_copy(&dat->trace->arena, name, strlen(name)),
		.page_size = dat->trace->info.page_size,
	};
	return buffer.name ? td_vec_push(&dat->buffers, buffer) : td_error_nomem();
}

struct td_error *td_dat_count_cpus(struct td_dat *dat, uint64_t count)
{
	if (count > TD_MAX_CPUS)
		return td_error_new(TD_E_LIMIT, "%" PRIu64 " CPUs are more than the limit of %d", count,
				    TD_MAX_CPUS);
	dat->trace->info.cpu_count = td_max(dat->trace->info.cpu_count, count);
	return NULL;
}

struct td_error *td_dat_add_extent(struct td_dat *dat, struct td_dat_extent extent)
{
	TD_TRY(td_dat_count_cpus(dat, extent.cpu + UINT64_C(1)));
	if (!extent.size && !extent.lacks_end)
		return NULL;
	if (dat->extents.count == TD_MAX_STREAMS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d CPU streams", TD_MAX_STREAMS);
	// No file is this large, and sums of offsets can no longer wrap.
	extent.offset = td_min(extent.offset, UINT64_C(1) << 47);
	extent.size = td_min(extent.size, UINT64_C(1) << 47);
	return td_vec_push(&dat->extents, extent);
}

struct td_error *td_dat_check_page_size(uint64_t size)
{
	if (size >= TD_MIN_PAGE_SIZE && size <= TD_MAX_PAGE_SIZE && !(size & (size - 1)))
		return NULL;
	return td_error_new(TD_E_CORRUPT,
			    "the page size of %" PRIu64
			    " is not a power of two within the limits of %d bytes and %d MiB",
			    size, TD_MIN_PAGE_SIZE, TD_MAX_PAGE_SIZE >> 20);
}

struct td_error *td_dat_count_unpacked(struct td_dat *dat, uint64_t size)
{
	dat->unpacked_size += size;
	if (dat->unpacked_size <= TD_RATIO_ALLOWANCE + TD_MAX_RATIO * dat->size)
		return NULL;
	return td_error_new(TD_E_LIMIT, "it unpacks to more than the limit of %d times its size",
			    TD_MAX_RATIO);
}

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

int td_dat_compare_offsets(const void *a, const void *b)
{
	return td_compare(((const struct td_dat_extent *)a)->offset,
			  ((const struct td_dat_extent *)b)->offset);
}

static int compare_streams(const void *left, const void *right)
{
	const struct td_dat_extent *a = left, *b = right;
	return td_compare(a->buffer, b->buffer) ?: td_compare(a->cpu, b->cpu) ?: td_dat_compare_offsets(a, b);
}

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
		.cpus = td_arena_alloc(&trace->arena, trace->info.cpu_count * sizeof(*info.cpus)),
	};
	if (!info.cpus)
		return td_error_nomem();
	info.ticks = td_dat_counts_ticks(dat, buffer) && !trace->options.clock_hz;
	for (unsigned cpu = 0; cpu < trace->info.cpu_count; cpu++)
		info.cpus[cpu] = cpu < buffer->cpus.count ? buffer->cpus.at[cpu].counts
							  : (struct td_cpu_counts){ TD_UNKNOWN, TD_UNKNOWN };
	return td_vec_push(&trace->info.buffers, info);
}

bool td_dat_counts_ticks(const struct td_dat *dat, const struct td_dat_buffer *buffer)
{
	const char *clock = buffer->clock ?: dat->clock_name;
	return clock && !td_clock_counts_ns(clock) && !dat->clock.multiplier;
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
	return td_dat_find_late_starts(dat);
}

static struct td_error *append_kallsyms(const struct td_dat *dat, struct td_buf *text)
{
	uint64_t offset = dat->blocks[TD_DAT_KALLSYMS];
	td_scoped(cursor) struct td_cursor block =
		td_dat_cursor(dat, offset, td_dat_block_name(TD_DAT_KALLSYMS));
	if (dat->version == 7)
		TD_TRY(td_dat_open_section(dat, TD_DAT_KALLSYMS, offset, &block));
	struct td_bytes symbols = td_cursor_sized(&block, 4);
	td_buf_add(text, symbols.data, symbols.size);
	return td_cursor_check(&block) ?: td_buf_check(text);
}

struct td_error *td_dat_saved_kallsyms(struct td_dat *dat, struct td_buf *text)
{
	if (!dat->blocks[TD_DAT_KALLSYMS])
		return NULL;
	return td_damage_absorb(&dat->trace->damage, append_kallsyms(dat, text));
}

static struct td_error *read_kallsyms(struct td_trace_source *source, struct td_buf *text)
{
	struct td_dat *dat = (struct td_dat *)source;
	if (!dat->earlier_text)
		return td_dat_saved_kallsyms(dat, text);
	td_scoped(buf) struct td_buf saved = { 0 };
	TD_TRY(td_dat_saved_kallsyms(dat, &saved));
	return td_dat_restore_symbols(dat, td_buf_text(&saved), text);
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

struct td_dat *td_dat_of(const struct td_trace *trace)
{
	return trace->source->ops->close == close_dat ? (struct td_dat *)trace->source : NULL;
}

struct td_error *td_dat_open(struct td_trace *trace)
{
	static const struct td_trace_source_ops ops = { td_dat_open_stream, read_kallsyms, close_dat };
	struct stat status;
	if (fstat(trace->fd, &status) < 0)
		return td_error_errno("cannot read");
	struct td_dat *dat = malloc(sizeof(*dat));
	if (!dat)
		return td_error_nomem();
	*dat = (struct td_dat){ .source.ops = &ops, .trace = trace, .fd = trace->fd, .size = status.st_size };
	trace->source = &dat->source;

	td_scoped(cursor) struct td_cursor file = td_dat_cursor(dat, 0, "the header");
	size_t top;
	TD_TRY(read_header(dat, &file));
	TD_TRY(td_dat_buffer(dat, "", &top));
	TD_TRY(dat->version == 6 ? td_dat_read_v6(dat, &file) : td_dat_read_v7(dat, &file));
	return td_dat_holds_text(dat) ? NULL : describe(dat);
}
