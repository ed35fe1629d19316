#include "model/amend.h"

TD_DEFINE_ORDER(by_first_ts, struct td_name_correction, td_compare(a->first_ts, b->first_ts));

static struct td_error *store_corrections(const td_name_corrections *corrections, sqlite3 *sqlite)
{
	TD_TRY(td_sql_exec(sqlite,
			   "CREATE TEMP TABLE td_correction(utid INTEGER PRIMARY KEY, last_eid, comm)"));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(sqlite, &insert, "INSERT INTO temp.td_correction VALUES (?, ?, ?)"));
	td_vec_each(correction, corrections)
		TD_TRY(td_sql_run(insert,
				  TD_ROW(td_integer(correction->utid), td_integer(correction->last_eid),
					 td_text(correction->comm))));
	return NULL;
}

/* One update for each stretch of time in which guesses were wrong, so that no row is read twice. */
static struct td_error *amend_table(const td_name_corrections *corrections, sqlite3 *sqlite,
				    const char *table)
{
	td_scoped(stmt) sqlite3_stmt *update = NULL;
	TD_TRY(td_sql_prepare(sqlite, &update,
			      "UPDATE main.\"%w\" AS e SET common_comm = "
			      "(SELECT c.comm FROM temp.td_correction c WHERE c.utid = e.common_utid) "
			      "WHERE e.ts BETWEEN ? AND ? AND e.eid <= "
			      "(SELECT c.last_eid FROM temp.td_correction c WHERE c.utid = e.common_utid)",
			      table));
	for (size_t i = 0; i < corrections->count;) {
		int64_t from = corrections->at[i].first_ts;
		int64_t to = from;
		for (; i < corrections->count && corrections->at[i].first_ts <= to; i++)
			to = td_max(to, corrections->at[i].last_ts);
		TD_TRY(td_sql_run(update, TD_ROW(td_integer(from), td_integer(to))));
	}
	return NULL;
}

static struct td_error *amend_tables(const td_name_corrections *corrections, sqlite3 *sqlite)
{
	td_scoped(stmt) sqlite3_stmt *tables = NULL;
	TD_TRY(td_sql_prepare(sqlite, &tables, "SELECT table_name FROM main.event_type"));
	struct td_error *error = NULL;
	while (td_sql_next(tables, &error))
		TD_TRY(amend_table(corrections, sqlite, td_sql_column_text(tables, 0)));
	return error;
}

struct td_error *td_names_amend(td_name_corrections *corrections, sqlite3 *sqlite)
{
	if (!corrections->count)
		return NULL;
	td_vec_sort(corrections, by_first_ts);
	TD_TRY(td_sql_exec(sqlite, "SAVEPOINT names"));
	TD_TRY(store_corrections(corrections, sqlite));
	TD_TRY(amend_tables(corrections, sqlite));
	return td_sql_exec(sqlite, "DROP TABLE temp.td_correction; RELEASE names");
}

struct td_error *td_meta_set(sqlite3 *sqlite, const char *key, struct td_value value)
{
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(sqlite, &insert, "REPLACE INTO meta VALUES (%Q, ?)", key));
	return td_sql_run(insert, &value, 1);
}

struct td_error *td_amend_tgid(sqlite3 *sqlite, int64_t utid, int64_t tgid)
{
	return td_sql_exec(sqlite, "UPDATE thread SET tgid = %lld WHERE utid = %lld", tgid, utid);
}

struct td_error *td_amend_expiry(sqlite3 *sqlite, int64_t ts, int64_t id)
{
	return td_sql_exec(sqlite, "UPDATE sched_wait SET expiry_ts = NULL WHERE ts = %lld AND id = %lld", ts,
			   id);
}

struct td_error *td_amend_quality(sqlite3 *sqlite, const char *utids, int64_t until)
{
	static const char *const tables[] = { "sched_slice", "thread_state", "sched_wait" };
	for (size_t i = 0; i < td_countof(tables); i++)
		TD_TRY(td_sql_exec(
			sqlite,
			"UPDATE %s SET quality = 'inferred' WHERE ts <= %lld AND quality = 'exact' AND utid IN (%s)",
			tables[i], until, utids));
	return NULL;
}

struct td_error *td_note_unrecorded_irqs(sqlite3 *sqlite, const char *events)
{
	return td_sql_exec(
		sqlite, "INSERT INTO meta SELECT 'irq_unrecorded', %Q FROM td_span_kind WHERE kind = 'irq'",
		events);
}
