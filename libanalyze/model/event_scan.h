/*
 * The rows of the view "events", read from the event tables themselves. A scan seeks each table by time,
 * skips the tables of other names, and merges in order without sorting.
 */
#pragma once

#include "model/event_merge.h"
#include "model/model.h"

/** In the view's order. */
enum td_events_column {
	TD_EVENTS_TS,
	TD_EVENTS_EID,
	TD_EVENTS_BUFFER_ID,
	TD_EVENTS_CPU,
	TD_EVENTS_PID,
	TD_EVENTS_COMM,
	TD_EVENTS_UTID,
	TD_EVENTS_NAME,
	TD_EVENTS_COLUMNS,
};

enum td_events_order {
	TD_EVENTS_BY_NAME,
	TD_EVENTS_FORWARD,
	TD_EVENTS_BACKWARD,
};

enum {
	TD_MAX_EVENTS_TERMS = 12,
};

/**
 * A condition on a column: its comparison, such as ">=" or "GLOB", with a value that comes later.
 * "IN" takes an integer with bit (n & 63) set for each n of the list, and so lets some other rows through.
 */
struct td_events_term {
	enum td_events_column column;
	const char *comparison;
};

struct td_events_plan {
	unsigned columns; // a bit for each that is read
	enum td_events_order order;
	size_t term_count;
	struct td_events_term terms[TD_MAX_EVENTS_TERMS];
};

struct td_scanned_table {
	const char *name, *table_name;
	int64_t count, name_size;
};

/** The tables of one connection. All zeros is empty. */
struct td_event_tables {
	struct td_model *model;
	TD_VEC(struct td_scanned_table) all; // by name
	int64_t rows;
	int64_t wasted_steps; // in searches by a column that the tables have no index for
	sqlite3 *copy; // a temporary file with the rows in the order of such columns; or NULL
};

/** Whether the connection's main database has the view, as the import made it. */
bool td_has_events_view(sqlite3 *sqlite);
/** Free @tables even after an error, and after their scans. */
struct td_error *td_event_tables_open(sqlite3 *sqlite, struct td_event_tables *tables);
/** End the copy, as the tables may change from now on. Its scans are stopped. */
void td_event_tables_drop_copy(struct td_event_tables *tables);
void td_event_tables_free(struct td_event_tables *tables);

/** Set the first two members, and zero the rest. It can be started any number of times. */
struct td_event_scan {
	struct td_event_tables *tables;
	struct td_events_plan plan;
	bool at_end;
	sqlite3_stmt *row; // the current one, with the view's columns; NULL if only names are read
	const struct td_scanned_table *table; // that the row is of; NULL in the copy
	int64_t left; // where only names are read: the further rows of this table

	struct td_value values[TD_MAX_EVENTS_TERMS];
	struct td_arena texts; // of the values
	size_t next_table;
	struct td_event_merge merge;
	TD_VEC(sqlite3_stmt *) statements; // by table, and last the copy's; each is prepared at first use
	TD_VEC(sqlite3_stmt *) running;
	int64_t rows_given;
};

/** Go to the first row that meets the plan's terms with these @values. */
struct td_error *td_event_scan_start(struct td_event_scan *scan, const struct td_value *values);
struct td_error *td_event_scan_next(struct td_event_scan *scan);
/** Let go of the rows. With @for_good, let go of the copy too. */
void td_event_scan_stop(struct td_event_scan *scan, bool for_good);
void td_event_scan_free(struct td_event_scan *scan);
