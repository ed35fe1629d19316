/* One kind of event's table: its columns (event_columns.c), and its records as rows (event_rows.c). */
#pragma once

#include "import/quick_rows.h"

enum td_column_encoding {
	TD_ENCODING_NUMBER,
	TD_ENCODING_STRING,
	TD_ENCODING_LINE, // a string that loses its final newline
	TD_ENCODING_BYTES,
	TD_ENCODING_ARRAY,
	TD_ENCODING_CPUMASK,
	TD_ENCODING_STACK,
	TD_ENCODING_MESSAGE,
};

enum {
	TD_LEADING_COLUMNS = 9, // ts to common_preempt_count
};

struct td_event_column {
	enum td_column_encoding encoding;
	struct td_field field; // what the column holds; for an element, a number at its place in the array
	const struct td_field *declared; // NULL for the message
	int element; // or -1
	const char *name;
};

struct td_event_table {
	const struct td_event_type *type;
	const char *name;
	struct td_sink *sink;
	struct td_quick_plan *quick; // NULL if every row takes the general way
	struct td_arena names;
	TD_VEC(struct td_event_column) columns; // after the leading ones
	struct td_value *row;
	struct td_buf *texts; // for each of columns, room to build its text
};

/** Create the table. Free it even after an error. */
struct td_error *td_event_table_new(const struct td_event_type *type, const char *name,
				    struct td_loader *loader, struct td_event_table **table);
void td_event_table_free(struct td_event_table *table);
/** Append its rows of event_field. */
struct td_error *td_event_table_describe(const struct td_event_table *table, struct td_loader *loader);

/** Append @event and those that its next_of_type leads to. TD_RECORD_PADDING bytes follow each record. */
struct td_error *td_event_table_append(struct td_event_table *table, const struct td_event *event,
				       const struct td_trace *trace, struct td_stats *stats);
