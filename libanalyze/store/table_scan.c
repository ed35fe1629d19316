#include "store/table_scan.h"

#include "base/times.h"
#include "store/bulk/tree_walk.h"

enum {
	MOST_STORED_COLUMNS = 64,
};

/* Which value each of the first stored columns gives. */
struct slots {
	int at[MOST_STORED_COLUMNS];
	size_t count;
};

struct td_scan_means {
	sqlite3_stmt *lock; // while it has a row, nobody changes the file
	sqlite3_stmt *rows; // for when the pages cannot be walked
	bool walks; // this time
	bool is_examined, is_walkable;
	unsigned version; // of the file, when it was examined
	struct slots all, early;
	struct td_tree_walk walk;
};

static struct td_error *prepare_rows(struct td_table_scan *scan)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	for (size_t i = 0; i < TD_MOST_SCANNED_COLUMNS; i++)
		td_sql_append(&sql, scan->columns[i] ? "%st.\"%w\"" : "%sNULL", i ? ", " : "",
			      scan->columns[i]);
	td_sql_append(&sql, " FROM \"%w\" AS t%s WHERE ?4 NOT NULL", scan->table,
		      scan->is_timed ? "" : " NOT INDEXED");
	if (scan->owner)
		td_sql_append(&sql, " AND t.\"%w\" = ?1", scan->owner);
	if (scan->is_timed && scan->owner)
		td_sql_append(&sql,
			      " AND ts >= ifnull((SELECT ts FROM \"%w\" WHERE ?4 AND \"%w\" = ?1 AND ts <= ?2"
			      " ORDER BY ts DESC), ?2)",
			      scan->table, scan->owner);
	if (scan->is_timed)
		td_sql_append(&sql, "%s AND ts < ?3 ORDER BY ts, id", scan->owner ? "" : " AND ts >= ?2");
	return td_buf_check(&sql) ?: td_sql_prepare(scan->sqlite, &scan->means->rows, "SELECT %s", sql.data);
}

/* There are none unless the table is as the import makes them. */
static struct td_error *find_slots(const struct td_table_scan *scan, struct slots *all, struct slots *early)
{
	enum {
		NAME = 2,
		IS_DESCENDING,
		COLLATION
	};
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	// Of a table without rowids, this gives the columns in the order in which they are stored.
	TD_TRY(td_sql_prepare(scan->sqlite, &rows, "PRAGMA main.index_xinfo(%Q)", scan->table));
	const char *const key[] = { scan->owner, scan->is_timed ? "ts" : NULL, NULL };
	const char *const *next_of_key = scan->owner ? key : key + 1;
	size_t missing = 0, needed = all->count = early->count = 0;
	for (size_t slot = 0; slot < TD_MOST_SCANNED_COLUMNS; slot++)
		missing += scan->columns[slot] != NULL;
	struct td_error *error = NULL;
	for (size_t at = 0;
	     (missing || *next_of_key) && at < MOST_STORED_COLUMNS && td_sql_next(rows, &error); at++) {
		const char *name = td_sql_column_text(rows, NAME);
		if (sqlite3_column_int(rows, IS_DESCENDING) ||
		    strcmp(td_sql_column_text(rows, COLLATION), "BINARY") != 0 ||
		    (*next_of_key && strcmp(name, *next_of_key++) != 0))
			return NULL;
		int *slots = all->at;
		slots[at] = -1;
		for (int slot = 0; slot < TD_MOST_SCANNED_COLUMNS; slot++)
			if (scan->columns[slot] && !strcmp(scan->columns[slot], name))
				slots[at] = slot;
		missing -= slots[at] >= 0;
		needed = at + 1;
		early->at[at] = slots[at] < (int)scan->early ? slots[at] : -1;
		early->count = early->at[at] < 0 ? early->count : needed;
	}
	all->count = missing || *next_of_key ? 0 : needed;
	return error;
}

