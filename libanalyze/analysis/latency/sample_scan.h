/* Reading a source's rows as samples. */
#pragma once

#include "analysis/latency/sample_source.h"

/** One statement over a source, on any connection to its database. */
struct td_scan {
	sqlite3_stmt *stmt;
	struct td_strings *names; // keeps the samples' names
	struct td_error *(*take)(void *context, struct td_sample *sample, int64_t self_dur);
	void *context;
	int64_t only_buffer_id;
	int argument[TD_SAMPLE_FIELDS]; // 0 for a field that is not read
	struct td_error *error;
};

/** Set up @scan's statement; the caller sets names, take and context. With @sliced, each run has a range. */
struct td_error *td_scan_prepare(struct td_scan *scan, sqlite3 *sqlite, const struct td_feed *feed,
				 const struct td_sample_source *source, bool sliced);
/** Take each row, in key order; for a sliced scan, those with ts from @from to @to. */
struct td_error *td_scan_run(struct td_scan *scan, int64_t from, int64_t to);
void td_scan_free(struct td_scan *scan);
#define td_drop_scan td_scan_free

/** A scan's take that gives samples straight to the feed in @context. */
struct td_error *td_scan_into_feed(void *feed, struct td_sample *sample, int64_t self_dur);

/** Feed a large source from several threads, in the same order. *@done is false if that does not suit it. */
struct td_error *td_scan_in_slices(struct td_feed *feed, const struct td_sample_source *source, bool *done);
