/*
 * When the last cycle of a thread that exits was done. No timer marks that, and winding up can take longer
 * than any cycle. So it ends where the thread first does what it did in no cycle before: it sleeps, or makes
 * a new system call, or, where those are not recorded, uses more CPU time.
 */
#pragma once

#include "model/model.h"

struct td_last_cycle {
	int64_t utid;
	int64_t first_run_ts, run_ts; // when the thread's first cycle, and this one, began to run
	int64_t end; // the thread's exit, and then the answer
	bool has_calls; // found on the way
};

/** @cycles are in the order of their utids. */
struct td_error *td_last_cycles_end(struct td_model *model, struct td_last_cycle *cycles, size_t count);
