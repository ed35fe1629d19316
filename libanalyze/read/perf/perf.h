/*
 * perf.data as a source of records, and what its parts share. The file mixes all CPUs, in stretches that perf
 * copied from their ring buffers. One pass finds those runs, and each CPU's stream then merges its own.
 *
 *	perf.c		the file's header; describe.c sums up what the trace says of itself
 *	features.c	the sections after the data: host, names, build ids, event formats
 *	events.c	the events that were opened, and their types in the catalog
 *	sample.c	taking a record apart
 *	scan.c		the pass over the records: unpacking, and going past damage
 *	records.c	what each of the kernel's records tells; tool_records.c has perf's own
 *	salvage.c	the scheduler's events in a file that has lost their formats
 *	runs.c		each CPU's runs and gaps
 *	tasks.c		names, births and exits; maps.c has the mappings over time
 *	stream.c	runs as records; chains.c has their stacks
 */
#pragma once

#include "read/dat/cursor.h"
#include "read/perf/abi.h"
#include "read/source.h"
#include "symbol/maps.h"

/** docs/perf.md lists these. */
enum {
	TD_PERF_MAX_EVENTS = 16384,
	TD_PERF_MAX_IDS = 1 << 22,
	TD_PERF_MAX_RUNS = 1 << 23,
	TD_PERF_MAX_NOTES = 1 << 23,
};

/** One perf_event_attr. */
struct td_perf_event {
	uint32_t kind; // PERF_TYPE_*
	uint64_t config, period; // the period is 0 where a frequency was asked for
	uint64_t sample_type, read_format, branch_type, user_registers;
	bool has_frequency, has_sample_ids, is_inherited, starts_at_exec, writes_backward;
	int64_t clock_id; // or TD_UNKNOWN for perf's own
	const char *name; // NULL if the file does not tell
	bool occurs, lacks_cpu;
	bool skips; // a tracepoint that was sampled, as with perf record -F
	bool has_twin; // its tracepoint was opened twice
	uint8_t misfits; // see salvage.c
	const struct td_event_type *type; // once the pass is over, if it occurs or can
};

/** An event as opened on one CPU, or for one thread. */
struct td_perf_id {
	struct td_perf_event *event;
	int64_t cpu; // or TD_UNKNOWN
	const struct td_perf_event *usual; // the event again, if it is a tracepoint with usual samples
};

/** A whole record, with its header. */
struct td_perf_record {
	uint32_t type;
	uint16_t misc, size;
	const uint8_t *data;
};

/** What a sample has, or the end of any other of the kernel's records. Bytes point into the record. */
struct td_perf_sample {
	struct td_perf_event *event;
	const struct td_perf_id *id; // or NULL
	int64_t ts, cpu; // or TD_UNKNOWN
	int32_t tgid, pid; // -1 if unknown, as for a task that is exiting
	uint64_t ip, addr, period, weight, data_source, register_abi;
	struct td_bytes counts, chain, raw, branches, registers, stack;
};

enum td_perf_run_kind {
	TD_RUN_IN_FILE,
	TD_RUN_COPIED, // to the scratch file
	TD_RUN_GAP,
};

/** Records of one CPU in order of time, among others that streams pass over; or a gap. */
struct td_perf_run {
	int64_t ts; // of its first record; for a gap, of the record before
	uint64_t order; // how many bytes of records come before it
	union {
		uint64_t offset;
		int64_t lost; // or TD_UNKNOWN
	};
	uint32_t size;
	uint8_t kind, gap_kind;
};

struct td_perf_cpu {
	TD_VEC(struct td_perf_run) runs; // by time, once the pass is over
	int64_t last_ts, latest_ts; // of its last record in the file, and the highest
	bool is_open; // its last run may grow
	struct td_buf copied; // that run's records, if it is not in the file
	int64_t lost, lost_by_totals;
};

/** A COMM, FORK, EXIT or MMAP record. */
struct td_perf_note {
	int64_t ts; // 0 if from before the recording
	uint32_t type, order;
	int32_t tgid, pid, parent_tgid, parent_pid;
	uint16_t misc;
	bool awaits_return, ends_old_program; // see maps.c
	const char *text, *build_id;
	uint64_t start, size, file_offset;
};

/** A thread that is known by its samples, under the pid that the file gives it. */
struct td_perf_thread {
	int32_t tgid;
	int32_t global_pid; // as tracepoints have it; 0 until one does
};

struct td_perf {
	struct td_trace_source source;
	struct td_trace *trace;
	int fd, scratch;
	uint64_t size, scratch_size;
	bool big_endian, lacks_formats;

