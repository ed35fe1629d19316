/* An open batch: its folder, its settings and its list of files. */
#pragma once

#include "analysis/budget/budget.h"
#include "base/buf.h"

#include <td/batch.h>

struct td_batch_file {
	const char *path; // absolute
	bool named; // by the user, so it must be a trace; one that a search found may be anything
};

/** What decides a trace's result. */
struct td_batch_settings {
	struct td_selection selection;
	const char *sysroot;
	bool keep_db, no_reports;
	struct td_budgets *budgets; // or NULL
	struct td_definitions *definitions; // or NULL
	int64_t fingerprint; // of the above, and of this release
};

struct td_batch {
	const char *name; // the folder, as the user gave it
	const char *folder; // absolute
	struct td_batch_settings settings;
	TD_VEC(struct td_batch_file) files; // sorted by path
	int64_t timeout;
	bool force;
	unsigned jobs; // 0 if the user left it open
	struct td_observer observer;
	unsigned complaints; // how many files the observer was warned of
	struct td_submission *submission; // or NULL
	struct td_arena arena;
};

TD_DEFINE_DROP(batch, struct td_batch, td_batch_close)

static inline bool td_batch_lists(const struct td_batch *batch, const char *path)
{
	size_t at = td_vec_bisect(file, &batch->files, strcmp(file->path, path) < 0);
	return at < batch->files.count && strcmp(batch->files.at[at].path, path) == 0;
}

/** Append the settings of @options, as they are stored. */
struct td_error *td_settings_encode(const struct td_batch_options *options, struct td_buf *bytes);
/** Take the batch's settings from @bytes. */
struct td_error *td_settings_decode(struct td_batch *batch, const struct td_buf *bytes);

/** Fill the batch's list from the inputs and the list of @options. */
struct td_error *td_batch_scan(struct td_batch *batch, const struct td_batch_options *options);

/** Whether a merge may write fleet.db and index.html: better asked before the work than after it. */
struct td_error *td_batch_check_outputs(const struct td_batch *batch);
/** Write index.html's text, from the @fleet that is being merged. */
struct td_error *td_batch_index(const struct td_batch *batch, sqlite3 *fleet, struct td_buf *html);
/** Whether a file that starts with @head is such a page. */
bool td_batch_is_index(const char *head, size_t size);
