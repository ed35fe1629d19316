/* The work on one trace, which has a process to itself. */
#pragma once

#include "batch/result.h"

struct td_batch_task {
	const struct td_batch_file *file;
	struct td_stamp stamp; // from before it was read
	unsigned threads;
};

/** Write the trace's report and its result. A trace that fails has a result too, and is no error. */
struct td_error *td_batch_analyse(const struct td_batch *batch, struct td_batch_task task);
/** Replace all that was made of the trace by a result that says why it failed. */
struct td_error *td_batch_give_up(const struct td_batch *batch, const struct td_batch_task *task,
				  const char *reason, enum td_retry retry);

/** Append the rows of latency and of td_trace_latency. */
struct td_error *td_batch_latency_rows(struct td_db *db, const struct td_scope *scope, struct td_buf *rows);
