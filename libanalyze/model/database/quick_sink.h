/*
 * For the few tables that get a row for every other event: their rows are encoded value by value where they
 * will lie, in a third of the time of td_sink_append(). Their keys are integers, but for a text that comes
 * first.
 */
#pragma once

#include "model/database/loader.h"
#include "store/bulk/row_writer.h"
#include "store/bulk/table.h"

struct td_quick_sink {
	struct td_sink *sink;
	struct td_bulk_table *table; // NULL with plain SQL
	const struct td_map *strands; // of the table, if it has one for each first value
	size_t column_count;
	// Of the row at hand:
	struct td_strand *strand; // or NULL
	int64_t first; // value, if that led to the strand
	uint8_t *space;
	size_t long_column; // that has the text below; 0 if none has
	struct td_value long_text;
	uint8_t spare[TD_SHORT_ROW_SPACE]; // the space of a row that must be appended
};

void td_quick_sink_init(struct td_quick_sink *quick, struct td_sink *sink);
/**
 * Before the first row of a table whose first keys are below @count, and whose rows are short and come in
 * order for each. If *@shared, threads may write those of different first keys at once, each through a quick
 * sink.
 */
struct td_error *td_quick_sink_share(struct td_sink *sink, unsigned count, bool *shared);

/** Start a row with its @first value. Give it the others with td_row_put(), if they are sure to be short. */
__attribute__((always_inline)) static inline struct td_row_writer
td_quick_sink_start(struct td_quick_sink *quick, struct td_value first)
{
	if (first.type == TD_INTEGER && quick->strands && (!quick->strand || quick->first != first.integer))
		quick->strand = td_map_get(quick->strands, quick->first = first.integer);
	uint8_t *space = quick->strand ? td_chain_space(&quick->strand->leaves) : NULL;
	if (!space && quick->table)
		space = td_bulk_table_space(quick->table, first, td_short_row_space(quick->column_count));
	quick->space = space = space ?: quick->spare;
	struct td_row_writer row = td_row_start(space, quick->column_count);
	td_row_put(&row, first);
	return row;
}

/** For the one column whose @text may have any length, or be NULL. */
static inline void td_quick_sink_put_text(struct td_quick_sink *quick, struct td_row_writer *row,
					  struct td_value text)
{
	if (td_unlikely(text.size > TD_SHORT_BYTES)) {
		quick->long_column = row->type - quick->space - 1;
		quick->long_text = text;
	}
	if (text.type == TD_NULL || text.size > TD_SHORT_BYTES)
		td_row_put_null(row);
	else
		td_row_put_bytes(row, TD_SERIAL_TEXT, text.text, text.size);
}

/** What td_quick_sink_end() does with a row that the bulk writer cannot keep as it is. */
struct td_error *td_quick_sink_append(struct td_quick_sink *quick, struct td_row_writer row);

/** @key has the integers of the row's key. */
__attribute__((always_inline)) static inline struct td_error *
td_quick_sink_end(struct td_quick_sink *quick, struct td_row_writer row, struct td_key key)
{
	const struct td_row encoded = { quick->space, row.body - quick->space };
	if (td_unlikely(quick->space == quick->spare || quick->long_column))
		return td_quick_sink_append(quick, row);
	if (quick->strand && td_strand_keep(quick->strand, key, encoded.size))
		return NULL;
	return td_bulk_table_add(quick->table, key.part[0], key.part[1], key.part[2], encoded);
}
