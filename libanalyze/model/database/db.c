#include "model/database/db.h"

#include "model/database/derived.h"
#include "model/database/source.h"
#include "store/connect.h"
#include "store/header.h"

#include <td/units.h>

static struct td_error *check_header(const char *path)
{
	struct td_file_header header = td_header_read(path);
	if (header.kind == TD_FILE_FOREIGN_DATABASE)
		return td_error_new(TD_E_UNSUPPORTED, "a SQLite database, but not one that tdimport made");
	if (header.kind != TD_FILE_OUR_DATABASE)
		return access(path, R_OK) ? td_error_errno("cannot open")
					  : td_error_new(TD_E_UNSUPPORTED, "not a tdtools database");
	if (header.format_version != TD_FORMAT_VERSION)
		return td_error_new(TD_E_UNSUPPORTED,
				    "the database has format %u, and tdtools %s reads format %d; "
				    "use a newer tdtools, or import the trace again",
				    header.format_version, td_version(), TD_FORMAT_VERSION);
	return NULL;
}

/* A fleet's database has none of a trace's tables. */
static bool is_trace(sqlite3 *sqlite)
{
	return sqlite3_table_column_metadata(sqlite, "main", "cpu_stat", NULL, NULL, NULL, NULL, NULL,
					     NULL) == SQLITE_OK;
}

static struct td_error *read_facts(struct td_db *db)
{
	int64_t ticks, damaged;
	db->derivation = TD_DERIVATION;
	if (!is_trace(db->sqlite))
		return NULL;
	static const char fact[] = "SELECT value FROM meta WHERE key = %Q";
	TD_TRY(td_sql_integer(db->sqlite, &db->first_ts, fact, "first_ts"));
	TD_TRY(td_sql_integer(db->sqlite, &db->last_ts, fact, "last_ts"));
	TD_TRY(td_sql_integer(db->sqlite, &db->complete_from_ts, fact, "complete_from_ts"));
	TD_TRY(td_sql_integer(db->sqlite, &damaged, fact, "damage"));
	TD_TRY(td_sql_integer(db->sqlite, &ticks,
			      "SELECT ts_unit = 'ticks' FROM buffer JOIN cpu_stat USING (buffer_id)"
			      " WHERE events > 0 ORDER BY buffer_id"));
	db->partial = damaged != TD_UNKNOWN;
	db->has_events = ticks != TD_UNKNOWN;
	db->ticks = ticks == 1;
	td_scoped(buf) struct td_buf selection = { 0 };
	TD_TRY(td_sql_text(db->sqlite, &selection, fact, "selection"));
	db->selection = selection.size ? td_take(selection.data) : NULL;
	return td_derivation_read(db->sqlite, &db->derivation);
}

/* A trigger that came with the file could do anything to it. One that this connection makes is the user's. */
static struct td_error *disarm_triggers(struct td_db *db)
{
	int64_t triggers;
	TD_TRY(td_sql_integer(db->sqlite, &triggers,
			      "SELECT count(*) FROM sqlite_master WHERE type = 'trigger'"));
	if (!triggers)
		return NULL;
	sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	td_warn(&db->observer, "%s: it has triggers, which the tools do not run", db->name);
	return NULL;
}

static struct td_error *connect(struct td_db *db, bool writable)
{
	TD_TRY(check_header(db->path));
	TD_TRY(td_connect(db->path, writable, &db->sqlite, &db->private_file));
	TD_TRY(writable ? disarm_triggers(db) : NULL);
	return read_facts(db);
}

struct td_error *td_db_open_file(const char *path, const char *name, const struct td_open_options *options,
				 struct td_db **db)
{
	td_scoped(db) struct td_db *made = TD_NEED(calloc(1, sizeof(*made)));
	made->first_ts = made->last_ts = made->complete_from_ts = TD_UNKNOWN;
	made->name = TD_NEED(strdup(name));
	made->path = TD_NEED(strdup(path));
	if (options)
		made->observer = options->observer;
	TD_TRY(td_error_wrap(connect(made, options && options->writable), "%s", name));
	*db = td_take(made);
	return NULL;
}

void td_db_close(struct td_db *db)
{
	if (!db)
		return;
	for (size_t i = 0; db->close_model && i < td_countof(db->spare_models); i++)
		db->close_model(db->spare_models[i]);
	sqlite3_finalize(db->event_table);
	sqlite3_close_v2(db->sqlite);
	td_partial_free(db->private_file);
	td_arena_free(&db->arena);
	free(db->selection);
	free(db->name);
	free(db->path);
	free(db);
}

struct td_error *td_db_add_to_inputs(const struct td_db *db, struct td_inputs *inputs)
{
	bool is_temporary = db->private_file && strcmp(db->name, db->path) != 0;
	TD_TRY(td_inputs_add(inputs, db->name));
	TD_TRY(is_temporary ? NULL : td_inputs_add(inputs, db->path));
	if (strcmp(db->name, db->path) != 0 || !is_trace(db->sqlite))
		return NULL;
	td_scoped(buf) struct td_buf source = { 0 };
	TD_TRY(td_source_find(db->sqlite, db->path, &source));
	struct stat status;
	bool is_file = stat(td_buf_text(&source), &status) == 0 && S_ISREG(status.st_mode);
	return is_file ? td_inputs_add(inputs, source.data) : NULL;
}

