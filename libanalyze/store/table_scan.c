#include "store/table_scan.h"

#include "store/bulk/tree_walk.h"

enum {
	MOST_STORED_COLUMNS = 64,
};

static struct td_error *scan_by_statement(struct td_table_scan *scan)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	for (size_t i = 0; i < TD_MOST_SCANNED_COLUMNS; i++)
		td_sql_append(&sql, scan->columns[i] ? "%st.\"%w\"" : "%sNULL", i ? ", " : "",
			      scan->columns[i]);
	td_sql_append(&sql, " FROM \"%w\" AS t NOT INDEXED", scan->table);
	if (scan->key)
		td_sql_append(&sql, " WHERE t.\"%w\" = %Q", scan->key_column, scan->key);
	TD_TRY(td_buf_check(&sql));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(scan->db->sqlite, &rows, "SELECT %s", sql.data));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_value values[TD_MOST_SCANNED_COLUMNS];
		for (int i = 0; i < TD_MOST_SCANNED_COLUMNS; i++)
			values[i] = scan->columns[i] ? td_sql_value(rows, i) : td_null();
		TD_TRY(scan->take(scan, values));
	}
	return error;
}

/* Which value each stored column gives. The walk has no columns unless the table is as the import makes them.
 */
static struct td_error *find_slots(const struct td_table_scan *scan, struct td_tree_walk *walk, int *slots)
{
	enum {
		NAME,
		IS_PLAIN
	};
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	// Of a table without rowids, this gives the columns in the order in which they are stored.
	TD_TRY(td_sql_prepare(
		scan->db->sqlite, &rows,
		"SELECT name, NOT desc AND coll = 'BINARY' FROM pragma_index_xinfo(%Q, 'main')"
		" WHERE NOT EXISTS (SELECT 1 FROM sqlite_temp_master WHERE name = %Q COLLATE NOCASE)"
		" ORDER BY seqno",
		scan->table, scan->table));
	size_t missing = 0, needed = 0;
	for (size_t slot = 0; slot < TD_MOST_SCANNED_COLUMNS; slot++)
		missing += scan->columns[slot] != NULL;
	struct td_error *error = NULL;
	for (size_t at = 0; missing && at < MOST_STORED_COLUMNS && td_sql_next(rows, &error); at++) {
		const char *name = td_sql_column_text(rows, NAME);
		if (!sqlite3_column_int(rows, IS_PLAIN) ||
		    (!at && scan->key && strcmp(name, scan->key_column) != 0))
			return NULL;
		slots[at] = -1;
		for (int slot = 0; slot < TD_MOST_SCANNED_COLUMNS; slot++)
			if (scan->columns[slot] && !strcmp(scan->columns[slot], name))
				slots[at] = slot;
		missing -= slots[at] >= 0;
		needed = at + 1;
	}
	walk->column_count = missing ? 0 : needed;
	return error;
}

static struct td_error *take_row(void *context, const struct td_value *values, bool *is_done)
{
	struct td_table_scan *scan = context;
	struct td_error *error = scan->take(scan, values);
	*is_done = scan->is_done;
	return error;
}

struct td_error *td_table_scan_run(struct td_table_scan *scan)
{
	sqlite3 *sqlite = scan->db->sqlite;
	// While this statement has a row, the connection holds its lock, and nobody changes the file.
	td_scoped(stmt) sqlite3_stmt *root = NULL;
	TD_TRY(td_sql_prepare(sqlite, &root,
			      "SELECT rootpage FROM main.sqlite_master WHERE type = 'table' AND name = %Q",
			      scan->table));
	struct td_error *error = NULL;
	if (!td_sql_next(root, &error) ||
	    !sqlite3_get_autocommit(sqlite)) // its own changes may not be written yet
		return error ?: scan_by_statement(scan);

	int slots[MOST_STORED_COLUMNS];
	struct td_value values[TD_MOST_SCANNED_COLUMNS] = { 0 };
	struct td_tree_walk walk = { .root = sqlite3_column_int64(root, 0),
				     .key = scan->key,
				     .slots = slots,
				     .values = values,
				     .take = take_row,
				     .context = scan,
				     .observer = &scan->db->observer };
	TD_TRY(find_slots(scan, &walk, slots));
	sqlite3_file_control(sqlite, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&walk.file);
	bool is_walked = false;
	if (walk.column_count && walk.file && walk.file->pMethods)
		TD_TRY(td_tree_walk(&walk, &is_walked));
	return is_walked ? NULL : scan_by_statement(scan);
}
