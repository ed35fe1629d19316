/*
 * An open trace file as the import sees it: what it says of itself, and its records in time order. Of
 * <td/trace.h>, it may use td_trace_close(), td_trace_damage(), td_trace_event_id() and td_trace_type(), the
 * last only while no other thread is in td_trace_merge_next().
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/stats.h"
#include "base/vec.h"
#include "format/event.h"
#include "read/task_log.h"

#define TD_DAT_MAGIC "\x17\x08\x44tracing"

/** The kernel's own counts; TD_UNKNOWN where the file has none. */
struct td_cpu_counts {
	int64_t overrun, dropped;
};

struct td_buffer_info {
	const char *name; // empty for the top one
	const char *clock; // as the file names it; NULL if it does not
	bool ticks; // times are not nanoseconds, after any conversion
	bool is_empty; // known to have no records
	int64_t resolution;
	int64_t ts_offset; // what DATE and OFFSET options added to the clock's own value
	struct td_cpu_counts *cpus; // cpu_count of them
};

struct td_saved_name {
	int32_t pid;
	const char *comm;
};

struct td_saved_tgid {
	int32_t pid, tgid;
};

struct td_recorded_map {
	int32_t tgid;
	uint64_t start, end;
	const char *path;
};

struct td_printk_format {
	uint64_t addr;
	const char *text; // unescaped
};

struct td_raw_option {
	uint16_t id;
	struct td_bytes data;
};

/** What the header of a latency tracer's text says: the longest delay that it saw, which its events show. */
struct td_worst_latency {
	const char *tracer; // irqsoff, preemptoff, preemptirqsoff, wakeup, wakeup_rt or wakeup_dl
	const char *comm, *started_at, *ended_at; // the last two name functions, and may be NULL
	int32_t pid; // that held the CPU up, or that waited
	uint32_t cpu;
	int64_t ts, dur;
};

/** A kind of event that the file describes. */
struct td_type_name {
	uint16_t id;
	const char *system, *name;
};

/** Does not change after opening. Strings are the file's raw bytes, and NULL where it does not tell. */
struct td_trace_info {
	const char *source_format; // "trace.dat v7"
	const char *compression, *recorder, *host, *kernel;
	const char *architecture; // as uname -m gives it
	unsigned cpu_count;
	unsigned long_size; // the kernel's; 0 for a text
	unsigned recorder_long_size; // 4 with a 32-bit userland; 0 where unknown
	unsigned page_size;
	bool big_endian;
	uint64_t data_size; // roughly, the bytes of all records once unpacked
	TD_VEC(struct td_buffer_info) buffers; // the top one first, even if empty
	TD_VEC(struct td_type_name) types; // each id once
	TD_VEC(struct td_saved_name) names;
	TD_VEC(struct td_saved_tgid) tgids; // like the names, of the last thread with each pid
	TD_VEC(struct td_recorded_map) maps;
	TD_VEC(struct td_printk_format) printk; // sorted by address, each once
	TD_VEC(struct td_raw_option) options;
	TD_VEC(struct td_worst_latency) worst_latencies; // in order of time
	const struct td_task_log *tasks; // of perf.data; NULL for other formats
};

struct td_read_options {
	bool strict; // fail on damage, rather than skip it and report a gap
	uint64_t clock_hz; // turn ticks into nanoseconds at this rate; 0 keeps them
	const struct td_observer *observer;
	struct td_stats *stats; // counted into while opening, and by td_trace_merge_next(); may be NULL
	const char *machine; // of a text with the events of several, the one to read; may be NULL
	bool unwind; // work out the user stacks that perf recorded as memory
	const char *sysroot; // where to find the files for that, or NULL
};

/** @fd is a plain, seekable file that stays the caller's. Errors do not name the file. */
struct td_error *td_trace_open_fd(int fd, const struct td_read_options *options, struct td_trace **trace);
TD_DEFINE_DROP(trace, struct td_trace, td_trace_close)

const struct td_trace_info *td_trace_info(const struct td_trace *trace);
/** The name that the file saved for @pid; "<idle>" for 0, and "<...>" if it has none. */
const char *td_trace_saved_name(const struct td_trace *trace, int32_t pid);
/** The kernel's constant string at @addr, or NULL if the file did not save it. */
const char *td_printk_text(const struct td_trace_info *info, uint64_t addr);
/** Append the text of /proc/kallsyms, which is read only when asked for. */
struct td_error *td_trace_kallsyms(struct td_trace *trace, struct td_buf *text);

typedef struct td_error *td_line_visitor(void *context, uint64_t number, struct td_bytes line);
/** Call @visit for each line of a text trace that was not understood, in order. */
struct td_error *td_trace_unread_lines(struct td_trace *trace, td_line_visitor *visit, void *context);

/**
 * The next record in merge order (time, then buffer and CPU), or NULL at the end. It lasts until the next
 * call. A gap comes as soon as it begins, with its end known: right after the record before it, or
 * before every event if it precedes a CPU's first.
 */
struct td_error *td_trace_merge_next(struct td_trace *trace, const struct td_record **record);
/** Start the merge again. What is read a second time is neither counted nor warned of twice. */
struct td_error *td_trace_merge_rewind(struct td_trace *trace);
/** How much of the file the merge has read. */
void td_trace_merge_progress(const struct td_trace *trace, uint64_t *done, uint64_t *total);

/** Append the raw text of a record whose type has_message. Any thread may call it at any time. */
void td_record_message(const struct td_trace *trace, const struct td_record *record, struct td_buf *out);
