/*
 * Reading some columns of a table's rows, in key order. Where the file allows, the rows are taken from its
 * pages directly, which is several times quicker than a statement.
 */
#pragma once

#include "store/sql.h"

enum {
	TD_MOST_SCANNED_COLUMNS = 16,
};

/** Set the first members, and zero the rest. It can be started any number of times, and must not be moved. */
struct td_table_scan {
	sqlite3 *sqlite;
	const struct td_observer *observer; // may cancel; or NULL
	const char *table;
	const char *owner; // the first column of the key, if the rows of one value of it are wanted
	bool is_timed; // the key goes on with ts and id
	const char *columns[TD_MOST_SCANNED_COLUMNS]; // each at most once; where NULL, the value is NULL
	size_t early; // how many of those td_table_scan_glance() reads

	struct td_value values[TD_MOST_SCANNED_COLUMNS]; // of the current row, in the order of columns
	struct td_scan_means *means;
};

/** Which rows to read. The times count only if the scan is timed. */
struct td_scan_range {
	struct td_value owner; // an integer or a text, which must last while the scan runs
	int64_t from, to; // a row's ts is at least @from, and less than @to
	bool reaches_back; // start with the owner's last rows whose ts is at most @from
};

/** The connection holds its lock until td_table_scan_end(), and may run only SQL that reads. */
struct td_error *td_table_scan_start(struct td_table_scan *scan, const struct td_scan_range *range);
/** Whether there was another row. A failure ends the rows, and sets *@error. */
bool td_table_scan_next(struct td_table_scan *scan, struct td_error **error);
/** Likewise, but only the early values are sure to be read, which is quicker. */
bool td_table_scan_glance(struct td_table_scan *scan, struct td_error **error);
/** Read the other values of that row. */
struct td_error *td_table_scan_complete(struct td_table_scan *scan);
void td_table_scan_end(struct td_table_scan *scan);
void td_table_scan_free(struct td_table_scan *scan);
#define td_drop_table_scan td_table_scan_free
