/*
 * trace.dat as a source of records, and what its parts share.
 *
 *	open.c		the file's header, and the order in which the rest is read
 *	dat.c		buffers, CPUs and limits, for all the other parts
 *	v6.c, v7.c	where each version keeps its blocks, options and CPU tables
 *	blocks.c	formats, saved command lines, printk formats
 *	options.c	the options
 *	recover.c	finding the streams of a file that has lost a CPU table
 *	latency.c	the text that a latency tracer leaves in place of streams
 *	coverage.c	finding the streams that a CPU table leaves out
 *	kallsyms.c	kernel symbols, also for the events of an earlier boot
 *	machines.c	what the options say of hosts, guests and boots
 *	blk.c		a format for the blk tracer's records
 *	pages.c		a stream's bytes, unpacked, as pages
 *	ahead.c		unpacking on another thread
 *	records.c	pages as records
 */
#pragma once

#include "format/limits.h"
#include "read/dat/clock.h"
#include "read/dat/codec.h"
#include "read/source.h"

/** The ids of options, and of the sections that some of them point at. */
enum td_dat_id {
	TD_DAT_OPTIONS, // as an option, it ends the list
	TD_DAT_DATE,
	TD_DAT_CPUSTAT,
	TD_DAT_BUFFER,
	TD_DAT_TRACECLOCK,
	TD_DAT_UNAME,
	TD_DAT_HOOK,
	TD_DAT_OFFSET,
	TD_DAT_CPUCOUNT,
	TD_DAT_VERSION,
	TD_DAT_PROCMAPS,
	TD_DAT_TRACEID,
	TD_DAT_TIME_SHIFT,
	TD_DAT_GUEST,
	TD_DAT_TSC2NSEC,
	TD_DAT_STRINGS,
	TD_DAT_HEADERS,
	TD_DAT_FTRACE_FORMATS,
	TD_DAT_EVENT_FORMATS,
	TD_DAT_KALLSYMS,
	TD_DAT_PRINTK,
	TD_DAT_CMDLINES,
	TD_DAT_BUFFER_TEXT,
	TD_DAT_BTF,
	TD_DAT_LAST_BOOT_INFO,
	TD_DAT_MODULES,
	TD_DAT_ID_COUNT,
	TD_DAT_SAVED_TGIDS = 32, // only from the trace-cmd that comes with gpuvis
};

struct td_dat_range {
	uint64_t start, end;
};

struct td_dat_cpu {
	struct td_cpu_counts counts;
	bool is_empty; // by the kernel's counts
	int64_t events; // that were read from it or still lay in it; or TD_UNKNOWN
};

struct td_dat_buffer {
	const char *name, *clock;
	uint64_t offset; // of its section or, in version 6, its CPU table
	struct td_dat_range data; // the part of the file that its streams fill
	unsigned page_size;
	bool is_compressed;
	bool is_located; // its streams are known
	TD_VEC(struct td_dat_cpu) cpus; // those that the kernel's counts tell of
};

/** Where a compressed chunk is, in the file and in its stream's plain bytes. */
struct td_dat_chunk {
	uint64_t offset, position;
	uint32_t previous_size; // of the last sound chunk before it
};

/** Where one CPU's stream is. */
struct td_dat_extent {
	uint32_t buffer, cpu;
	uint64_t offset, size; // as stated
	uint64_t bound; // where the next stream starts, or the file ends
	bool lacks_start;
	bool lacks_end; // it is known to have been longer
	uint64_t faults_told; // so that reading it again does not repeat them
	TD_VEC(struct td_dat_chunk) chunks; // those read so far
};

struct td_dat {
	struct td_trace_source source;
	struct td_trace *trace;
	int fd;
	uint64_t size;
	unsigned version;
	bool big_endian;
	struct td_codec codec;
	struct td_dat_ahead *ahead; // or NULL
	struct td_clock clock;
	TD_VEC(struct td_dat_buffer) buffers;
	TD_VEC(struct td_dat_extent) extents;
	uint64_t blocks[TD_DAT_ID_COUNT]; // where each is: its section, in version 7; 0 if absent
	const char *clock_name; // from the TRACECLOCK option
	bool has_clock_option;
	size_t counted_buffer; // the one that CPUSTAT options are about
	size_t format_count;
	uint64_t earlier_text; // where _text was, if all events are from an earlier boot; or 0
	uint64_t unpacked_size, page_memory; // held against the limits
};