static struct td_error *examine(struct td_table_scan *scan)
{
	struct td_scan_means *means = scan->means;
	unsigned version = 0;
	sqlite3_file_control(scan->sqlite, "main", SQLITE_FCNTL_DATA_VERSION, &version);
	if (means->is_examined && version == means->version)
		return NULL;
	struct td_tree_walk *walk = &means->walk;
	td_tree_walk_free(walk);
	sqlite3_file_control(scan->sqlite, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&walk->file);
	TD_TRY(td_sql_integer(
		scan->sqlite, &walk->root,
		"SELECT rootpage FROM main.sqlite_master WHERE type = 'table' AND name = %Q"
		" AND NOT EXISTS (SELECT 1 FROM sqlite_temp_master WHERE name = %Q COLLATE NOCASE)",
		scan->table, scan->table));
	TD_TRY(find_slots(scan, &means->all, &means->early));
	means->is_walkable = walk->root > 0 && means->all.count && td_tree_walk_open(walk);
	means->is_examined = true;
	means->version = version;
	return NULL;
}

static struct td_tree_key key_at(const struct td_table_scan *scan, struct td_value owner, int64_t ts)
{
	struct td_tree_key key = { { owner }, scan->owner != NULL };
	if (scan->is_timed)
		key.at[key.count++] = td_integer(ts);
	return key;
}

struct td_error *td_table_scan_start(struct td_table_scan *scan, const struct td_scan_range *range)
{
	if (!scan->means && !(scan->means = calloc(1, sizeof(*scan->means))))
		return td_error_nomem();
	struct td_scan_means *means = scan->means;
	td_table_scan_end(scan);
	if (!means->lock)
		TD_TRY(td_sql_prepare(scan->sqlite, &means->lock, "SELECT 1 FROM main.sqlite_master"));
	struct td_error *error = NULL;
	td_sql_next(means->lock, &error);
	TD_TRY(error ?: examine(scan));
	// The connection's own changes may not be written yet.
	means->walks = means->is_walkable && sqlite3_get_autocommit(scan->sqlite);
	if (!means->walks) {
		TD_TRY(means->rows ? NULL : prepare_rows(scan));
		return td_sql_bind(means->rows,
				   TD_ROW(range->owner, td_integer(range->from), td_integer(range->to),
					  td_integer(range->reaches_back)));
	}
	means->walk.observer = scan->observer;
	struct td_tree_key first = key_at(scan, range->owner, range->from),
			   last = key_at(scan, range->owner, td_time_sub(range->to, 1));
	if (range->reaches_back && first.count == 2)
		TD_TRY(td_tree_walk_floor(&means->walk, &first));
	return td_tree_walk_seek(&means->walk, &first, &last);
}

static inline bool read_row(struct td_table_scan *scan, const struct slots *slots, struct td_error **error)
{
	struct td_tree_walk *walk = &scan->means->walk;
	if (td_likely(scan->means->walks))
		return td_tree_walk_next(walk, error) &&
		       !(*error = td_tree_walk_decode(walk, slots->at, slots->count, scan->values));
	if (!td_sql_next(scan->means->rows, error))
		return false;
	for (int i = 0; i < TD_MOST_SCANNED_COLUMNS; i++)
		scan->values[i] = td_sql_value(scan->means->rows, i);
	return true;
}

bool td_table_scan_next(struct td_table_scan *scan, struct td_error **error)
{
	return read_row(scan, &scan->means->all, error);
}

bool td_table_scan_glance(struct td_table_scan *scan, struct td_error **error)
{
	return read_row(scan, &scan->means->early, error);
}

struct td_error *td_table_scan_complete(struct td_table_scan *scan)
{
	const struct td_scan_means *means = scan->means;
	return means->walks ? td_tree_walk_decode(&means->walk, means->all.at, means->all.count, scan->values)
			    : NULL;
}

void td_table_scan_end(struct td_table_scan *scan)
{
	if (!scan->means)
		return;
	sqlite3_reset(scan->means->lock);
	sqlite3_reset(scan->means->rows);
}

void td_table_scan_free(struct td_table_scan *scan)
{
	if (!scan->means)
		return;
	sqlite3_finalize(scan->means->lock);
	sqlite3_finalize(scan->means->rows);
	td_tree_walk_free(&scan->means->walk);
	free(td_take(scan->means));
}
