/*
 * Reading some columns of every row of a table, in key order. Where the file allows, the rows are taken from
 * its pages directly, which is several times quicker than a statement.
 */
#pragma once

#include "store/db.h"

enum {
	TD_MOST_SCANNED_COLUMNS = 16,
};

struct td_table_scan {
	struct td_db *db;
	const char *table;
	const char *key_column, *key; // if not NULL: only rows with this text in the first column of the key
	const char *columns[TD_MOST_SCANNED_COLUMNS]; // each at most once; where NULL, the value is NULL
	/** @values are in the order of columns, and last for this call. It may run SQL that only reads. */
	struct td_error *(*take)(struct td_table_scan *scan, const struct td_value *values);
	void *context;
	bool is_done; // take may set it once the rows that follow in key order are of no use
};

struct td_error *td_table_scan_run(struct td_table_scan *scan);
