/*
 * One table of the bulk writer: puts its rows in key order and builds its tree. A row that comes too late
 * for its place is a stray, left for SQLite to insert: written out of order, it would vanish from seeks.
 */
#pragma once

#include "base/map.h"
#include "store/bulk/strand.h"

enum td_arrival {
	TD_ARRIVE_IN_ORDER,
	TD_ARRIVE_NEARLY, // nearly in order; with a text first key, among the rows that share that text
	TD_ARRIVE_ANYHOW,
};

struct td_bulk_shape {
	enum td_arrival arrival;
	unsigned key_count; // leading columns, all integers but for text_first; with 0, every row is a stray
	bool text_first; // unless TD_ARRIVE_ANYHOW: the first is text with a few values
};

struct td_bulk_table;

struct td_error *td_bulk_table_new(struct td_pager *pager, struct td_scratch *scratch,
				   struct td_bulk_shape shape, struct td_bulk_table **table);
void td_bulk_table_free(struct td_bulk_table *table);
struct td_error *td_bulk_table_append(struct td_bulk_table *table, const struct td_value *values,
				      size_t count);

/** For a caller that encodes rows itself (row_writer.h). Rows that a strand admits may go straight there. */
struct td_strand *td_bulk_table_strand(struct td_bulk_table *table); // NULL unless TD_ARRIVE_IN_ORDER
const struct td_map *td_bulk_table_strands(const struct td_bulk_table *table); // NULL unless TD_ARRIVE_ANYHOW
/** Give those first keys their strands now, if they can have them; see td_row_groups_start(). */
struct td_error *td_bulk_table_start_strands(struct td_bulk_table *table, unsigned count, bool *started);
/** With no strand: @room bytes for the row whose first value is @first, or NULL if it must be appended. */
uint8_t *td_bulk_table_space(struct td_bulk_table *table, struct td_value first, size_t room);
/** Add a row from a strand's space or from that. The key's parts come one by one, to stay in registers. */
struct td_error *td_bulk_table_add(struct td_bulk_table *table, int64_t first, int64_t second, int64_t third,
				   struct td_row row);

/** Write the rest of the tree. *@root is 0 if there is none. */
struct td_error *td_bulk_table_finish(struct td_bulk_table *table, uint32_t *root);
/** Once it is finished; with the strays. */
int64_t td_bulk_table_row_count(const struct td_bulk_table *table);
/** The strays, as entries with no head. */
struct td_spool *td_bulk_table_strays(struct td_bulk_table *table);
