/* One table's rows against libtracecmd's records. */
#pragma once

#include "base/vec.h"
#include "import/verify.h"

#include <event-parse.h>

struct td_verified_column {
	int index; // in a row
	const struct tep_format_field *field; // NULL if libtraceevent lacks it
	const struct td_verified_encoding *encoding;
	int element, elements; // of an array that is spread over columns; otherwise 0 and 0
};

struct td_verified_table {
	char *name;
	struct tep_handle *tep;
	struct tep_event *event; // NULL if libtraceevent has no format for it
	sqlite3_stmt *row, *frames;
	TD_VEC(struct td_verified_column) columns;
	int64_t matched;
};

/** Set up @table, of which name, tep and event are given, for the events of @id. */
struct td_error *td_verified_table_open(struct td_verified_table *table, sqlite3 *sqlite, int id);
/** Compare the current row of table->row with the fields of @record. */
struct td_error *td_verified_table_compare(struct td_verified_table *table, const struct tep_record *record,
					   struct td_verify_tally *tally);
