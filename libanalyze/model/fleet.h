/* The fleet.db of a batch (schemas/fleet/). */
#pragma once

#include "model/model.h"

/** The tables that get rows from each trace. A row starts with its trace_id. */
enum td_fleet_table {
	TD_FLEET_TRACE, // path, status, error and outcome, and then the rest in their order
	TD_FLEET_LATENCY,
	TD_FLEET_TRACE_LATENCY,
	TD_FLEET_FINDING,
	TD_FLEET_VERDICT,
	TD_FLEET_WARNING,
	TD_FLEET_TABLE_COUNT,
};

/** All zeros is closed. */
struct td_fleet {
	sqlite3 *sqlite;
	sqlite3_stmt *inserts[TD_FLEET_TABLE_COUNT], *insert_skipped;
};

/** The text that declares its tables. */
const char *td_fleet_schema(void);
/** Start to fill the empty file at @path, which nobody else uses. Close @fleet even after an error. */
struct td_error *td_fleet_create(struct td_fleet *fleet, const char *path);
/** Cells past the table's columns are ignored, and columns past @count get NULL. */
struct td_error *td_fleet_add(struct td_fleet *fleet, enum td_fleet_table table, const struct td_value *cells,
			      size_t count);
struct td_error *td_fleet_add_skipped(struct td_fleet *fleet, struct td_value path);
/** Leave a @kind of latency out of the search for outliers. */
struct td_error *td_fleet_ignore_outliers(struct td_fleet *fleet, const char *kind);
/** Fill the tables that sum up the others, which needs our SQL functions, and commit. */
struct td_error *td_fleet_finish(struct td_fleet *fleet);
void td_fleet_close(struct td_fleet *fleet);
#define td_drop_fleet td_fleet_close
