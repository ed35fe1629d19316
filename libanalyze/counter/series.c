#include "counter/series.h"

#include <inttypes.h>
#include <math.h>

#define LABEL(name) "json_extract(labels, '$." name "')"

void td_series_set_free(struct td_series_set *set)
{
	td_vec_free(&set->all);
	td_vec_free(&set->sources);
	td_strings_free(&set->strings);
	td_map_free(&set->positions);
}

static int compare_ids(const void *id, const void *source)
{
	return td_compare(*(const int64_t *)id, ((const struct td_selected_source *)source)->id);
}

const struct td_counter_source *td_series_source(const struct td_series_set *set, int64_t source_id)
{
	static const struct td_counter_source unknown = { .dur = TD_UNKNOWN, .end_date = TD_UNKNOWN };
	const struct td_selected_source *source =
		set->sources.count ? bsearch(&source_id, set->sources.at, set->sources.count, sizeof(*source),
					     compare_ids)
				   : NULL;
	return source ? &source->facts : &unknown;
}

bool td_series_is(const struct td_series *series, const char *type)
{
	return strcmp(series->metric.type ?: "", type) == 0;
}

json_t *td_series_labels(const struct td_series *series)
{
	td_scoped(json) json_t *labels = json_loads(series->labels ?: "", 0, NULL);
	return json_is_object(labels) ? td_take(labels) : json_object();
}

/* perf writes up to six decimals; any more in a sum are the noise of binary fractions. */
static struct td_value add_decimals(struct td_value a, struct td_value b)
{
	struct td_value sum = td_number_add(a, b);
	bool noisy = sum.type == TD_REAL && fabs(sum.real) >= 0.01 && fabs(sum.real) < 1e9;
	return noisy ? td_real(round(sum.real * 1e6) / 1e6) : sum;
}

static void merge(struct td_series *series, const struct td_series *other)
{
	if (series->value.type == TD_NULL)
		series->status = other->status;
	series->reading = td_max(series->reading, other->reading);
	series->ts = td_max(series->ts, other->ts);
	series->value = add_decimals(series->value, other->value);
	series->raw = add_decimals(series->raw, other->raw);
	series->enabled = td_number_add(series->enabled, other->enabled);
	series->running = td_number_add(series->running, other->running);
	series->percent_error = td_null();
	series->missed += other->missed;
	if (other->percent_running.type != TD_NULL &&
	    (series->percent_running.type == TD_NULL ||
	     td_number_real(other->percent_running) < td_number_real(series->percent_running)))
		series->percent_running = other->percent_running;
}

struct td_error *td_series_put(struct td_series_set *set, const struct td_buf *key,
			       const struct td_series *series)
{
	size_t position = set->all.count;
	TD_TRY(td_buf_check(key));
	TD_TRY(td_position_of(&set->strings, &set->positions, key->data, key->size, &position));
	if (position == set->all.count)
		return td_vec_push(&set->all, *series);
	merge(&set->all.at[position], series);
	return NULL;
}

/* Keep the text columns from @first on, in the members that @texts lists up to a NULL. */
static struct td_error *keep_texts(struct td_series_set *set, sqlite3_stmt *row, int first,
				   const char **texts[])
{
	for (; *texts; texts++, first++) {
		const char *text = (const char *)sqlite3_column_text(row, first);
		const struct td_string *kept =
			text ? td_strings_add(&set->strings, text, strlen(text)) : NULL;
		if (text && !kept)
			return td_error_nomem();
		**texts = kept ? kept->text : NULL;
	}
	return NULL;
}

static struct td_value number_at(sqlite3_stmt *row, int column)
{
	struct td_value value = td_sql_value(row, column);
	return value.type == TD_INTEGER || value.type == TD_REAL ? value : td_null();
}

