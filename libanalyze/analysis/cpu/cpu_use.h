/* How busy each CPU was over a window of time, and which threads used the CPUs. */
#pragma once

#include "analysis/cpu/columns.h"
#include "model/database/selection.h"
#include "model/history.h"

enum {
	TD_LOAD_COLUMNS = 120,
};

struct td_load {
	int64_t busy, known; // known is the time of which the trace tells what ran
};

static inline void td_load_add(struct td_load *sum, struct td_load load)
{
	sum->busy = td_time_add(sum->busy, load.busy);
	sum->known = td_time_add(sum->known, load.known);
}

static inline double td_load_percent(struct td_load load)
{
	return load.known ? 100.0 * load.busy / load.known : 0;
}

struct td_cpu_load {
	int64_t number;
	int64_t slices; // of threads other than idle
	int64_t opening_utid, opening_time; // before its first switch, for which sched_slice has no row
	struct td_load total, columns[TD_LOAD_COLUMNS];
};

struct td_thread_load {
	int64_t utid, pid, time, slices;
};

/** Set the first member, and leave the rest zero. */
struct td_cpu_use {
	struct td_columns columns; // at most TD_LOAD_COLUMNS

	TD_VEC(struct td_cpu_load *) cpus;
	TD_VEC(struct td_thread_load *) threads; // the busiest first, and none that is idle
	struct td_arena arena;
};

/** Every thread on the CPUs of @scope counts, whichever it selects. Slices that lost events cut do not. */
struct td_error *td_cpu_use_measure(struct td_history *history, const struct td_scope *scope,
				    struct td_cpu_use *use);
void td_cpu_use_free(struct td_cpu_use *use);
#define td_drop_cpu_use td_cpu_use_free
