#include "model/event_scan.h"

#include "model/rows.h"
#include "store/header.h"

/*
 * A join by thread reads every table again for each of its rows. Once that has cost a good part of what an
 * indexed copy costs, the copy is made. The unit is a step of SQLite's machine; a row that is skipped
 * takes 3.
 */
enum {
	STEPS_TO_COPY_A_ROW = 24,
	STEPS_TO_GIVE_A_ROW = 16,
};

static const char *const column_names[] = { "ts",	  "eid",	 "buffer_id",	"common_cpu",
					    "common_pid", "common_comm", "common_utid", "name" };

TD_SHAPE(table_shape, struct td_scanned_table, TD_MEMBER(name), TD_MEMBER(table_name), TD_MEMBER(count),
	 TD_MEMBER(name_size));

bool td_has_events_view(sqlite3 *sqlite)
{
	int64_t found;
	td_scoped(error) struct td_error *error =
		td_sql_integer(sqlite, &found,
			       "SELECT 1 FROM main.sqlite_master WHERE name = 'events'"
			       " AND sql GLOB 'CREATE VIEW events ( -- Every event*'");
	return !error && found == 1;
}

struct td_error *td_event_tables_open(sqlite3 *sqlite, struct td_event_tables *tables)
{
	TD_TRY(td_model_open(sqlite, &tables->model));
	TD_TRY(td_model_all(
		tables->model, &table_shape, &tables->all,
		"SELECT name, table_name, min(max(ifnull(count, 0), 0), 1 << 40) AS count,"
		" length(CAST(name AS BLOB)) AS name_size FROM main.event_type"
		" WHERE name NOTNULL AND table_name NOTNULL ORDER BY name, table_name LIMIT 1 << 16",
		TD_NO_PARAMETERS));
	td_vec_each(table, &tables->all)
		tables->rows += table->count;
	return NULL;
}

void td_event_tables_drop_copy(struct td_event_tables *tables)
{
	sqlite3_close_v2(td_take(tables->copy));
	tables->wasted_steps = 0;
}

void td_event_tables_free(struct td_event_tables *tables)
{
	td_event_tables_drop_copy(tables);
	td_vec_free(&tables->all);
	td_model_close(td_take(tables->model));
}

static bool reads_only_names(const struct td_events_plan *plan)
{
	return !(plan->columns & ~(1U << TD_EVENTS_NAME));
}

/* @table is NULL for the copy. */
static void append_column(struct td_buf *sql, const struct td_scanned_table *table,
			  enum td_events_column column)
{
	if (table && column == TD_EVENTS_NAME)
		td_sql_append(sql, "%Q", table->name);
	else
		td_buf_puts(sql, column_names[column]);
}

static struct td_error *prepare(const struct td_event_tables *tables, const struct td_events_plan *plan,
				const struct td_scanned_table *table, sqlite3_stmt **stmt)
{
	static const char *const orders[] = { "name", "ts, eid", "ts DESC, eid DESC" };
	td_scoped(buf) struct td_buf columns = { 0 };
	td_scoped(buf) struct td_buf where = { 0 };
	for (enum td_events_column i = TD_EVENTS_BUFFER_ID; plan->columns >> i; i++) {
		td_buf_puts(&columns, plan->columns >> i & 1 ? ", " : ", NULL");
		if (plan->columns >> i & 1)
			append_column(&columns, table, i);
	}
	for (size_t i = 0; i < plan->term_count; i++) {
		td_buf_puts(&where, " AND ");
		append_column(&where, table, plan->terms[i].column);
		td_buf_printf(&where, " %s ?%zu", plan->terms[i].comparison, i + 1);
	}
	TD_TRY(td_buf_check(&columns) ?: td_buf_check(&where));
	sqlite3 *sqlite = table ? tables->model->sqlite : tables->copy;
	if (table &&
	    reads_only_names(plan)) // the last parameter is the table's count, if that can be trusted
		return td_sql_prepare(sqlite, stmt,
				      "SELECT ifnull(?%d, (SELECT count(*) FROM main.\"%w\")), 0 WHERE 1%s",
				      (int)plan->term_count + 1, table->table_name, td_buf_text(&where));
	return td_sql_prepare(sqlite, stmt, "SELECT ts, eid%s FROM main.\"%w\" WHERE 1%s ORDER BY %s",
			      td_buf_text(&columns), table ? table->table_name : "copy", td_buf_text(&where),
			      table && plan->order == TD_EVENTS_BY_NAME ? "ts, eid" : orders[plan->order]);
}

