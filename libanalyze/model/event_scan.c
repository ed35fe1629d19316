#include "model/event_scan.h"

#include "model/rows.h"
#include "store/header.h"

/*
 * A join by thread reads every table again for each of its rows. Once that has cost a good part of what an
 * indexed copy costs, the copy is made. The unit is a step of SQLite's machine; a row that is skipped
 * takes 3.
 */
enum {
	STEPS_TO_COPY_A_ROW = 9,
	COPY_CACHE_KB = 32 << 10,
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

/* A copy has only the columns that its plan reads, in the order of the one that it searches by. */
static unsigned copy_number(const struct td_events_plan *plan)
{
	return plan->columns * TD_EVENTS_COLUMNS + searched_column(plan);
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
		bool is_list = strcmp(plan->terms[i].comparison, "IN") == 0;
		td_buf_puts(&where, is_list ? " AND 1 << (" : " AND ");
		append_column(&where, table, plan->terms[i].column);
		td_buf_printf(&where, " %s ?%zu", is_list ? "& 63) &" : plan->terms[i].comparison, i + 1);
	}
	TD_TRY(td_buf_check(&columns) ?: td_buf_check(&where));
	sqlite3 *sqlite = table ? tables->model->sqlite : tables->copy;
	if (table &&
	    reads_only_names(plan)) // the last parameter is the table's count, if that can be trusted
		return td_sql_prepare(sqlite, stmt,
				      "SELECT ifnull(?%d, (SELECT count(*) FROM main.\"%w\")), 0 WHERE 1%s",
				      (int)plan->term_count + 1, table->table_name, td_buf_text(&where));
	if (!table)
		return td_sql_prepare(sqlite, stmt, "SELECT ts, eid%s FROM copy_%u WHERE 1%s ORDER BY %s",
				      td_buf_text(&columns), copy_number(plan), td_buf_text(&where),
				      orders[plan->order]);
	return td_sql_prepare(
		sqlite, stmt, "SELECT ts, eid%s FROM main.\"%w\" WHERE 1%s ORDER BY %s",
		td_buf_text(&columns), table->table_name, td_buf_text(&where),
		orders[plan->order == TD_EVENTS_BACKWARD ? TD_EVENTS_BACKWARD : TD_EVENTS_FORWARD]);
}

static struct td_error *copy_rows(struct td_event_tables *tables, const struct td_events_plan *plan)
{
	TD_TRY(td_sql_exec(
		tables->copy,
		"CREATE TABLE copy_%u (ts INTEGER, eid INTEGER, buffer_id INTEGER, common_cpu INTEGER,"
		" common_pid INTEGER, common_comm TEXT, common_utid INTEGER, name,"
		" PRIMARY KEY (%s, ts, eid)) WITHOUT ROWID",
		copy_number(plan), column_names[searched_column(plan)]));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	// A row whose key is NULL equals nothing, and is left out.
	struct td_error *error = td_sql_prepare(
		tables->copy, &insert, "INSERT OR IGNORE INTO copy_%u VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		copy_number(plan));
	for (size_t i = 0; i < tables->all.count && !error; i++) {
		td_scoped(stmt) sqlite3_stmt *rows = NULL;
		error = prepare(tables, &(struct td_events_plan){ plan->columns }, &tables->all.at[i], &rows);
		while (!error && td_sql_next(rows, &error)) {
			for (int column = 0; column < TD_EVENTS_COLUMNS; column++)
				if (column <= TD_EVENTS_EID || plan->columns >> column & 1)
					sqlite3_bind_value(insert, column + 1,
							   sqlite3_column_value(rows, column));
			td_sql_next(insert, &error);
			sqlite3_reset(insert);
		}
	}
	return error;
}

static struct td_error *provide_copy(struct td_event_tables *tables, const struct td_events_plan *plan)
{
	if (!tables->copy) {
		// The empty name gives a file that only this connection can reach.
		if (sqlite3_open_v2("", &tables->copy, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
			return td_error_sqlite(tables->copy);
		TD_TRY(td_sql_exec(tables->copy, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -%d; BEGIN",
				   COPY_CACHE_KB));
	}
	int64_t exists;
	TD_TRY(td_sql_integer(tables->copy, &exists, "SELECT 1 FROM sqlite_master WHERE name = 'copy_%u'",
			      copy_number(plan)));
	return exists == 1 ? NULL : copy_rows(tables, plan);
}

static bool has_another_name(const struct td_event_scan *scan, const struct td_scanned_table *table)
{
	for (size_t i = 0; i < scan->plan.term_count; i++)
		if (scan->plan.terms[i].column == TD_EVENTS_NAME &&
		    strcmp(scan->plan.terms[i].comparison, "=") == 0 && scan->values[i].type == TD_TEXT &&
		    strcmp(scan->values[i].text, table->name) != 0)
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
	struct td_error *error = *stmt || table ? NULL : provide_copy(scan->tables, &scan->plan);
	if (error) {
		td_event_tables_drop_copy(scan->tables); // for it is not whole
		return td_error_wrap(error, "cannot index the events in a temporary file");
	}
	if (!*stmt)
		TD_TRY(prepare(scan->tables, &scan->plan, table, stmt));
	TD_TRY(td_vec_push(&scan->running, *stmt));
	TD_TRY(td_sql_bind(*stmt, scan->values, scan->plan.term_count));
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

struct td_error *td_event_scan_start(struct td_event_scan *scan, const struct td_value *values)
{
	const struct td_event_tables *tables = scan->tables;
	td_event_scan_stop(scan, false);
	TD_TRY(td_vec_extend(&scan->statements, tables->all.count + 1));
	for (size_t i = 0; i < scan->plan.term_count; i++) {
		struct td_value *value = &scan->values[i];
		*value = values[i];
		if ((value->type == TD_TEXT || value->type == TD_BLOB) &&
		    !(value->text = td_arena_copy(&scan->texts, value->size ? value->text : "", value->size)))
			return td_error_nomem();
	}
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
	if (scan->plan.order != TD_EVENTS_BY_NAME)
		return td_event_merge_advance(&scan->merge) ?: settle(scan);
	struct td_error *error = NULL;
	if (scan->row && td_sql_next(scan->row, &error)) {
		scan->rows_given++;
		return NULL;
	}
	scan->merge.heap.count = 0;
	return error ?: settle(scan);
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
	td_arena_free(&scan->texts);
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