struct td_error *td_db_blame(const struct td_db *db, struct td_error *error)
{
	if (!error || (td_error_code(error) != TD_E_SQL && td_error_code(error) != TD_E_CORRUPT) ||
	    td_starts_with(td_error_message(error), db->name))
		return error;
	return td_error_wrap(error, "%s", db->name);
}

struct td_error *td_db_unmarked_losses(sqlite3 *sqlite, const char *cpus, int64_t *count)
{
	return td_sql_integer(
		sqlite, count,
		"SELECT total(ifnull(dropped, 0) + ifnull(overrun, 0) * ((buffer_id, cpu) NOT IN"
		" (SELECT buffer_id, cpu FROM lost))) FROM cpu_stat WHERE 1%s",
		cpus);
}

struct td_error *td_db_warn_of_gaps(sqlite3 *sqlite, const char *name, const struct td_observer *observer)
{
	if (!is_trace(sqlite))
		return NULL;
	td_scoped(buf) struct td_buf damage = { 0 };
	TD_TRY(td_sql_text(sqlite, &damage, "SELECT value FROM meta WHERE key = 'damage'"));
	if (damage.size)
		td_warn(observer, "%s: salvaged from a damaged file: %s", name, damage.data);
	int64_t made_up;
	TD_TRY(td_sql_integer(sqlite, &made_up, "SELECT 1 FROM buffer WHERE clock = 'made-up'"));
	if (made_up == 1)
		td_warn(observer,
			"%s: the text has no times, so they are made up, and only the calls' durations are real; "
			"options/funcgraph-abstime adds them",
			name);
	int64_t unmarked;
	TD_TRY(td_db_unmarked_losses(sqlite, "", &unmarked));
	if (unmarked > 0)
		td_warn(observer,
			"%s: the kernel lost %s events at unknown times (table cpu_stat); record with a larger -b",
			name, td_count_text(unmarked).text);
	td_scoped(stmt) sqlite3_stmt *gaps = NULL;
	TD_TRY(td_sql_prepare(
		sqlite, &gaps,
		"SELECT count(*), count(count), total(count) FROM lost WHERE kind != 'damaged'"));
	struct td_error *error = NULL;
	if (!td_sql_next(gaps, &error) || !sqlite3_column_int64(gaps, 0))
		return error;
	int64_t count = sqlite3_column_int64(gaps, 0), counted = sqlite3_column_int64(gaps, 1);
	const char *bound = !counted ? "an unknown number of" : counted < count ? "more than " : "";
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_sql_text(
		sqlite, &advice,
		"SELECT CASE WHEN EXISTS (SELECT * FROM stats WHERE name = 'perf_throttled')"
		" THEN 'it paused sampling, so give perf record a lower -F' ELSE 'give perf record a larger -m' END"
		" FROM meta WHERE key = 'source_format' AND value = 'perf.data'"));
	td_warn(observer, "%s: the kernel lost %s%s events, in %s gap%s (table lost); %s", name, bound,
		counted ? td_count_text(sqlite3_column_int64(gaps, 2)).text : "", td_count_text(count).text,
		count == 1 ? "" : "s", advice.size ? advice.data : "record with a larger -b");
	return NULL;
}

/* Of events that share a bare name, the kernel's own is the one whose table has it. */
struct td_error *td_db_event_table(struct td_db *db, const char *name, struct td_buf *table)
{
	if (!db->event_table)
		TD_TRY(td_sql_prepare(
			db->sqlite, &db->event_table,
			"SELECT table_name FROM event_type WHERE (system || ':' || name = ?1 OR name = ?1)"
			" AND (table_name = name OR name != ?1 OR name NOT IN (SELECT name FROM td_unused_type))"
			" ORDER BY table_name != name, id"));
	struct td_error *error = td_sql_bind(db->event_table, TD_ROW(td_text(name)));
	if (!error && td_sql_next(db->event_table, &error))
		td_buf_puts(table, td_sql_column_text(db->event_table, 0));
	sqlite3_reset(db->event_table);
	return error ?: td_buf_check(table);
}

struct td_error *td_db_event_count(struct td_db *db, const char *name, int64_t *count)
{
	TD_TRY(td_sql_integer(
		db->sqlite, count,
		"SELECT total FROM (SELECT id, system, name, count + skipped AS total FROM event_type"
		" UNION ALL SELECT id, system, name, skipped FROM td_unused_type) "
		" WHERE system || ':' || name = %Q OR name = %Q ORDER BY id",
		name, name));
	*count = td_max(*count, 0);
	return NULL;
}

struct sqlite3 *td_db_connection(struct td_db *db)
{
	return db->sqlite;
}

const char *td_db_name(const struct td_db *db)
{
	return db->name;
}

const char *td_db_path(const struct td_db *db)
{
	if (!db->private_file)
		return db->path;
	// If it cannot be given a name, its path still serves this process.
	td_error_free(td_partial_name(db->private_file));
	return db->private_file->path;
}

bool td_db_is_partial(const struct td_db *db)
{
	return db->partial;
}

bool td_db_in_ticks(const struct td_db *db)
{
	return db->ticks;
}
