#include "model/additions.h"

#include "model/database/derived.h"
#include "model/database/schema.h"

/* Our tables that options and tools fill from other files than the trace. */
static const char *const supplements[] = { "metric",  "metric_sample", "td_source",  "kernel_symbol",
					   "mapping", "td_symbol",     "td_topology" };

static struct td_error *copy_rows(sqlite3 *from, sqlite3 *to, const char *table)
{
	td_scoped(buf) struct td_buf columns = { 0 };
	td_scoped(buf) struct td_buf marks = { 0 };
	static const char list[] = "SELECT group_concat(%s) FROM pragma_table_info(%Q)";
	TD_TRY(td_sql_text(from, &columns, list, "printf('\"%w\"', name)", table));
	TD_TRY(td_sql_text(from, &marks, list, "'?'", table));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(from, &rows, "SELECT %s FROM \"%w\"", td_buf_text(&columns), table));
	TD_TRY(td_sql_prepare(to, &insert, "INSERT INTO \"%w\" (%s) VALUES (%s)", table,
			      td_buf_text(&columns), td_buf_text(&marks)));
	struct td_error *error = NULL;
	for (bool first = true; !error && td_sql_next(rows, &error); first = false) {
		TD_TRY(first ? td_sql_exec(to, "DELETE FROM \"%w\"", table) : NULL);
		sqlite3_reset(insert);
		for (int i = 0; i < sqlite3_column_count(rows); i++)
			sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, i));
		td_sql_next(insert, &error);
	}
	return error;
}

static struct td_error *copy_object(struct td_db *old, struct td_db *fresh, const char *name,
				    const char *definition, bool has_rows)
{
	td_scoped(stmt) sqlite3_stmt *create = NULL; // only its first statement, as SQLite itself reads it
	TD_TRY(td_sql_prepare(fresh->sqlite, &create, "%s", definition) ?: td_sql_run(create, NULL, 0));
	return has_rows ? copy_rows(old->sqlite, fresh->sqlite, name) : NULL;
}

static struct td_error *is_ours(sqlite3 *sqlite, const char *name, bool *ours)
{
	int64_t is_event_table;
	TD_TRY(td_sql_integer(sqlite, &is_event_table, "SELECT 1 FROM event_type WHERE table_name = %Q",
			      name));
	if (strncmp(name, "td_", 3) == 0)
		return td_is_derived(sqlite, name, ours);
	*ours = is_event_table == 1 || td_schema_reserves(name);
	return NULL;
}

static struct td_error *warn_unless_copied(struct td_db *old, const char *name, struct td_error *error)
{
	if (!error || td_error_code(error) != TD_E_SQL)
		return error;
	td_warn(&old->observer, "%s: its '%s' is left out of this answer: %s", old->path, name,
		td_error_message(error));
	td_error_free(error);
	return NULL;
}

static struct td_error *copy_objects(struct td_db *old, struct td_db *fresh)
{
	td_scoped(stmt) sqlite3_stmt *objects = NULL;
	// A virtual table makes its shadow tables itself, and fills them from its rows.
	TD_TRY(td_sql_prepare(old->sqlite, &objects,
			      "SELECT name, sql, type = 'table' FROM sqlite_master AS object"
			      " WHERE type != 'trigger' AND sql LIKE 'CREATE %%' AND NOT EXISTS (SELECT 1"
			      " FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%%'"
			      " AND instr(object.name, name || '_') = 1) ORDER BY type != 'table'"));
	struct td_error *error = NULL;
	while (td_sql_next(objects, &error)) {
		const char *name = td_sql_column_text(objects, 0);
		bool ours;
		TD_TRY(is_ours(old->sqlite, name, &ours));
		if (!ours)
			TD_TRY(warn_unless_copied(old, name,
						  copy_object(old, fresh, name,
							      td_sql_column_text(objects, 1),
							      sqlite3_column_int(objects, 2))));
	}
	return error;
}

struct td_error *td_carry_additions(struct td_db *old, struct td_db *fresh)
{
	TD_TRY(td_sql_exec(fresh->sqlite, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN"));
	for (size_t i = 0; i < td_countof(supplements); i++) {
		bool derived;
		TD_TRY(td_is_derived(old->sqlite, supplements[i], &derived));
		if (derived)
			TD_TRY(warn_unless_copied(old, supplements[i],
						  copy_rows(old->sqlite, fresh->sqlite, supplements[i])));
	}
	TD_TRY(copy_objects(old, fresh));
	return td_sql_exec(fresh->sqlite, "COMMIT");
}
