#include "batch/result.h"

#include "base/file.h"
#include "base/times.h"
#include "batch/folder.h"
#include "model/database/source.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
	MAX_COMPLAINTS = 20,
};

enum head_cell {
	FINGERPRINT,
	TIMEOUT,
	SIZE,
	MTIME,
	CTIME,
	HASH,
	STATUS,
	ERROR,
	RETRY,
	OUTCOME,
	CAVEAT,
};

struct td_stamp td_stamp_take(const char *path)
{
	// An NFS client asks the server when a file is opened, but may answer stat() from its cache.
	struct stat status;
	td_scoped(fd) int fd = stat(path, &status) || !S_ISREG(status.st_mode)
				       ? -1
				       : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 ? stat(path, &status) : fstat(fd, &status))
		return (struct td_stamp){ TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN };
	return (struct td_stamp){ status.st_size, td_timespec_ns(status.st_mtim),
				  td_timespec_ns(status.st_ctim), TD_UNKNOWN };
}

void td_stamp_hash(const char *path, struct td_stamp *stamp)
{
	td_scoped(fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct td_source source;
	td_scoped(error) struct td_error *unreadable = td_source_identify(fd, &source);
	if (fd >= 0 && !unreadable)
		stamp->hash = (int64_t)source.hash;
}

/* A new ctime may be a chmod, or new content under the old mtime. Only then is the file read. */
static bool is_unchanged(const char *path, const struct td_stamp *then, struct td_stamp now)
{
	if (now.size != then->size || now.mtime != then->mtime)
		return false;
	if (now.ctime == then->ctime)
		return true;
	td_stamp_hash(path, &now);
	return now.hash == then->hash && now.hash != TD_UNKNOWN;
}

struct td_error *td_result_save(const struct td_batch *batch, const struct td_batch_file *file,
				const struct td_result_head *head, const struct td_buf *rows)
{
	const struct td_value cells[] = {
		[FINGERPRINT] = td_integer(batch->settings.fingerprint),
		[TIMEOUT] = td_integer(batch->timeout),
		[SIZE] = td_integer(head->stamp.size),
		[MTIME] = td_integer(head->stamp.mtime),
		[CTIME] = td_integer(head->stamp.ctime),
		[HASH] = td_integer(head->stamp.hash),
		[STATUS] = td_integer(head->status),
		[ERROR] = td_text(head->error),
		[RETRY] = td_integer(head->retry),
		[OUTCOME] = td_integer(head->outcome),
		[CAVEAT] = td_text(head->caveat),
	};
	td_scoped(buf) struct td_buf all = { 0 };
	td_scoped(buf) struct td_buf packed = { 0 };
	td_rows_add(&all, TD_RESULT_HEAD, cells, td_countof(cells));
	if (rows) {
		TD_TRY(td_buf_check(rows));
		td_buf_add(&all, td_buf_text(rows), rows->size);
	}
	td_rows_pack(&all, &packed);
	return td_folder_save(td_product_path(batch, file, TD_PRODUCT_RESULT).text, file->path, &packed,
			      false);
}

static bool is_below(const struct td_batch_row *row, enum head_cell cell, uint64_t limit)
{
	return (uint64_t)td_row_integer(row, cell) < limit;
}

static bool read_head(struct td_result *result, struct td_batch_row *row)
{
	if (!td_rows_unpack(&result->file, &result->rows) || !td_rows_next(&result->rows, row) ||
	    !is_below(row, STATUS, TD_TRACE_NONE + 1) || !is_below(row, OUTCOME, TD_BUDGET_EXCEEDED + 1))
		return false;
	result->head = (struct td_result_head){
		{ td_row_integer(row, SIZE), td_row_integer(row, MTIME), td_row_integer(row, CTIME),
		  td_row_integer(row, HASH) },
		.status = td_row_integer(row, STATUS),
		.error = td_row_text(row, ERROR),
		.retry = td_row_integer(row, RETRY),
		.outcome = td_row_integer(row, OUTCOME),
		.caveat = td_row_text(row, CAVEAT),
	};
	return true;
}

static bool lacks_report(const struct td_batch *batch, const struct td_batch_file *file)
{
	return !batch->settings.no_reports &&
	       access(td_product_path(batch, file, TD_PRODUCT_REPORT).text, F_OK);
}

/* NULL if there is a valid result, or else why not. One whose trace is gone is good enough for a merge. */
static const char *read_result(const struct td_batch *batch, const struct td_batch_file *file,
			       struct td_result *result)
{
	td_buf_truncate(&result->file, 0);
	struct td_batch_path path = td_product_path(batch, file, TD_PRODUCT_RESULT);
	td_scoped(error) struct td_error *unreadable = td_file_read(path.text, SIZE_MAX / 2, &result->file);
	struct td_batch_row row;
	if (unreadable)
		return access(path.text, F_OK) ? "not analysed yet; run the batch again"
					       : "its result cannot be read; check the rights of results/";
	if (!read_head(result, &row))
		return "its result is damaged; run the batch again";
	if (td_row_integer(&row, FINGERPRINT) != batch->settings.fingerprint)
		return "not analysed with these options and this release yet; run the batch again";
	const struct td_result_head *head = &result->head;
	struct td_stamp now = td_stamp_take(file->path);
	if (now.size != TD_UNKNOWN && !is_unchanged(file->path, &head->stamp, now))
		return "changed since it was analysed; run the batch again";
	result->was_touched = now.ctime != head->stamp.ctime;
	result->needs_work =
		now.size == TD_UNKNOWN || head->retry == TD_RETRY_ALWAYS ||
		(head->retry == TD_RETRY_WITH_MORE_TIME && batch->timeout > td_row_integer(&row, TIMEOUT)) ||
		(head->status < TD_TRACE_FAILED && lacks_report(batch, file));
	return NULL;
}

void td_result_load(const struct td_batch *batch, const struct td_batch_file *file, struct td_result *result)
{
	result->was_touched = result->is_doubtful = false;
	const char *lack = read_result(batch, file, result);
	if (!lack && result->head.status == TD_TRACE_NONE && file->named)
		lack = "not analysed yet; run the batch again";
	if (!lack) {
		result->is_trace = result->head.status != TD_TRACE_NONE;
		return;
	}
	enum td_file_class candidate = td_candidate_of(batch, file);
	result->is_trace = td_candidate_is_analysed(batch, candidate);
	result->is_doubtful = candidate == TD_CANDIDATE_DOUBTFUL;
	result->needs_work = result->is_trace;
	result->head = (struct td_result_head){ .status = TD_TRACE_FAILED, .error = lack };
	result->rows = (struct td_rows){ 0 };
}

enum td_outcome td_result_outcome(const struct td_batch *batch, const struct td_result *result)
{
	return batch->settings.budgets && result->head.status == TD_TRACE_FAILED ? TD_BUDGET_UNKNOWN
										 : result->head.outcome;
}

void td_result_free(struct td_result *result)
{
	td_buf_free(&result->file);
}

static void complain(struct td_batch *batch, const char *path, const char *what, const char *why)
{
	if (batch->complaints < MAX_COMPLAINTS)
		td_warn(&batch->observer, "%s: %s: %s", path, what, why ?: "");
	batch->complaints += batch->complaints < UINT_MAX;
}

void td_result_count(struct td_batch *batch, const struct td_batch_file *file, const struct td_result *result,
		     struct td_batch_summary *summary)
{
	const struct td_result_head *head = &result->head;
	if (!result->is_trace) {
		summary->skipped++;
		if (result->is_doubtful) // perhaps all that a crash left of a recording
			complain(batch, file->path, "skipped", "it does not start like a trace");
		return;
	}
	summary->traces++;
	summary->partial += head->status == TD_TRACE_PARTIAL;
	summary->failed += head->status == TD_TRACE_FAILED;
	summary->exceeded += td_result_outcome(batch, result) == TD_BUDGET_EXCEEDED;
	summary->unjudged += td_result_outcome(batch, result) == TD_BUDGET_UNKNOWN;
	if (head->status != TD_TRACE_OK)
		complain(batch, file->path, head->status == TD_TRACE_FAILED ? "failed" : "salvaged",
			 head->error);
	if (head->caveat)
		complain(batch, file->path, "note", head->caveat);
}

void td_results_counted(struct td_batch *batch)
{
	if (batch->complaints > MAX_COMPLAINTS && batch->complaints < UINT_MAX)
		td_warn(&batch->observer, "and %s more files like these",
			td_count_text(batch->complaints - MAX_COMPLAINTS).text);
	batch->complaints = UINT_MAX;
}