static struct td_error *copy_rows(struct td_event_tables *tables)
{
	TD_TRY(td_sql_exec(tables->copy,
			   "PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE copy (ts INTEGER, eid INTEGER,"
			   " buffer_id INTEGER, common_cpu INTEGER, common_pid INTEGER, common_comm TEXT,"
			   " common_utid INTEGER, name)"));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(tables->copy, &insert, "INSERT INTO copy VALUES (?, ?, ?, ?, ?, ?, ?, ?)"));
	struct td_error *error = NULL;
	for (size_t i = 0; i < tables->all.count && !error; i++) {
		td_scoped(stmt) sqlite3_stmt *rows = NULL;
		error = prepare(tables, &(struct td_events_plan){ (1U << TD_EVENTS_COLUMNS) - 1 },
				&tables->all.at[i], &rows);
		while (!error && td_sql_next(rows, &error)) {
			struct td_value values[TD_EVENTS_COLUMNS];
			for (int column = 0; column < TD_EVENTS_COLUMNS; column++)
				values[column] = td_sql_value(rows, column);
			error = td_sql_run(insert, values, TD_EVENTS_COLUMNS);
		}
	}
	return error;
}

static struct td_error *index_copy(struct td_event_tables *tables, enum td_events_column column)
{
	if (!tables->copy) {
		// The empty name gives a file that only this connection can reach.
		struct td_error *error =
			sqlite3_open_v2("", &tables->copy, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)
				? td_error_sqlite(tables->copy)
				: copy_rows(tables);
		if (error) {
			td_event_tables_drop_copy(tables);
			return td_error_wrap(error, "cannot index the events in a temporary file");
		}
	}
	return td_sql_exec(tables->copy, "CREATE INDEX IF NOT EXISTS by_%s ON copy (%s, ts)",
			   column_names[column], column_names[column]);
}

/* The column that an index would serve best: TD_EVENTS_TS if there is none. */
static enum td_events_column searched_column(const struct td_events_plan *plan)
{
	static const enum td_events_column best_first[] = { TD_EVENTS_EID, TD_EVENTS_UTID,
							    TD_EVENTS_PID, TD_EVENTS_COMM,
							    TD_EVENTS_CPU, TD_EVENTS_BUFFER_ID };
	for (size_t best = 0; best < td_countof(best_first); best++)
		for (size_t i = 0; i < plan->term_count; i++)
			if (plan->terms[i].column == best_first[best] &&
			    strcmp(plan->terms[i].comparison, "=") == 0)
				return best_first[best];
	return TD_EVENTS_TS;
}

static bool has_another_name(const struct td_event_scan *scan, const struct td_scanned_table *table)
{
	for (size_t i = 0; i < scan->plan.term_count; i++)
		if (scan->plan.terms[i].column == TD_EVENTS_NAME &&
		    strcmp(scan->plan.terms[i].comparison, "=") == 0 &&
		    sqlite3_value_type(scan->values[i]) == SQLITE_TEXT &&
		    strcmp((const char *)sqlite3_value_text(scan->values[i]) ?: "", table->name) != 0)
			return true;
	return false;
}

/* The extension leaves the file to its host, and so always counts. */
static bool is_as_imported(__attribute__((unused)) sqlite3 *sqlite)
{
#ifdef TD_SQLITE_EXTENSION
	return false;
#else
	return sqlite3_db_readonly(sqlite, "main") == 1 && td_header_of(sqlite).intact;
#endif
}

