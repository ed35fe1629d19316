#include "model/counters.h"

#include "model/probe.h"

#define LABEL(name) "json_extract(labels, '$." name "')"

static const char *text_at(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

static struct td_value number_at(sqlite3_stmt *row, int column)
{
	struct td_value value = td_sql_value(row, column);
	return value.type == TD_INTEGER || value.type == TD_REAL ? value : td_null();
}

static struct td_error *visit_sources(struct td_db *db, const char *window,
				      const struct td_counter_visitor *visitor)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		db->sqlite, &rows,
		"SELECT source_id, tool, name, bundle, clock, note, %s, end_date"
		" FROM td_source LEFT JOIN (SELECT source_id, sum(dur) AS selected FROM"
		"  (SELECT source_id, max(dur) AS dur FROM metric_sample WHERE %d %s GROUP BY 1, reading)"
		" GROUP BY 1) USING (source_id) ORDER BY source_id",
		*window ? "selected" : "dur", *window != '\0', window));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		const struct td_counter_source source = {
			.tool = text_at(rows, 1),
			.name = text_at(rows, 2),
			.bundle = text_at(rows, 3),
			.clock = text_at(rows, 4),
			.note = text_at(rows, 5),
			.dur = td_sql_column_integer(rows, 6),
			.end_date = td_sql_column_integer(rows, 7),
		};
		TD_TRY(visitor->source(visitor->context, sqlite3_column_int64(rows, 0), &source));
	}
	return error;
}

static struct td_error *visit_samples(struct td_db *db, const char *window, const char *places,
				      const struct td_counter_visitor *visitor)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		db->sqlite, &rows,
		"SELECT ifnull(name, ''), type, unit, description, prefix, metric_id, source_id, status, labels,"
		" value, raw, percent_running, percent_error, reading, ts, dur, enabled, running"
		" FROM metric_sample CROSS JOIN metric USING (metric_id) WHERE (%d OR type = 'counter' OR"
		" (source_id, metric_id, ifnull(reading, 0)) IN (SELECT source_id, metric_id, ifnull(max(reading), 0)"
		"  FROM metric_sample WHERE 1 %s GROUP BY 1, 2)) %s %s ORDER BY source_id, metric_sample.rowid",
		visitor->every_reading, window, window, places));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		const struct td_metric metric = { text_at(rows, 0), text_at(rows, 1), text_at(rows, 2),
						  text_at(rows, 3), text_at(rows, 4) };
		const struct td_metric_sample sample = {
			.metric = sqlite3_column_int64(rows, 5),
			.source = sqlite3_column_int64(rows, 6),
			.status = text_at(rows, 7),
			.labels = text_at(rows, 8),
			.value = number_at(rows, 9),
			.raw = number_at(rows, 10),
			.percent_running = number_at(rows, 11),
			.percent_error = number_at(rows, 12),
			.reading = sqlite3_column_int64(rows, 13),
			.ts = td_sql_column_integer(rows, 14),
			.dur = td_sql_column_integer(rows, 15),
			.enabled = td_sql_column_integer(rows, 16),
			.running = td_sql_column_integer(rows, 17),
		};
		TD_TRY(visitor->sample(visitor->context, &metric, &sample));
	}
	return error;
}

struct td_error *td_counters_visit(struct td_db *db, const struct td_scope *scope,
				   const struct td_counter_visitor *visitor)
{
	static const struct td_scope_columns times = { .ts = "(ts - ifnull(dur, 0))",
						       .dur = "ifnull(dur, 0)" };
	static const struct td_scope_columns labels = {
		.pid = "CAST(" LABEL("pid") " AS INTEGER)",
		.comm = "coalesce(" LABEL("thread") ", " LABEL("comm") ", " LABEL("name") ")",
		.cpu = "CAST(" LABEL("cpu") " AS INTEGER)",
	};
	td_scoped(buf) struct td_buf window = { 0 }, places = { 0 };
	td_scope_where(scope, &times, &window);
	td_scope_where(scope, &labels, &places);
	TD_TRY(td_buf_check(&window) ?: td_buf_check(&places));
	TD_TRY(visit_sources(db, td_buf_text(&window), visitor));
	return visit_samples(db, td_buf_text(&window), td_buf_text(&places), visitor);
}

struct td_error *td_counters_exist(struct td_db *db, bool *exist)
{
	return td_sql_holds(db->sqlite, exist, "SELECT 1 FROM metric_sample");
}
