/* The columns and rows of a statement's result, as a printer or a table takes them. */
#pragma once

#include "base/table.h"
#include "model/field_names.h"

enum {
	TD_WITH_UNITS = 1 << 0, // find the columns that are times, durations, addresses and so on
	TD_WITH_NAMES = 1 << 1, // show an event's field as the kernel prints it: NET_RX, GFP_KERNEL, 10.0.0.1
};

struct td_result_rows {
	sqlite3_stmt *stmt; // borrowed
	TD_VEC(struct td_column) columns;
	TD_VEC(struct td_value) values; // of the row that was read last
	struct td_stored_types types;
	TD_VEC(struct td_named_column {
		int position;
		const struct td_field_namer *namer;
		struct td_buf text;
	}) named;
};

/** Describe the columns of @stmt. Free @rows even after an error. */
struct td_error *td_result_rows_open(struct td_result_rows *rows, sqlite3_stmt *stmt, unsigned with);
/** Set the values to those of the row that the statement is on. */
struct td_error *td_result_rows_read(struct td_result_rows *rows);
void td_drop_result_rows(struct td_result_rows *rows);
