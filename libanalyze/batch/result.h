/* One trace's result: a head that says what it was made from, and then that trace's rows of fleet.db. */
#pragma once

#include "batch/candidate.h"
#include "batch/rows.h"
#include "model/fleet.h"

/** A result's rows are tagged with their table (model/fleet.h), and lack the trace's id. */
enum {
	TD_RESULT_HEAD = TD_FLEET_TABLE_COUNT,
};

enum td_trace_status {
	TD_TRACE_OK,
	TD_TRACE_PARTIAL,
	TD_TRACE_FAILED,
	TD_TRACE_NONE, // its import showed that the file is no trace
};

/** When a failure is worth another try, though trace and settings are the same. */
enum td_retry {
	TD_RETRY_NEVER,
	TD_RETRY_WITH_MORE_TIME,
	TD_RETRY_ALWAYS, // the machine was at fault
};

/** Which content a file had. All are TD_UNKNOWN if there was no such file. */
struct td_stamp {
	int64_t size, mtime, ctime;
	int64_t hash; // TD_UNKNOWN until td_stamp_hash()
};

struct td_stamp td_stamp_take(const char *path);
void td_stamp_hash(const char *path, struct td_stamp *stamp);

struct td_result_head {
	struct td_stamp stamp;
	enum td_trace_status status;
	const char *error; // any bytes; or NULL
	enum td_retry retry;
	enum td_outcome outcome;
	const char *caveat; // why its figures are not those of the whole trace by this release; or NULL
};

/** @rows may be NULL. */
struct td_error *td_result_save(const struct td_batch *batch, const struct td_batch_file *file,
				const struct td_result_head *head, const struct td_buf *rows);

/** A trace with no valid result has a failure that says so. All zeros is ready to load. */
struct td_result {
	bool is_trace; // if not, only is_doubtful is set
	bool is_doubtful; // see batch/candidate.h
	bool needs_work;
	bool was_touched; // the trace is as it was, but its rights may have changed
	struct td_result_head head;
	struct td_rows rows;
	struct td_buf file;
};

/** @result may hold an earlier one, which is replaced. */
void td_result_load(const struct td_batch *batch, const struct td_batch_file *file, struct td_result *result);
/** The worst of the budgets. None can be judged on a trace that failed. */
enum td_outcome td_result_outcome(const struct td_batch *batch, const struct td_result *result);
void td_result_free(struct td_result *result);
#define td_drop_result td_result_free

/** Count @result in @summary, and warn of the first few that are amiss. */
void td_result_count(struct td_batch *batch, const struct td_batch_file *file, const struct td_result *result,
		     struct td_batch_summary *summary);
/** All results are counted: say how many were not warned of, and warn of none again. */
void td_results_counted(struct td_batch *batch);