/* The index after the last table's is the copy's. */
static struct td_error *add_source(struct td_event_scan *scan, size_t index)
{
	struct td_scanned_table *table =
		index < scan->tables->all.count ? &scan->tables->all.at[index] : NULL;
	if (table && has_another_name(scan, table))
		return NULL;
	sqlite3_stmt **stmt = &scan->statements.at[index];
	if (!*stmt && !table)
		TD_TRY(index_copy(scan->tables, searched_column(&scan->plan)));
	if (!*stmt)
		TD_TRY(prepare(scan->tables, &scan->plan, table, stmt));
	TD_TRY(td_vec_push(&scan->running, *stmt));
	for (size_t i = 0; i < scan->plan.term_count; i++)
		if (sqlite3_bind_value(*stmt, (int)i + 1, scan->values[i]))
			return td_error_nomem();
	if (table && reads_only_names(&scan->plan)) {
		int last = (int)scan->plan.term_count + 1;
		if (is_as_imported(scan->tables->model->sqlite))
			sqlite3_bind_int64(*stmt, last, table->count);
		else
			sqlite3_bind_null(*stmt, last);
	}
	return td_event_merge_add(&scan->merge, *stmt, table);
}

/* In the order of names, the tables take turns, and the merge holds only one. */
static struct td_error *settle(struct td_event_scan *scan)
{
	typeof(scan->merge.heap) *heap = &scan->merge.heap;
	bool counts = reads_only_names(&scan->plan);
	while (!heap->count && scan->next_table < scan->tables->all.count) {
		TD_TRY(add_source(scan, scan->next_table++));
		if (counts && heap->count && !heap->at->ts)
			heap->count = 0;
	}
	scan->at_end = !heap->count;
	if (scan->at_end)
		return NULL;
	scan->table = heap->at->owner;
	scan->row = counts ? NULL : heap->at->rows;
	scan->left = counts ? heap->at->ts - 1 : 0;
	scan->rows_given++;
	return NULL;
}

struct td_error *td_event_scan_start(struct td_event_scan *scan, sqlite3_value **values)
{
	const struct td_event_tables *tables = scan->tables;
	td_event_scan_stop(scan, false);
	TD_TRY(td_vec_extend(&scan->statements, tables->all.count + 1));
	for (size_t i = 0; i < scan->plan.term_count; i++)
		if (!(scan->values[i] = sqlite3_value_dup(values[i])))
			return td_error_nomem();
	scan->merge.backward = scan->plan.order == TD_EVENTS_BACKWARD;
	scan->next_table = 0;
	if (searched_column(&scan->plan) && tables->wasted_steps / STEPS_TO_COPY_A_ROW > tables->rows) {
		scan->next_table = tables->all.count;
		TD_TRY(add_source(scan, tables->all.count));
	}
	while (scan->plan.order != TD_EVENTS_BY_NAME && scan->next_table < tables->all.count)
		TD_TRY(add_source(scan, scan->next_table++));
	td_event_merge_start(&scan->merge);
	return settle(scan);
}

struct td_error *td_event_scan_next(struct td_event_scan *scan)
{
	return td_event_merge_advance(&scan->merge) ?: settle(scan);
}

void td_event_scan_stop(struct td_event_scan *scan, bool for_good)
{
	int64_t steps = 0;
	td_vec_each(stmt, &scan->running) {
		steps += (uint32_t)sqlite3_stmt_status(*stmt, SQLITE_STMTSTATUS_VM_STEP, true);
		sqlite3_reset(*stmt);
	}
	if (searched_column(&scan->plan))
		scan->tables->wasted_steps += td_max(steps - scan->rows_given * STEPS_TO_GIVE_A_ROW, 0);
	for (size_t i = 0; i < scan->plan.term_count; i++)
		sqlite3_value_free(td_take(scan->values[i]));
	scan->running.count = scan->merge.heap.count = 0;
	scan->rows_given = scan->left = 0;
	scan->at_end = true;
	if (for_good && scan->statements.count)
		sqlite3_finalize(td_take(scan->statements.at[scan->statements.count - 1]));
}

void td_event_scan_free(struct td_event_scan *scan)
{
	td_event_scan_stop(scan, true);
	td_vec_each(stmt, &scan->statements)
		sqlite3_finalize(*stmt);
	td_vec_free(&scan->statements);
	td_vec_free(&scan->running);
	td_vec_free(&scan->merge.heap);
}
