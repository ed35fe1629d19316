/* Version 6: the blocks in a row, the options, then each buffer's CPU table ahead of its pages. */
#include "read/dat/dat.h"

enum {
	TAG_SIZE = 10,
};

struct tag {
	char text[TAG_SIZE + 1];
};

static struct tag read_tag(struct td_cursor *file)
{
	struct tag tag = { 0 };
	struct td_bytes bytes = td_cursor_take(file, TAG_SIZE);
	memcpy(tag.text, bytes.data, bytes.size);
	return tag;
}

static struct td_error *read_options(struct td_dat *dat, struct td_cursor *file)
{
	for (unsigned id; (id = td_cursor_number(file, 2));) {
		struct td_bytes payload = td_cursor_sized(file, 4);
		TD_TRY(td_cursor_check(file));
		TD_TRY(td_dat_read_option(dat, id, payload));
	}
	return td_cursor_check(file);
}

/* The list of clocks follows a CPU table. Not all recorders write it, so its absence is no fault. */
static struct td_error *read_clock(struct td_dat *dat, struct td_dat_buffer *buffer, struct td_cursor *file)
{
	if (!dat->has_clock_option || td_cursor_left(file) < 8)
		return NULL;
	uint64_t size = td_cursor_number(file, 8);
	if (size > td_min(td_cursor_left(file), TD_MAX_NAME))
		return NULL;
	return td_dat_pick_clock(dat, td_cursor_take(file, size), &buffer->clock) ?: td_cursor_check(file);
}

static uint64_t next_table(const struct td_dat *dat, uint64_t from)
{
	uint64_t next = dat->size;
	td_vec_each(buffer, &dat->buffers)
		if (*buffer->name && buffer->offset >= from)
			next = td_min(next, buffer->offset);
	return next;
}

static struct td_error *read_cpu_table(struct td_dat *dat, size_t index, unsigned cpus, struct tag tag,
				       struct td_cursor *file)
{
	TD_TRY(td_cursor_check(file));
	if (strcmp(tag.text, "latency  ") == 0 && !index) {
		dat->blocks[TD_DAT_BUFFER_TEXT] = file->at;
		return NULL;
	}
	if (strcmp(tag.text, "flyrecord") != 0)
		return td_error_new(TD_E_CORRUPT, "a CPU table is damaged");
	const uint8_t *entry = td_cursor_take(file, 16 * cpus).data;
	TD_TRY(td_cursor_check(file));
	for (unsigned cpu = 0; cpu < cpus; cpu++, entry += 16) {
		struct td_dat_extent extent = {
			.buffer = index,
			.cpu = cpu,
			.offset = td_load(entry, 8, dat->big_endian),
			.size = td_load(entry + 8, 8, dat->big_endian),
		};
		TD_TRY(td_dat_add_extent(dat, extent));
	}
	dat->buffers.at[index].is_located = true;
	TD_TRY(read_clock(dat, &dat->buffers.at[index], file));
	dat->buffers.at[index].data = (struct td_dat_range){ file->at, next_table(dat, file->at) };
	return NULL;
}

static struct td_error *read_instance(struct td_dat *dat, size_t index, unsigned cpus)
{
	const struct td_dat_buffer *buffer = &dat->buffers.at[index];
	if (!buffer->offset) // only the kernel's counts name it
		return NULL;
	td_scoped(cursor) struct td_cursor file = td_dat_cursor(dat, buffer->offset, "a CPU table");
	struct td_error *error = read_cpu_table(dat, index, cpus, read_tag(&file), &file);
	TD_TRY(td_damage_absorb(&dat->trace->damage, td_error_wrap(error, "instance %s", buffer->name)));
	return buffer->is_located ? NULL : td_dat_mark_missing(dat, index, 0);
}

struct td_error *td_dat_read_v6(struct td_dat *dat, struct td_cursor *file)
{
	for (enum td_dat_id id = TD_DAT_HEADERS; id <= TD_DAT_CMDLINES; id++)
		TD_TRY(td_dat_read_block(dat, id, file));
	file->what = td_dat_block_name(TD_DAT_OPTIONS);
	unsigned cpus = td_cursor_number(file, 4);
	TD_TRY(td_dat_count_cpus(dat, cpus));
	struct tag tag = read_tag(file);
	if (strcmp(tag.text, "options  ") == 0) {
		TD_TRY(read_options(dat, file));
		tag = read_tag(file);
	}
	file->what = "the CPU table";
	TD_TRY(read_cpu_table(dat, 0, cpus, tag, file));
	if (td_dat_holds_text(dat))
		return NULL;
	for (size_t index = 1; index < dat->buffers.count; index++)
		TD_TRY(read_instance(dat, index, cpus));
	bool lists_nothing = !dat->extents.count && dat->buffers.count == 1;
	dat->buffers.at[0].is_located = !lists_nothing;
	TD_TRY(td_dat_recover_unlisted(dat));
	if (lists_nothing && !dat->extents.count && td_cursor_left(file) > dat->trace->info.page_size)
		return td_error_new(TD_E_CORRUPT,
				    "the CPU table is damaged: it lists no data, but data follows");
	return NULL;
}