	TD_VEC(struct td_perf_event *) events;
	struct td_map ids;
	bool is_timed; // some event's samples have times; otherwise ts counts the changes of tasks
	const struct td_event_type *switch_type;
	uint64_t kallsyms_at; // in the file, where old versions saved them; or 0

	TD_VEC(struct td_perf_cpu) cpus;
	TD_VEC(struct td_perf_run) gaps; // on unknown CPUs
	size_t run_count;
	int64_t last_cpu; // whose run in the file reaches the record at hand; or TD_UNKNOWN
	uint64_t order; // of the record at hand
	int64_t now; // the latest record's time

	// What tells how much of the machine was recorded:
	bool names_tasks, names_all_tasks, names_cpus;
	bool may_name_tasks; // by the command line, for versions that tell no better
	size_t listed_cpus, online_cpus; // 0 if unknown
	bool has_switches, has_cpu_switches, switches_lack_cpu, has_cpu_numbers;
	bool has_counts, has_hardware_trace, has_off_cpu_totals, is_of_folder; // to say what is not read
	bool in_namespace; // perf ran in a pid namespace, and tracepoints have other pids than it saw

	struct td_map threads; // by pid
	TD_VEC(struct td_perf_note) notes;
	struct td_strings texts;
	struct td_map build_ids; // by the id of the path in texts
	struct td_task_log log;

	struct td_strings stacks, chains, deferred_stacks;
	struct td_map deferred; // user stacks, by cookie
	td_addresses frames[2]; // of the chain at hand: the kernel's, and the user's
	struct td_unwinder *unwinder;
	uint64_t run_memory; // that streams hold
	void *spare_run; // the last one's memory; if it were freed, the heap would shrink and grow all the
			 // time
};

static inline uint64_t td_perf_load(const struct td_perf *perf, const uint8_t *at, unsigned size)
{
	return td_load(at, size, perf->big_endian);
}

/** The header at @at, unchecked. */
static inline struct td_perf_record td_perf_record_at(const struct td_perf *perf, const uint8_t *at)
{
	if (td_unlikely(perf->big_endian))
		return (struct td_perf_record){ td_load(at, 4, true), td_load(at + 4, 2, true),
						td_load(at + 6, 2, true), at };
	return (struct td_perf_record){ td_load(at, 4, false), td_load(at + 4, 2, false),
					td_load(at + 6, 2, false), at };
}

