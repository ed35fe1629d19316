#include "model/counters.h"
#include "model/database/schema.h"

enum {
	ROWS_BETWEEN_REPORTS = 4096,
};

/* Sources that count the same thing share its row. */
static struct td_error *insert_metrics(const struct td_counter_rows *rows, sqlite3 *sqlite, int64_t *ids)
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
	for (size_t i = 0; i < rows->metric_count; i++) {
		const struct td_metric *metric = &rows->metrics[i];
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

static struct td_error *insert_sources(const struct td_counter_rows *rows, sqlite3 *sqlite, int64_t *ids)
{
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(sqlite, &insert,
			      "INSERT INTO td_source (tool, name, digest, bundle, clock, dur, end_date, note)"
			      " VALUES (?, ?, ?, ?, ?, ?, ?, ?)"));
	for (size_t i = 0; i < rows->source_count; i++) {
		const struct td_counter_source *source = &rows->sources[i];
		TD_TRY(td_sql_run(insert,
				  TD_ROW(td_text(source->tool), td_text(source->name), td_text(rows->digest),
					 td_text(source->bundle), td_text(source->clock),
					 td_integer_if_known(source->dur),
					 td_integer_if_known(source->end_date), td_text(source->note))));
		*ids++ = sqlite3_last_insert_rowid(sqlite);
	}
	return NULL;
}

static struct td_error *insert_rows(const struct td_counter_rows *rows, sqlite3 *sqlite)
{
	td_scoped(free) int64_t *metric_ids = TD_NEED(calloc(rows->metric_count + 1, sizeof(*metric_ids)));
	td_scoped(free) int64_t *source_ids = TD_NEED(calloc(rows->source_count + 1, sizeof(*source_ids)));
	TD_TRY(insert_metrics(rows, sqlite, metric_ids));
	TD_TRY(insert_sources(rows, sqlite, source_ids));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(
		sqlite, &insert,
		"INSERT INTO metric_sample (metric_id, source_id, ts, value, raw, enabled, running,"
		" status, labels, reading, dur, percent_running, percent_error)"
		" VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"));
	for (size_t i = 0; i < rows->sample_count; i++) {
		const struct td_metric_sample *sample = &rows->samples[i];
		if (i % ROWS_BETWEEN_REPORTS == 0)
			TD_TRY(td_progress(rows->observer, rows->sample_count + i, 2 * rows->sample_count));
		TD_TRY(td_sql_run(
			insert,
			TD_ROW(td_integer(metric_ids[sample->metric]), td_integer(source_ids[sample->source]),
			       td_integer_if_known(sample->ts), sample->value, sample->raw,
			       td_integer_if_known(sample->enabled), td_integer_if_known(sample->running),
			       td_text(sample->status), td_text(sample->labels), td_integer(sample->reading),
			       td_integer_if_known(sample->dur), sample->percent_running,
			       sample->percent_error)));
	}
	return td_progress(rows->observer, 1, 1);
}

struct td_error *td_counter_rows_create(sqlite3 *sqlite, const struct td_counter_rows *rows)
{
	TD_TRY(td_sql_exec(sqlite, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"));
	TD_TRY(td_schema_create_tables(sqlite));
	TD_TRY(td_schema_create_views(sqlite));
	TD_TRY(insert_rows(rows, sqlite));
	// With no events, the counts give the span from which --from and --to reckon.
	return td_sql_exec(sqlite, "INSERT INTO meta SELECT 'first_ts', min(ts - ifnull(dur, 0)) AS value"
				   " FROM metric_sample WHERE ts NOTNULL GROUP BY 1;"
				   "INSERT INTO meta SELECT 'last_ts', max(ts)"
				   " FROM metric_sample WHERE ts NOTNULL GROUP BY 1;"
				   "COMMIT");
}

struct td_error *td_counter_rows_add(sqlite3 *sqlite, const struct td_counter_rows *rows, bool *added)
{
	int64_t earlier;
	TD_TRY(td_sql_exec(sqlite, "BEGIN IMMEDIATE"));
	TD_TRY(td_sql_integer(sqlite, &earlier, "SELECT source_id FROM td_source WHERE digest = %Q",
			      rows->digest));
	*added = earlier == TD_UNKNOWN;
	if (*added)
		TD_TRY(insert_rows(rows, sqlite));
	return td_sql_exec(sqlite, "COMMIT");
}
