#include "model/database/quick_sink.h"

#include <assert.h>

void td_quick_sink_init(struct td_quick_sink *quick, struct td_sink *sink)
{
	quick->sink = sink;
	quick->table = td_sink_bulk_table(sink);
	quick->strands = quick->table ? td_bulk_table_strands(quick->table) : NULL;
	quick->strand = quick->table ? td_bulk_table_strand(quick->table) : NULL;
	quick->column_count = td_sink_column_count(sink);
	quick->long_column = 0;
}

struct td_error *td_quick_sink_share(struct td_sink *sink, unsigned count, bool *shared)
{
	*shared = false;
	return td_sink_bulk_table(sink) ? td_bulk_table_start_strands(td_sink_bulk_table(sink), count, shared)
					: NULL;
}

struct td_error *td_quick_sink_append(struct td_quick_sink *quick, struct td_row_writer row)
{
	assert(row.type == quick->space + 1 + quick->column_count);
	// Appending encodes the row anew, maybe where it lies now.
	const struct td_row moved = { quick->spare, row.body - quick->space };
	memmove(quick->spare, quick->space, moved.size);
	struct td_value values[TD_SHORT_ROW_VALUES];
	td_row_decode(moved, values, quick->column_count);
	if (quick->long_column)
		values[quick->long_column] = quick->long_text;
	quick->long_column = 0;
	return td_sink_append(quick->sink, values, quick->column_count);
}
