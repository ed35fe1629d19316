/* The rows of a WITHOUT ROWID table, read from its B-tree's pages (fileformat2.html, sections 1.6 and 2.1).
 */
#pragma once

#include "store/sql.h"

struct td_tree_walk {
	sqlite3_file *file; // of a connection that holds a lock on it
	int64_t root;
	const char *key; // if not NULL, only the rows whose first column is this text
	size_t column_count; // of a row's first columns, those to decode
	const int *slots; // for each of them, which of the values it sets; or -1
	struct td_value *values;
	struct td_error *(*take)(void *context, const struct td_value *values, bool *is_done);
	void *context;
	const struct td_observer *observer; // may cancel
};

/** *@is_walked is false, and no row was taken, if the file alone does not tell the rows, as in WAL mode. */
struct td_error *td_tree_walk(const struct td_tree_walk *walk, bool *is_walked);
