/*
 * One table of the bulk writer: puts its rows in key order and builds its tree. A row that comes too late
 * for its place is a stray, left for SQLite to insert: written out of order, it would vanish from seeks.
 */
#pragma once

#include "store/bulk/btree.h"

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
/** The same for a row that is encoded already. @lane is its first value with text_first, and @key the rest.
 */
struct td_error *td_bulk_table_add(struct td_bulk_table *table, const struct td_value *lane,
				   const struct td_key *key, struct td_row row);
/** For TD_ARRIVE_IN_ORDER: where to encode a short row (row_writer.h), and then adding it. */
uint8_t *td_bulk_table_space(const struct td_bulk_table *table);
struct td_error *td_bulk_table_place(struct td_bulk_table *table, const struct td_key *key,
				     struct td_row row);
/** Write the rest of the tree. *@root is 0 if there is none. */
struct td_error *td_bulk_table_finish(struct td_bulk_table *table, uint32_t *root);
int64_t td_bulk_table_row_count(const struct td_bulk_table *table);
/** The strays, as entries with no head. */
struct td_spool *td_bulk_table_strays(struct td_bulk_table *table);
