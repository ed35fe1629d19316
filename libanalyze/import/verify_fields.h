/* One table's rows against libtracecmd's records. */
#pragma once

#include "import/verify.h"
#include "model/stored_event.h"

#include <event-parse.h>

struct td_verified_column {
	const char *name;
	int index; // among the stored columns; below 0 for those that lead every table
	const struct tep_format_field *field; // NULL if libtraceevent lacks it
	const struct td_verified_encoding *encoding;
	int element, elements; // of an array that is spread over columns; otherwise 0 and 0
};

struct td_verified_table {
	struct td_model *model;
	struct td_stored_type *type;
	struct tep_handle *tep;
	struct tep_event *event; // NULL if libtraceevent has no format for it
	TD_VEC(struct td_verified_column) columns;
	int64_t matched;
};

/** Set up @table, of which the first four members are given. */
struct td_error *td_verified_table_open(struct td_verified_table *table);
/** Compare the fields of @event with those of @record. */
struct td_error *td_verified_table_compare(struct td_verified_table *table,
					   const struct td_stored_event *event,
					   const struct tep_record *record, struct td_verify_tally *tally);
