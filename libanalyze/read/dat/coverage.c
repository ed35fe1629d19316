/*
 * A CPU table with a wrong size or a lost entry still looks like a table. But streams fill their buffer's
 * part of the file, so it leaves pages that belong to no CPU.
 */
#include "read/dat/dat.h"

#include <inttypes.h>

enum {
	UNSTATED_SIZE = 4, // that some recorders leave out of a compressed stream's
};

static struct td_error *recover_between(struct td_dat *dat, size_t index, struct td_dat_range unlisted)
{
	const struct td_dat_buffer *buffer = &dat->buffers.at[index];
	uint64_t page_size = td_max(buffer->page_size, dat->trace->info.page_size);
	uint64_t start = td_dat_round_up(unlisted.start, page_size);
	if (start + (buffer->is_compressed ? 1 : page_size) > unlisted.end)
		return NULL;
	td_scoped(cursor) struct td_cursor first = td_dat_cursor(dat, start, "a page");
	if (!td_cursor_number(&first, 8)) // padding
		return NULL;
	size_t known = dat->extents.count;
	TD_TRY(td_dat_recover_section(dat, start, unlisted.end, buffer->is_compressed));
	if (dat->extents.count == known)
		return NULL;
	return td_damage_note(&dat->trace->damage, "no CPU table lists the events from byte %" PRIu64, start);
}

static bool has_stream(const struct td_dat *dat, size_t buffer, unsigned cpu)
{
	td_vec_each(extent, &dat->extents)
		if (extent->buffer == buffer && extent->cpu == cpu)
			return true;
	return false;
}

/* The unlisted pages are the end of the stream before them, or those of a CPU that now has none. */
static struct td_error *mark_losers(struct td_dat *dat, size_t index, struct td_dat_extent *before)
{
	if (before)
		before->lacks_end = true;
	for (unsigned cpu = 0; cpu < dat->buffers.at[index].cpus.count; cpu++)
		if (!dat->buffers.at[index].cpus.at[cpu].is_empty && !has_stream(dat, index, cpu))
			TD_TRY(td_dat_add_extent(dat,
						 (struct td_dat_extent){ index, cpu, .lacks_end = true }));
	return NULL;
}

/* The first @listed extents are in the order of their offsets. */
static struct td_error *cover_buffer(struct td_dat *dat, size_t index, size_t listed)
{
	struct td_dat_range rest = dat->buffers.at[index].data;
	size_t before = listed;
	for (size_t i = 0; i <= listed && rest.start < rest.end; i++) {
		uint64_t next = i < listed ? td_min(dat->extents.at[i].offset, rest.end) : rest.end;
		size_t known = dat->extents.count;
		TD_TRY(recover_between(dat, index, (struct td_dat_range){ rest.start, next }));
		if (dat->extents.count > known)
			TD_TRY(mark_losers(dat, index, before < listed ? &dat->extents.at[before] : NULL));
		if (i < listed && next + dat->extents.at[i].size > rest.start) {
			rest.start = next + dat->extents.at[i].size +
				     UNSTATED_SIZE * dat->buffers.at[index].is_compressed;
			before = i;
		}
	}
	return NULL;
}

struct td_error *td_dat_recover_unlisted(struct td_dat *dat)
{
	if (td_trace_damage(dat->trace))
		return NULL;
	td_vec_sort(&dat->extents, td_dat_compare_offsets);
	size_t listed = dat->extents.count, buffers = dat->buffers.count;
	for (size_t index = 0; index < buffers; index++)
		TD_TRY(cover_buffer(dat, index, listed));
	return NULL;
}
