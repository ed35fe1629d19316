/*
 * Without its CPU table, a data section still shows where streams begin, but not whose they are: an empty CPU
 * leaves nothing behind. They are given to the buffers and CPUs, in order, that had events by the kernel's
 * counts.
 */
#include "base/file.h"
#include "read/dat/dat.h"

struct scan {
	struct td_dat *dat;
	size_t buffer;
	unsigned next_cpu;
	uint64_t page_size, end;
	bool is_cut; // or ends in zeros
};

static bool is_empty(const struct td_dat_buffer *buffer, unsigned cpu)
{
	return cpu < buffer->cpus.count && buffer->cpus.at[cpu].is_empty;
}

static unsigned next_busy_cpu(const struct td_dat_buffer *buffer, unsigned cpu)
{
	while (is_empty(buffer, cpu))
		cpu++;
	return cpu;
}

struct td_error *td_dat_mark_missing(struct td_dat *dat, size_t buffer, unsigned first_cpu)
{
	for (unsigned cpu = first_cpu; cpu < dat->trace->info.cpu_count; cpu++)
		if (!is_empty(&dat->buffers.at[buffer], cpu))
			TD_TRY(td_dat_add_extent(dat,
						 (struct td_dat_extent){ buffer, cpu, .lacks_end = true }));
	return NULL;
}

static struct td_error *pick_buffer(struct td_dat *dat, size_t *index)
{
	for (*index = 0; *index < dat->buffers.count; ++*index) {
		const struct td_dat_buffer *buffer = &dat->buffers.at[*index];
		bool had_events = !buffer->cpus.count || next_busy_cpu(buffer, 0) < buffer->cpus.count;
		if (!buffer->is_located && had_events)
			return NULL;
	}
	char name[32];
	snprintf(name, sizeof(name), "recovered-%zu", *index);
	return td_dat_buffer(dat, name, index);
}

static struct td_error *add_stream(struct scan *scan, uint64_t start, uint64_t end, bool lacks_end)
{
	if (!scan->next_cpu)
		TD_TRY(pick_buffer(scan->dat, &scan->buffer));
	unsigned cpu = next_busy_cpu(&scan->dat->buffers.at[scan->buffer], scan->next_cpu);
	scan->next_cpu = cpu + 1;
	return td_dat_add_extent(scan->dat, (struct td_dat_extent){ scan->buffer, cpu, start, end - start,
								    .lacks_end = lacks_end });
}

/* Bytes beyond the end of the file read as zeros. */
static struct td_error *read_padded(const struct scan *scan, uint64_t offset, uint8_t *bytes, size_t size)
{
	size_t got;
	memset(bytes, 0, size);
	return td_read_at(scan->dat->fd, bytes, size, offset, &got);
}

/* Where the chunks of a stream at @start end; @start itself if no stream is there. */
static struct td_error *follow_chunks(const struct scan *scan, uint64_t start, uint64_t *end, bool *is_whole)
{
	const struct td_dat *dat = scan->dat;
	uint8_t bytes[TD_BLOCK_PROBE_SIZE];
	TD_TRY(read_padded(scan, start, bytes, 4));
	uint32_t left = td_load(bytes, 4, dat->big_endian);
	*end = start;
	for (struct td_packed_block block = { .offset = start + 4 }; left && block.offset < scan->end;
	     left--) {
		TD_TRY(read_padded(scan, block.offset, bytes, sizeof(bytes)));
		if (!td_block_probe(bytes, dat->codec.compression, dat->big_endian, &block))
			break;
		*end = block.offset = td_block_end(block);
	}
	*is_whole = !left;
	return NULL;
}

/* A compressed stream starts on a page boundary, with the count of its chunks. */
static struct td_error *scan_compressed(struct scan *scan, uint64_t at)
{
	while (at < scan->end) {
		uint64_t end;
		bool is_whole;
		TD_TRY(follow_chunks(scan, at, &end, &is_whole));
		if (end > at)
			TD_TRY(add_stream(scan, at, end, !is_whole));
		at = td_dat_round_up(td_max(end, at + 1), scan->page_size);
	}
	return NULL;
}

/* Plain streams have nothing between them, but time starts again with each. */
static struct td_error *scan_plain(struct scan *scan, uint64_t start)
{
	uint64_t latest = 0;
	for (uint64_t at = start; at + 8 <= scan->end; at += scan->page_size) {
		uint8_t bytes[8];
		TD_TRY(read_padded(scan, at, bytes, sizeof(bytes)));
		uint64_t ts = td_load(bytes, 8, scan->dat->big_endian);
		if (ts && ts < latest) {
			TD_TRY(add_stream(scan, start, at, false));
			start = at;
		}
		latest = ts ?: latest;
		scan->is_cut = !ts || scan->end == scan->dat->size;
	}
	return latest ? add_stream(scan, start, scan->end, scan->end == scan->dat->size) : NULL;
}

struct td_error *td_dat_recover_section(struct td_dat *dat, uint64_t start, uint64_t end, bool is_compressed)
{
	struct scan scan = {
		.dat = dat, .page_size = dat->trace->info.page_size, .end = end, .is_cut = end == dat->size
	};
	TD_TRY((is_compressed ? scan_compressed : scan_plain)(&scan, td_dat_round_up(start, scan.page_size)));
	if (!scan.next_cpu)
		return NULL;
	dat->buffers.at[scan.buffer].is_located = true;
	dat->buffers.at[scan.buffer].is_compressed = is_compressed;
	if (scan.is_cut)
		TD_TRY(td_dat_mark_missing(dat, scan.buffer, scan.next_cpu));
	return td_damage_note(&dat->trace->damage, "a CPU table is missing, so CPU numbers%s are inferred",
			      dat->buffers.count > 1 ? " and instances" : "");
}

struct td_error *td_dat_trim_zeros(struct td_dat *dat)
{
	uint8_t bytes[16 << 10];
	for (size_t got = 0; dat->size && !got;) {
		size_t size = td_min(dat->size, sizeof(bytes));
		TD_TRY(td_read_at(dat->fd, bytes, size, dat->size - size, &got));
		while (got && !bytes[got - 1])
			got--;
		dat->size -= size - got;
	}
	return NULL;
}
