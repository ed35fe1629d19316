#include "model/cpu_series.h"

#include "base/embedded.h"
#include "store/derived.h"

TD_SHAPE(level_shape, struct td_cpu_level, TD_MEMBER(cpu), TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(value),
	 TD_MEMBER(quality));

/* One CPU's rows do not overlap, so only the last that starts before the window can reach into it. */
#define SERIES(table, column, what)                                                                            \
	{                                                                                                      \
		table, column, what, "SELECT cpu FROM " table " WHERE cpu >= ?1 ORDER BY cpu",                 \
			"SELECT cpu, max(ts, ?2) AS ts, min(ts + dur, ?3) - max(ts, ?2) AS dur, " column       \
			" AS value,"                                                                           \
			" quality FROM " table                                                                 \
			" s WHERE cpu = ?1 AND ts < ?3 AND (ts + dur > ?2 OR ts >= ?2) AND ts >="              \
			" ifnull((SELECT max(ts) FROM " table                                                  \
			" WHERE cpu = ?1 AND ts <= ?2), ?2) ORDER BY s.ts, id",                                \
			"SELECT * FROM (SELECT cpu, ts, dur, " column " AS value, quality FROM " table         \
			" WHERE cpu = ?1 AND ts <= ?2 ORDER BY ts DESC, id DESC LIMIT 1) WHERE ts + dur >= ?2" \
	}

static const struct {
	const char *table, *column, *what;
	const char *next_cpu, *window, *at;
} all_series[TD_CPU_SERIES_COUNT] = {
	[TD_CPU_IDLE] = SERIES("td_cpu_idle", "state", "idle states"),
	[TD_CPU_FREQUENCY] = SERIES("td_cpu_frequency", "khz", "frequencies"),
	[TD_RUNQUEUE] = SERIES("td_runqueue", "depth", "run queues"),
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
	while (series < TD_CPU_SERIES_COUNT && strcmp(all_series[series].table, table) != 0)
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
	const char *table = all_series[series].table;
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
	TD_TRY(td_is_derived(model->sqlite, all_series[series].table, &derived));
	if (derived)
		return NULL;
	// The import sees every event, but a selection leaves too few of them to compute from.
	int64_t is_whole;
	TD_TRY(td_sql_integer(model->sqlite, &is_whole,
			      "SELECT value IS NULL FROM meta WHERE key = 'selection'"));
	if (series != TD_RUNQUEUE && is_whole == 1)
		return compute(model, series);
	return td_require_derived(model->sqlite, all_series[series].table, all_series[series].what);
}

static struct td_error *visit_cpu(struct td_model *model, enum td_cpu_series series, int64_t cpu,
				  int64_t from, int64_t to, td_cpu_level_visitor *visit, void *context)
{
	td_scoped(reading) struct td_reading reading = { 0 };
	TD_TRY(td_reading_start(&reading, model, &level_shape, all_series[series].window,
				TD_ROW(td_integer(cpu), td_integer(from), td_integer(to))));
	struct td_error *error = NULL;
	for (struct td_cpu_level level; td_reading_next(&reading, &level, &error);)
		TD_TRY(visit(context, &level));
	return error;
}

struct td_error *td_cpu_series_each(struct td_model *model, enum td_cpu_series series, int64_t cpu,
				    int64_t from, int64_t to, td_cpu_level_visitor *visit, void *context)
{
	TD_TRY(td_cpu_series_provide(model, series));
	if (cpu != TD_UNKNOWN)
		return visit_cpu(model, series, cpu, from, to, visit, context);
	for (struct td_cpu_level next = { .cpu = -1 }; next.cpu < INT64_MAX;) {
		TD_TRY(td_model_first(model, &level_shape, &next, all_series[series].next_cpu,
				      TD_ROW(td_integer(next.cpu + 1))));
		if (next.cpu < 0)
			break;
		TD_TRY(visit_cpu(model, series, next.cpu, from, to, visit, context));
	}
	return NULL;
}

struct td_error *td_cpu_series_at(struct td_model *model, enum td_cpu_series series, int64_t cpu, int64_t ts,
				  struct td_cpu_level *level)
{
	return td_model_first(model, &level_shape, level, all_series[series].at,
			      TD_ROW(td_integer(cpu), td_integer(ts)));
}
