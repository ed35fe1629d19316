/* The rows of a WITHOUT ROWID table, read from its B-tree's pages (fileformat2.html, sections 1.6 and 2.1).
 */
#pragma once

#include "store/sql.h"

enum {
	TD_MOST_TREE_DEPTH = 20, // as in SQLite
	TD_KEPT_PAGES = 127, // of each depth, for the next seeks
};

/** Values for the first columns of a table's key, each an integer or a text. With none, it equals any row. */
struct td_tree_key {
	struct td_value at[2];
	size_t count;
};

/** Set the first members, and zero the rest. */
struct td_tree_walk {
	sqlite3_file *file; // of a connection that holds a lock on it
	int64_t root;
	const struct td_observer *observer; // may cancel

	struct td_tree_record {
		const uint8_t *bytes;
		size_t size;
	} record; // the current row
	size_t page_size, most_local;
	int64_t page_count, pages_read;
	struct td_tree_key last;
	size_t depth; // how many levels are in use
	struct td_tree_level {
		const uint8_t *page, *pointers;
		size_t count, next; // of its cells
		bool is_leaf, is_within; // no row of it is past the last
		bool has_read_child; // the one before the next cell
		struct td_tree_page **kept; // TD_KEPT_PAGES, and one for the pages that are merely passed
	} levels[TD_MOST_TREE_DEPTH];
	struct td_tree_page *overflow;
	struct td_buf spilled; // a row that its page does not hold whole
};

/** False if the file alone does not tell the rows, as in WAL mode. The file must not change after this. */
bool td_tree_walk_open(struct td_tree_walk *walk);
/** Go before the first row that is not below @first. The walk ends with the rows that equal @last. */
struct td_error *td_tree_walk_seek(struct td_tree_walk *walk, const struct td_tree_key *first,
				   const struct td_tree_key *last);
/** Lower the second value of @key to that of the last row that has its first value and is not above it. */
struct td_error *td_tree_walk_floor(struct td_tree_walk *walk, struct td_tree_key *key);
/** Whether there was another row. A failure sets *@error. */
bool td_tree_walk_next(struct td_tree_walk *walk, struct td_error **error);
/**
 * Decode the row's first @count columns. Each has a slot: the one of @values that it sets, or -1. They last
 * until the walk moves.
 */
struct td_error *td_tree_walk_decode(const struct td_tree_walk *walk, const int *slots, size_t count,
				     struct td_value *values);
void td_tree_walk_free(struct td_tree_walk *walk);
