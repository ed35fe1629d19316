/* One import of a trace: what its steps share. */
#pragma once

#include "import/event_table.h"
#include "import/selector.h"
#include "import/table_names.h"

enum {
	TD_TYPE_IDS = UINT16_MAX + 1,
};

struct td_type_tally {
	const struct td_event_type *type; // NULL until it occurs
	struct td_event_table *table; // NULL until one is selected
	int64_t kept, skipped;
	bool wanted;
	uint8_t stage; // that writes its rows
	struct td_event *last; // its last selected event in the batch that is being read, or NULL
};

struct td_cpu_tally {
	int64_t first_ts, last_ts, events;
};

struct td_cpu_gap {
	uint32_t buffer, cpu;
	struct td_gap gap;
};

struct td_import_job {
	const struct td_import_options *options;
	struct td_trace *trace;
	const struct td_trace_info *info;
	struct td_loader *loader;
	struct td_tracking *tracking;
	struct td_selector selector;
	struct td_table_names table_names;
	struct td_stats stats;
	struct td_type_tally *types; // by id
	uint16_t highest_id; // of those that occurred
	struct td_cpu_tally *cpus; // by buffer, then CPU
	TD_VEC(struct td_cpu_gap) gaps;
	int64_t events;
};

static inline struct td_cpu_tally *td_job_cpu(const struct td_import_job *job, size_t buffer, size_t cpu)
{
	return &job->cpus[buffer * job->info->cpu_count + cpu];
}

/** Read, track and store every event (pipeline.c). */
struct td_error *td_import_events(struct td_import_job *job, unsigned jobs);
/** Append the tables that describe the recording, and sum it up (describe.c). */
struct td_error *td_import_describe(struct td_import_job *job, struct td_import_summary *summary);