static inline bool td_perf_is_switch(uint32_t type)
{
	return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/** Whether the samples of @event hold a tracepoint's record. */
static inline bool td_perf_is_tracepoint(const struct td_perf_event *event)
{
	return event->kind == PERF_TYPE_TRACEPOINT && event->sample_type & PERF_SAMPLE_RAW &&
	       event->config <= UINT16_MAX;
}

/**
 * The event of @sample, if the @room bytes there begin with a whole, usual one; otherwise NULL. Nearly all
 * records of a large file are such, so both passes take them without td_perf_read_sample().
 */
static inline const struct td_perf_event *
td_perf_usual_event(const struct td_perf *perf, const struct td_perf_usual_sample *sample, size_t room)
{
	if (room < sizeof(*sample) || sample->type != PERF_RECORD_SAMPLE || sample->size > room ||
	    sample->raw_size < sizeof(*sample) - TD_PERF_USUAL_RAW ||
	    (uint64_t)TD_PERF_USUAL_RAW + sample->raw_size > sample->size)
		return NULL;
	const struct td_perf_id *id = td_map_get(&perf->ids, sample->identifier);
	return id ? id->usual : NULL;
}

/** What tracepoints call the task that perf saw as @pid; -1 if that is unknown. */
static inline int32_t td_perf_global_pid(const struct td_perf *perf, int32_t pid)
{
	if (td_likely(!perf->in_namespace))
		return pid;
	const struct td_perf_thread *thread = pid > 0 ? td_map_get(&perf->threads, pid) : NULL;
	return thread && thread->global_pid ? thread->global_pid : -1;
}

/** A copy that lasts of the text in @room bytes. */
static inline struct td_error *td_perf_keep_text(struct td_perf *perf, const void *bytes, size_t room,
						 const char **text)
{
	const struct td_string *kept = td_strings_add(&perf->texts, bytes, strnlen(bytes, room));
	*text = kept ? kept->text : NULL;
	return kept ? NULL : td_error_nomem();
}

/* features.c */
struct td_error *td_perf_read_feature(struct td_perf *perf, uint64_t id, struct td_cursor *section);
/** @body follows the header of a build id's record. */
struct td_error *td_perf_read_build_id(struct td_perf *perf, unsigned misc, struct td_cursor *body);

/* events.c */
struct td_error *td_perf_add_event(struct td_perf *perf, struct td_bytes attr, struct td_cursor *ids);
/** Give each event its type, after the pass. */
struct td_error *td_perf_make_types(struct td_perf *perf);

enum {
	TD_PERF_MADE_SIZE = 48,
};

/** Lay out the record of an event that is no tracepoint, as its type says. Both give its size. */
size_t td_perf_make_sample(const struct td_perf *perf, const struct td_perf_sample *sample, unsigned misc,
			   int32_t pid, uint8_t made[TD_PERF_MADE_SIZE]);
size_t td_perf_make_switch(const struct td_perf *perf, const struct td_perf_record *record, int32_t pid,
			   uint8_t made[TD_PERF_MADE_SIZE]);

/* sample.c: both are false for a record that does not fit its event. */
bool td_perf_read_sample(const struct td_perf *perf, const struct td_perf_record *record,
			 struct td_perf_sample *sample);
/** For the kernel's other records. *@body is what lies between the header and these fields. */
bool td_perf_read_sample_id(const struct td_perf *perf, const struct td_perf_record *record,
			    struct td_perf_sample *sample, struct td_bytes *body);
/** The count and id of a group's @member in @sample. False past the last. */
bool td_perf_read_count(const struct td_perf *perf, const struct td_perf_sample *sample, size_t member,
			uint64_t *count, uint64_t *id);

/* scan.c */
/** Go through the records from @start to @end. *@is_cut tells whether the last one lacks its end. */
struct td_error *td_perf_scan(struct td_perf *perf, uint64_t start, uint64_t end, bool *is_cut);

/* records.c */
#define TD_PERF_UNPACKED UINT64_MAX
/** @offset is where the file has it, or TD_PERF_UNPACKED. TD_E_CORRUPT means that only this record is bad. */
struct td_error *td_perf_take_record(struct td_perf *perf, const struct td_perf_record *record,
				     uint64_t offset);

/** Take those of the records in @bytes that only make the last one's run longer. Gives their size. */
size_t td_perf_take_usual_samples(struct td_perf *perf, struct td_bytes bytes, uint64_t offset);

/* tool_records.c */
struct td_error *td_perf_take_tool_record(struct td_perf *perf, const struct td_perf_record *record);

/* describe.c */
/** Fill in the trace's info, types and log of tasks, after the pass. */
struct td_error *td_perf_describe(struct td_perf *perf);

/* salvage.c: the first for each sample of a file that has no formats, and the second after the pass. */
void td_perf_check_shape(const struct td_perf *perf, const struct td_perf_sample *sample);
struct td_error *td_perf_recover_formats(struct td_perf *perf);

/* runs.c */
struct td_error *td_perf_count_cpus(struct td_perf *perf, uint64_t count);
/** Add a record of the time perf->now to the runs of the CPU @number. */
struct td_error *td_perf_add_to_run(struct td_perf *perf, size_t number, const struct td_perf_record *record,
				    uint64_t offset, bool is_timed);
/** How far from @offset on records of perf->last_cpu may start, to be added with td_perf_lengthen_run(). */
size_t td_perf_room_in_run(const struct td_perf *perf, uint64_t offset);
/** The last record's run goes on to @end in the file, and to the time perf->now. */
void td_perf_lengthen_run(struct td_perf *perf, uint64_t end);
/** A gap after what @cpu has so far; for TD_UNKNOWN, on every CPU at the time @ts. */
struct td_error *td_perf_add_gap(struct td_perf *perf, int64_t cpu, int64_t ts, enum td_gap_kind kind,
				 int64_t lost);
struct td_error *td_perf_finish_runs(struct td_perf *perf);

/* tasks.c and maps.c: from the notes, in this order. */
struct td_error *td_perf_log_tasks(struct td_perf *perf);
struct td_error *td_perf_log_maps(struct td_perf *perf);
/** What @tgid had at @addr at @ts, or NULL. */
const struct td_timed_map *td_perf_find_map(const struct td_perf *perf, int32_t tgid, int64_t ts,
					    uint64_t addr);

/* chains.c */
/** Keep the user stack of a TD_PERF_DEFERRED_CHAIN record for the samples that refer to it. */
struct td_error *td_perf_defer_chain(struct td_perf *perf, struct td_cursor *body);
/** *@chain is NULL if the sample has no frames. */
struct td_error *td_perf_read_chain(struct td_perf *perf, const struct td_perf_sample *sample, unsigned misc,
				    const struct td_call_chain **chain);

/* stream.c */
struct td_error *td_perf_open_stream(struct td_trace_source *source, size_t index, struct td_stream **opened);
