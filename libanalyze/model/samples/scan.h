/* Reading the rows of a table as samples, in one pass. */
#pragma once

#include "model/samples/feed.h"

enum td_sample_field {
	TD_SAMPLE_TS,
	TD_SAMPLE_DUR,
	TD_SAMPLE_SELF_DUR,
	TD_SAMPLE_DEPTH,
	TD_SAMPLE_UTID,
	TD_SAMPLE_CPU,
	TD_SAMPLE_PRIORITY,
	TD_SAMPLE_KERNEL_STACK,
	TD_SAMPLE_USER_STACK,
	TD_SAMPLE_BUFFER,
	TD_SAMPLE_NAME,
	TD_SAMPLE_QUALITY,
	TD_SAMPLE_FIELDS,
};

struct td_sample_row {
	struct td_sample sample;
	int64_t self_dur, depth;
};

typedef struct td_error *td_row_taker(void *context, struct td_sample_row *row);

/** A table, and the SQL for each field of a sample. */
struct td_sample_table {
	const char *name;
	const char *fields[TD_SAMPLE_FIELDS]; // NULL for what the table lacks, or nobody wants
	struct td_buf where; // " AND ..."
	int64_t rows; // about how many it gives, if a range of ts is a seek; else 0
	td_row_taker *take; // is given the rows in key order; NULL gives them straight to the feed
	void *context;
};

static inline void td_drop_sample_table(struct td_sample_table *table)
{
	td_buf_free(&table->where);
}

/** One statement over a table, on any connection to its database. */
struct td_scan {
	struct td_strings *names; // keeps the samples' names
	td_row_taker *take;
	void *context;

	sqlite3_stmt *stmt;
	int64_t only_buffer_id;
	int argument[TD_SAMPLE_FIELDS]; // 0 for a field that is not read
	struct td_error *error;
};

/** Set up @scan's statement; the caller sets names, take and context. With @sliced, each run has a range. */
struct td_error *td_scan_prepare(struct td_scan *scan, sqlite3 *sqlite, const struct td_feed *feed,
				 const struct td_sample_table *table, bool sliced);
/** Take each row, in key order; for a sliced scan, those with ts from @from to @to. */
struct td_error *td_scan_run(struct td_scan *scan, int64_t from, int64_t to);
void td_scan_free(struct td_scan *scan);
#define td_drop_scan td_scan_free
