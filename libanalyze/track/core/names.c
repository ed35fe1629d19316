#include "store/sql.h"
#include "track/core/core.h"

bool td_name_is(const struct td_life *life, struct td_bytes comm)
{
	const struct td_string *raw = life->name.raw;
	return raw && comm.data && raw->size == comm.size && !memcmp(raw->text, comm.data, comm.size);
}

static struct td_error *set_name(struct td_tracking *tracking, struct td_life *life, struct td_bytes comm)
{
	const struct td_string *stored = td_tracking_text(tracking, comm);
	bool plain = stored && stored->size == comm.size;
	life->thread.comm = stored;
	life->name.raw = plain ? stored : td_strings_add(&tracking->strings, comm.data, comm.size);
	return stored && life->name.raw ? NULL : td_error_nomem();
}

struct td_error *td_name_guess(struct td_tracking *tracking, struct td_life *life, const char *saved)
{
	life->name.guessed = true;
	return saved ? set_name(tracking, life, (struct td_bytes){ (const uint8_t *)saved, strlen(saved) })
		     : NULL;
}

/* The rows that got the guess should have had the name that @life has now. */
static struct td_error *correct_guess(struct td_tracking *tracking, struct td_life *life)
{
	struct td_name_correction correction = { life->thread.utid, life->name.rows, life->thread.comm };
	life->name.rows.any = false;
	return correction.rows.any ? td_vec_push(&tracking->threads.corrections, correction) : NULL;
}

struct td_error *td_name_flush(struct td_tracking *tracking, const struct td_life *life)
{
	int64_t since = life->name.since == TD_UNKNOWN ? tracking->first_ts : life->name.since;
	if (!life->thread.comm || since == TD_UNKNOWN)
		return NULL;
	return td_sink_append(
		tracking->threads.name_sink,
		TD_ROW(td_integer(life->thread.utid), td_integer(since), td_string_value(life->thread.comm)));
}

struct td_error *td_name_seen(struct td_tracking *tracking, struct td_life *life, struct td_bytes comm)
{
	if (!comm.data || !life->thread.pid)
		return NULL;
	bool was_guessed = life->name.guessed;
	life->name.guessed = false;
	if (td_likely(td_name_is(life, comm)))
		return NULL;
	if (was_guessed) {
		TD_TRY(set_name(tracking, life, comm));
		return correct_guess(tracking, life);
	}
	// A name that lasted no time gets no row, since the time is part of the key.
	if (tracking->now > life->name.since) {
		TD_TRY(td_name_flush(tracking, life));
		life->name.since = tracking->now;
	}
	return set_name(tracking, life, comm);
}

struct td_error *td_name_withdraw_guess(struct td_tracking *tracking, struct td_life *life)
{
	bool wrong = life->name.guessed && life->thread.comm;
	life->name.guessed = false;
	if (!wrong)
		return NULL;
	life->thread.comm = life->name.raw = NULL;
	return correct_guess(tracking, life);
}

static int by_first_ts(const void *a, const void *b)
{
	const struct td_name_correction *left = a;
	const struct td_name_correction *right = b;
	return td_compare(left->rows.first_ts, right->rows.first_ts);
}

static struct td_error *store_corrections(const td_name_corrections *corrections, sqlite3 *sqlite)
{
	TD_TRY(td_sql_exec(sqlite,
			   "CREATE TEMP TABLE td_correction(utid INTEGER PRIMARY KEY, last_eid, comm)"));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(sqlite, &insert, "INSERT INTO temp.td_correction VALUES (?, ?, ?)"));
	td_vec_each(correction, corrections)
		TD_TRY(td_sql_run(insert,
				  TD_ROW(td_integer(correction->utid), td_integer(correction->rows.last_eid),
					 td_string_value(correction->comm))));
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
		int64_t from = corrections->at[i].rows.first_ts;
		int64_t to = from;
		for (; i < corrections->count && corrections->at[i].rows.first_ts <= to; i++)
			to = td_max(to, corrections->at[i].rows.last_ts);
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
