#include "counter/destination.h"

#include "store/schema.h"

/* Sources that count the same thing share its row. */
static struct td_error *insert_metrics(const struct td_counts *counts, sqlite3 *sqlite, int64_t *ids)
{
	td_scoped(stmt) sqlite3_stmt *find = NULL;
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(sqlite, &find,
			      "SELECT metric_id FROM metric WHERE (name, type, unit, description, prefix)"
			      " IS (?, ?, ?, ?, ?) AND metric_id <= ?"));
	TD_TRY(td_sql_prepare(
		sqlite, &insert,
		"INSERT INTO metric (name, type, unit, description, prefix) VALUES (?, ?, ?, ?, ?)"));
	int64_t last_before;
	TD_TRY(td_sql_integer(sqlite, &last_before, "SELECT max(metric_id) FROM metric"));
	td_vec_each(metric, &counts->metrics) {
		const struct td_value row[] = { td_text(metric->name),	 td_text(metric->type),
						td_text(metric->unit),	 td_text(metric->description),
						td_text(metric->prefix), td_integer(last_before) };
		struct td_error *error = td_sql_bind(find, row, td_countof(row));
		bool known = !error && td_sql_next(find, &error);
		TD_TRY(error || known ? error : td_sql_run(insert, row, td_countof(row) - 1));
		*ids++ = known ? sqlite3_column_int64(find, 0) : sqlite3_last_insert_rowid(sqlite);
	}
	return NULL;
}

static struct td_error *insert_sources(const struct td_counts *counts, sqlite3 *sqlite, int64_t *ids)
{
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(sqlite, &insert,
			      "INSERT INTO td_source (tool, name, digest, bundle, clock, dur, end_date, note)"
			      " VALUES (?, ?, ?, ?, ?, ?, ?, ?)"));
	td_vec_each(source, &counts->sources) {
		TD_TRY(td_sql_run(insert,
				  TD_ROW(td_text(source->tool), td_text(source->name),
					 td_text(counts->digest), td_text(source->bundle),
					 td_text(source->clock), td_integer_if_known(source->dur),
					 td_integer_if_known(source->end_date), td_text(source->note))));
		*ids++ = sqlite3_last_insert_rowid(sqlite);
	}
	return NULL;
}

static struct td_error *insert_counts(const struct td_counts *counts, sqlite3 *sqlite)
{
	td_scoped(free) int64_t *metric_ids = calloc(counts->metrics.count + 1, sizeof(*metric_ids));
	td_scoped(free) int64_t *source_ids = calloc(counts->sources.count + 1, sizeof(*source_ids));
	if (!metric_ids || !source_ids)
		return td_error_nomem();
	TD_TRY(insert_metrics(counts, sqlite, metric_ids));
	TD_TRY(insert_sources(counts, sqlite, source_ids));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(
		sqlite, &insert,
		"INSERT INTO metric_sample (metric_id, source_id, ts, value, raw, enabled, running,"
		" status, labels, reading, dur, percent_running, percent_error)"
		" VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"));
	td_vec_each(sample, &counts->samples)
		TD_TRY(td_sql_run(
			insert,
			TD_ROW(td_integer(metric_ids[sample->metric]), td_integer(source_ids[sample->source]),
			       td_integer_if_known(sample->ts), sample->value, sample->raw,
			       td_integer_if_known(sample->enabled), td_integer_if_known(sample->running),
			       td_text(sample->status), td_text(sample->labels), td_integer(sample->reading),
			       td_integer_if_known(sample->dur), sample->percent_running,
			       sample->percent_error)));
	return NULL;
}

struct td_error *td_counts_fill(const struct td_counts *counts, sqlite3 *sqlite)
{
	TD_TRY(td_sql_exec(sqlite, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"));
	TD_TRY(td_schema_create_tables(sqlite));
	TD_TRY(td_schema_create_views(sqlite));
	TD_TRY(insert_counts(counts, sqlite));
	// With no events, the counts give the span from which --from and --to reckon.
	return td_sql_exec(sqlite, "INSERT INTO meta SELECT 'first_ts', min(ts - ifnull(dur, 0)) AS value"
				   " FROM metric_sample WHERE ts NOTNULL GROUP BY 1;"
				   "INSERT INTO meta SELECT 'last_ts', max(ts)"
				   " FROM metric_sample WHERE ts NOTNULL GROUP BY 1;"
				   "COMMIT");
}

struct td_error *td_destination_create(struct td_destination *destination, const char *path, bool force)
{
	destination->path = path;
	return td_output_begin(path, -1, force, &destination->output);
}

struct td_error *td_destination_extend(struct td_destination *destination, const char *path)
{
	destination->path = path;
	TD_TRY(td_db_open_file(path, path, &TD_OPTIONS(td_open_options, .writable = true), &destination->db));
	if (sqlite3_db_readonly(destination->db->sqlite, "main"))
		return td_error_new(TD_E_IO, "%s: it is read-only; add the counts to a copy", path);
	return NULL;
}

static struct td_error *write_new(struct td_destination *destination, const struct td_counts *counts)
{
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	TD_TRY(td_sql_open(td_output_partial_path(destination->output), SQLITE_OPEN_READWRITE, NULL,
			   &sqlite));
	return td_counts_fill(counts, sqlite);
}

/* After an error, closing the connection rolls the transaction back. */
static struct td_error *add_once(sqlite3 *sqlite, const struct td_counts *counts, bool *added)
{
	int64_t earlier;
	TD_TRY(td_sql_exec(sqlite, "BEGIN IMMEDIATE"));
	TD_TRY(td_sql_integer(sqlite, &earlier, "SELECT source_id FROM td_source WHERE digest = %Q",
			      counts->digest));
	*added = earlier == TD_UNKNOWN;
	if (*added)
		TD_TRY(insert_counts(counts, sqlite));
	return td_sql_exec(sqlite, "COMMIT");
}

struct td_error *td_destination_commit(struct td_destination *destination, const struct td_counts *counts,
				       bool *added)
{
	if (destination->db)
		return td_error_wrap(add_once(destination->db->sqlite, counts, added), "%s",
				     destination->path);
	*added = true;
	TD_TRY(td_error_wrap(write_new(destination, counts), "%s", destination->path));
	return td_output_commit(destination->output);
}

void td_destination_close(struct td_destination *destination)
{
	td_output_free(destination->output);
	td_db_close(destination->db);
}
