#include "model/cpu_series.h"

#include "base/embedded.h"
#include "base/times.h"
#include "model/database/derived.h"

#define LEVEL_SHAPE(name, column)                                                          \
	TD_SHAPE(name, struct td_cpu_level, TD_MEMBER(cpu), TD_MEMBER(ts), TD_MEMBER(dur), \
		 TD_MEMBER(quality), { column, offsetof(shaped, value), TD_MEMBER_INTEGER })
LEVEL_SHAPE(idle_shape, "state");
LEVEL_SHAPE(frequency_shape, "khz");
LEVEL_SHAPE(queue_shape, "depth");

static const struct {
	struct td_intervals rows;
	const char *column, *what;
} all_series[TD_CPU_SERIES_COUNT] = {
	[TD_CPU_IDLE] = { { "td_cpu_idle", "cpu", &idle_shape }, "state", "idle states" },
	[TD_CPU_FREQUENCY] = { { "td_cpu_frequency", "cpu", &frequency_shape }, "khz", "frequencies" },
	[TD_RUNQUEUE] = { { "td_runqueue", "cpu", &queue_shape }, "depth", "run queues" },
};

/* The events that set a value, and the columns cpu and value from each. */
static const struct source {
	enum td_cpu_series series;
	const char *event, *columns, *condition;
} sources[] = {
	{ TD_CPU_IDLE, "cpu_idle", "cpu_id, CASE state WHEN 4294967295 THEN -1 ELSE state END", "1" },
	{ TD_CPU_FREQUENCY, "cpu_frequency", "cpu_id, state", "state > 0" },
	{ TD_CPU_FREQUENCY, "cpu_frequency_devlib", "cpu_id, state", "state > 0" },
	{ TD_CPU_FREQUENCY, "print",
	  "CAST(substr(buf, instr(buf, 'cpu_id=') + 7) AS INT), CAST(substr(buf, instr(buf, 'state=') + 6) AS INT)",
	  "buf GLOB 'cpu_frequency:*state=[1-9]*cpu_id=[0-9]*' OR buf GLOB 'cpu_frequency_devlib:*state=[1-9]*cpu_id=[0-9]*'" },
};

enum td_cpu_series td_cpu_series_named(const char *table)
{
	enum td_cpu_series series = 0;
	while (series < TD_CPU_SERIES_COUNT && strcmp(all_series[series].rows.table, table) != 0)
		series++;
	return series;
}

static struct td_error *add_source(struct td_model *model, const struct source *source, struct td_buf *sql)
{
	td_scoped(buf) struct td_buf table = { 0 };
	TD_TRY(td_sql_text(model->sqlite, &table,
			   "SELECT table_name FROM event_type WHERE name = %Q ORDER BY id", source->event));
	if (table.size)
		td_sql_append(
			sql,
			" UNION ALL SELECT %s, ts, eid, buffer_id FROM main.\"%w\" WHERE (%s) AND buffer_id ="
			" (SELECT min(buffer_id) FROM main.\"%w\" JOIN buffer USING (buffer_id) WHERE clock_id = %lld)",
			source->columns, table.data, source->condition, table.data, model->main->clock_id);
	return NULL;
}

static struct td_error *compute(struct td_model *model, enum td_cpu_series series)
{
	const char *table = all_series[series].rows.table;
	td_scoped(buf) struct td_buf sql = { 0 };
	td_sql_append(&sql,
		      "INSERT INTO temp.%s WITH RECURSIVE change(cpu, value, ts, eid, buffer_id) AS"
		      " (SELECT 0, 0, 0, 0, 0 WHERE 0",
		      table);
	for (const struct source *source = sources; source < sources + td_countof(sources); source++)
		if (source->series == series)
			TD_TRY(add_source(model, source, &sql));
	td_buf_printf(&sql, ")\n%s", td_embedded_text("schemas/derived/cpu_levels.sql"));
	TD_TRY(td_buf_check(&sql));
	TD_TRY(td_sql_exec(
		model->sqlite,
		"CREATE TEMP TABLE %s (cpu INTEGER, ts INTEGER, id INTEGER, dur INTEGER, %s INTEGER,"
		" quality TEXT, buffer_id INTEGER, PRIMARY KEY (cpu, ts, id)) WITHOUT ROWID",
		table, all_series[series].column));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	struct td_error *error = td_sql_prepare(model->sqlite, &insert, "%s", sql.data)
					 ?: td_sql_run(insert, TD_ROW(td_integer(series == TD_CPU_IDLE),
								      td_integer(model->main->first_ts),
								      td_integer(model->main->last_ts)));
	if (error) // an empty table would say that nothing happened
		td_error_free(td_sql_exec(model->sqlite, "DROP TABLE temp.%s", table));
	return error;
}

struct td_error *td_cpu_series_provide(struct td_model *model, enum td_cpu_series series)
{
	bool derived;
	TD_TRY(td_is_derived(model->sqlite, all_series[series].rows.table, &derived));
	if (derived)
		return NULL;
	// The import sees every event, but a selection leaves too few of them to compute from.
	int64_t is_whole;
	TD_TRY(td_sql_integer(model->sqlite, &is_whole,
			      "SELECT value IS NULL FROM meta WHERE key = 'selection'"));
	if (series != TD_RUNQUEUE && is_whole == 1)
		return compute(model, series);
	return td_require_derived(model->sqlite, all_series[series].rows.table, all_series[series].what);
}

static struct td_error *visit_cpu(struct td_model *model, enum td_cpu_series series, int64_t cpu,
				  int64_t from, int64_t to, td_cpu_level_visitor *visit, void *context)
{
	td_scoped(reading) struct td_reading reading = { 0 };
	TD_TRY(td_reading_seek(&reading, model, &all_series[series].rows,
			       (struct td_scan_range){ td_integer(cpu), from, to, true }));
	struct td_error *error = NULL;
	for (struct td_cpu_level level; td_reading_next(&reading, &level, &error);) {
		level.ts = td_max(level.ts, from);
		level.end = td_min(level.end, to);
		level.dur = td_time_sub(level.end, level.ts);
		TD_TRY(visit(context, &level));
	}
	return error;
}

struct td_error *td_cpu_series_each(struct td_model *model, enum td_cpu_series series, int64_t cpu,
				    int64_t from, int64_t to, td_cpu_level_visitor *visit, void *context)
{
	TD_TRY(td_cpu_series_provide(model, series));
	if (cpu != TD_UNKNOWN)
		return visit_cpu(model, series, cpu, from, to, visit, context);
	for (cpu = -1; cpu < INT64_MAX;) {
		TD_TRY(td_sql_integer(model->sqlite, &cpu, "SELECT cpu FROM %s WHERE cpu > %lld ORDER BY cpu",
				      all_series[series].rows.table, cpu));
		if (cpu < 0)
			break;
		TD_TRY(visit_cpu(model, series, cpu, from, to, visit, context));
	}
	return NULL;
}

struct td_error *td_cpu_series_at(struct td_model *model, enum td_cpu_series series, int64_t cpu, int64_t ts,
				  struct td_cpu_level *level)
{
	td_row_clear(all_series[series].rows.shape, level);
	td_scoped(reading) struct td_reading rows = { 0 };
	struct td_error *error = td_reading_seek(
		&rows, model, &all_series[series].rows,
		(struct td_scan_range){ td_integer(cpu), td_time_sub(ts, 1), td_time_add(ts, 1), true });
	for (struct td_cpu_level row; !error && td_reading_next(&rows, &row, &error);)
		*level = row.end >= ts ? row : *level;
	return error;
}