static struct td_error *collect_sources(struct td_db *db, const char *window, struct td_series_set *set)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		db->sqlite, &rows,
		"SELECT source_id, iif(%d, selected, dur), end_date, tool, name, bundle, clock, note"
		" FROM td_source LEFT JOIN (SELECT source_id, sum(dur) AS selected FROM"
		"  (SELECT source_id, max(dur) AS dur FROM metric_sample WHERE %d %s GROUP BY 1, reading)"
		" GROUP BY 1) USING (source_id) ORDER BY source_id",
		*window != '\0', *window != '\0', window));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_counter_source facts = { .dur = td_sql_column_integer(rows, 1),
						   .end_date = td_sql_column_integer(rows, 2) };
		TD_TRY(keep_texts(set, rows, 3,
				  (const char **[]){ &facts.tool, &facts.name, &facts.bundle, &facts.clock,
						     &facts.note, NULL }));
		TD_TRY(td_vec_push(&set->sources,
				   (struct td_selected_source){ sqlite3_column_int64(rows, 0), facts }));
	}
	return error;
}

static struct td_error *add_sample(struct td_series_set *set, sqlite3_stmt *row)
{
	struct td_series series = {
		.source_id = sqlite3_column_int64(row, 0),
		.metric_id = sqlite3_column_int64(row, 1),
		.reading = sqlite3_column_int64(row, 2),
		.ts = td_sql_column_integer(row, 3),
		.dur = td_sql_column_integer(row, 4),
		.value = number_at(row, 5),
		.raw = number_at(row, 6),
		.enabled = number_at(row, 7),
		.running = number_at(row, 8),
		.percent_running = number_at(row, 9),
		.percent_error = number_at(row, 10),
	};
	struct td_metric *metric = &series.metric;
	TD_TRY(keep_texts(set, row, 11,
			  (const char **[]){ &series.labels, &series.status, &metric->name, &metric->type,
					     &metric->unit, &metric->description, &metric->prefix, NULL }));
	if (series.value.type == TD_NULL) {
		series.missed = series.percent_running.type != TD_NULL &&
				td_number_real(series.percent_running) < 100;
		series.percent_running = td_null();
	}
	if (!set->by_reading)
		series.dur = td_series_source(set, series.source_id)->dur;
	td_scoped(buf) struct td_buf key = { 0 };
	td_buf_printf(&key, "%" PRId64 " %" PRId64 " %" PRId64 " %s", series.source_id, series.metric_id,
		      set->by_reading ? series.reading : 0, series.labels ?: "");
	return td_series_put(set, &key, &series);
}

static struct td_error *collect_samples(struct td_db *db, const char *window, const char *places,
					struct td_series_set *set)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		db->sqlite, &rows,
		"SELECT source_id, metric_id, reading, ts, dur, value, raw, enabled, running, percent_running,"
		" percent_error, labels, status, ifnull(name, ''), type, unit, description, prefix"
		" FROM metric_sample CROSS JOIN metric USING (metric_id) WHERE (%d OR type = 'counter' OR"
		" (source_id, metric_id, ifnull(reading, 0)) IN (SELECT source_id, metric_id, ifnull(max(reading), 0)"
		"  FROM metric_sample WHERE 1 %s GROUP BY 1, 2)) %s %s ORDER BY source_id, metric_sample.rowid",
		set->by_reading, window, window, places));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(add_sample(set, rows));
	return error;
}

struct td_error *td_series_collect(struct td_db *db, const struct td_selection *selection,
				   struct td_series_set *set)
{
	static const struct td_scope_columns times = { .ts = "(ts - ifnull(dur, 0))",
						       .dur = "ifnull(dur, 0)" };
	static const struct td_scope_columns labels = {
		.pid = "CAST(" LABEL("pid") " AS INTEGER)",
		.comm = "coalesce(" LABEL("thread") ", " LABEL("comm") ", " LABEL("name") ")",
		.cpu = "CAST(" LABEL("cpu") " AS INTEGER)",
	};
	td_scoped(scope) struct td_scope scope = { 0 };
	td_scoped(buf) struct td_buf window = { 0 }, places = { 0 };
	TD_TRY(td_scope_resolve(db, selection, &scope));
	td_scope_where(&scope, &times, &window);
	td_scope_where(&scope, &labels, &places);
	TD_TRY(td_buf_check(&window) ?: td_buf_check(&places));
	TD_TRY(collect_sources(db, td_buf_text(&window), set));
	return collect_samples(db, td_buf_text(&window), td_buf_text(&places), set);
}
