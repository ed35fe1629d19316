/* What perf.data tells of tasks apart from its events: births, names, exits and mappings. */
#pragma once

#include "base/vec.h"

enum td_task_change_kind {
	TD_TASK_FORK,
	TD_TASK_RENAME,
	TD_TASK_EXEC, // a new name too
	TD_TASK_EXIT,
};

struct td_task_change {
	int64_t ts;
	enum td_task_change_kind kind;
	int32_t pid, tgid, parent_pid;
	const char *old_comm, *comm; // raw, or NULL; of a fork, comm is the parent's
};

/** Addresses that a process had mapped for a time. Those of one process never overlap at one time. */
struct td_timed_map {
	int32_t tgid;
	int64_t start_ts, end_ts; // TD_UNKNOWN where open
	uint64_t start, end, file_offset;
	const char *path; // raw
	const char *build_id; // in hex, or NULL
};

/** The kernel that ran: its build id in hex, and where one of its symbols was. NULL where unknown. */
struct td_kernel_identity {
	const char *build_id, *anchor;
	uint64_t anchor_addr;
};

/** Which tasks the recorder watched. */
enum td_recording_scope {
	TD_SCOPE_MACHINE,
	TD_SCOPE_CPUS, // all tasks, but only on the CPUs that have events
	TD_SCOPE_TASKS, // some tasks: a sched_switch shows them leave a CPU, but never arrive
};

struct td_task_log {
	enum td_recording_scope scope;
	bool uses_switch_records; // scheduling comes from perf:context_switch, and not from sched_switch
	bool has_chains; // some event was recorded with its stacks
	TD_VEC(struct td_task_change) changes; // by time; none from before the recording
	TD_VEC(struct td_timed_map) maps; // by tgid, then start
	struct td_kernel_identity kernel;
	const char *unwind_sysroot; // the real path, or "" for none; NULL if no stack was saved as memory
	// By CPU, the time of its last event. perf starts and stops the CPUs one after another.
	const int64_t *last_ts;
};
