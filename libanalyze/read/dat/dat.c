#include "read/dat/dat.h"

#include <inttypes.h>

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

int td_dat_compare_offsets(const void *a, const void *b)
{
	return td_compare(((const struct td_dat_extent *)a)->offset,
			  ((const struct td_dat_extent *)b)->offset);
}

bool td_dat_counts_ticks(const struct td_dat *dat, const struct td_dat_buffer *buffer)
{
	const char *clock = buffer->clock ?: dat->clock_name;
	return clock && !td_clock_counts_ns(clock) && !dat->clock.multiplier;
}