static inline uint64_t td_dat_round_up(uint64_t offset, uint64_t page_size)
{
	return (offset + page_size - 1) / page_size * page_size;
}

/** Whether the file holds a latency tracer's text, in place of records. Then it has no streams. */
static inline bool td_dat_holds_text(const struct td_dat *dat)
{
	return dat->blocks[TD_DAT_BUFFER_TEXT] && !dat->extents.count;
}

/** Make the trace.dat file at trace->fd the source of @trace. */
struct td_error *td_dat_open(struct td_trace *trace);

/* dat.c */
struct td_cursor td_dat_cursor(const struct td_dat *dat, uint64_t at, const char *what);
/** The buffer called @name, which is added if it is new. */
struct td_error *td_dat_buffer(struct td_dat *dat, const char *name, size_t *index);
/** Make room for at least @count CPUs. */
struct td_error *td_dat_count_cpus(struct td_dat *dat, uint64_t count);
struct td_error *td_dat_add_extent(struct td_dat *dat, struct td_dat_extent extent);
int td_dat_compare_offsets(const void *a, const void *b); // of two extents
struct td_error *td_dat_check_page_size(uint64_t size);
/** Whether the file leaves the times of @buffer in some other unit than nanoseconds. */
bool td_dat_counts_ticks(const struct td_dat *dat, const struct td_dat_buffer *buffer);
/** Account for @size more bytes out of the decompressor. */
struct td_error *td_dat_count_unpacked(struct td_dat *dat, uint64_t size);

/* v6.c and v7.c: @file is after the common header. */
struct td_error *td_dat_read_v6(struct td_dat *dat, struct td_cursor *file);
struct td_error *td_dat_read_v7(struct td_dat *dat, struct td_cursor *file);
/** A cursor on the content of the version 7 section @id at @offset, as the file has it. */
struct td_error *td_dat_find_section(const struct td_dat *dat, enum td_dat_id id, uint64_t offset,
				     struct td_cursor *content, bool *is_compressed);
/** A cursor on the plain content of the version 7 section @id at @offset. Any thread may call it. */
struct td_error *td_dat_open_section(const struct td_dat *dat, enum td_dat_id id, uint64_t offset,
				     struct td_cursor *content);

/* blocks.c: the blocks from TD_DAT_HEADERS to TD_DAT_CMDLINES. Kernel symbols are skipped. */
struct td_error *td_dat_read_block(struct td_dat *dat, enum td_dat_id id, struct td_cursor *block);
const char *td_dat_block_name(enum td_dat_id id);

/* options.c */
struct td_error *td_dat_read_option(struct td_dat *dat, unsigned id, struct td_bytes payload);
/** Set *@name to the bracketed one in a @list of clocks, if there is one. */
struct td_error *td_dat_pick_clock(struct td_dat *dat, struct td_bytes list, const char **name);

/* recover.c */
/** Find the streams from @start to @end, in a data section that no CPU table points at. */
struct td_error *td_dat_recover_section(struct td_dat *dat, uint64_t start, uint64_t end, bool is_compressed);
/** Give each CPU of @buffer from @first_cpu on that had events an empty stream that lacks its end. */
struct td_error *td_dat_mark_missing(struct td_dat *dat, size_t buffer, unsigned first_cpu);
/** Take zeros off the end of the file, as if it were cut where they begin. */
struct td_error *td_dat_trim_zeros(struct td_dat *dat);

/* latency.c */
/** Set *@copy to a scratch file with that text, for the caller to close even on failure. */
struct td_error *td_dat_copy_text(struct td_dat *dat, int *copy);

/* coverage.c */
/** In a file that seems whole, find the streams in each buffer's data that its CPU table lacks. */
struct td_error *td_dat_recover_unlisted(struct td_dat *dat);

/* kallsyms.c */
/** If all events are from an earlier boot, set earlier_text and make the trace's info fit that boot. */
struct td_error *td_dat_restore_boot(struct td_dat *dat);
/** The source's kallsyms(): the symbols as they were when the events were recorded. */
struct td_error *td_dat_kallsyms(struct td_trace_source *source, struct td_buf *text);

/* blk.c */
struct td_error *td_dat_describe_blk(struct td_dat *dat);

/* records.c */
struct td_error *td_dat_open_stream(struct td_trace_source *source, size_t index, struct td_stream **stream);
