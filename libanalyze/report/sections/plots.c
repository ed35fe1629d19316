/* The fields that --plot asks for, over time: one line for each value of the key. */
#include "analysis/cpu/columns.h"
#include "analysis/latency/shown_fields.h"
#include "model/field_series.h"
#include "report/report.h"

#include <math.h>

enum {
	COLUMNS = 480,
	SPARK_STEP = 12, // columns for each character
	LINES_PER_CHART = TD_YELLOW, // the colors before it
	MOST_LINES = 16 * LINES_PER_CHART,
};

struct bucket {
	int64_t ts, min, max, last; // ts is that of the first point
	bool used;
};

struct line {
	const char *key;
	int64_t count, min, max, last;
	double sum;
	struct bucket buckets[COLUMNS];
};

struct plot {
	struct td_columns columns;
	TD_VEC(struct line *) lines;
	struct td_map by_key;
	struct td_arena arena;
	int64_t left_out; // points of further keys
	// To show the keys as the kernel prints them:
	const char *key_name[2];
	struct td_event_rows event;
	struct td_shown_fields keys;
	struct td_buf packed;
};

static void td_drop_plot(struct plot *plot)
{
	td_vec_free(&plot->lines);
	td_map_free(&plot->by_key);
	td_arena_free(&plot->arena);
	td_event_rows_free(&plot->event);
	td_shown_fields_free(&plot->keys);
	td_buf_free(&plot->packed);
}

/* @name is known to be EVENT.FIELD or EVENT.FIELD:KEY. */
static struct td_error *find_key(struct td_reporter *reporter, const char *name, struct plot *plot)
{
	const char *field = strchr(name, '.'), *key = strchr(field, ':');
	if (!key)
		return NULL;
	const char *event = td_document_string(reporter->document, "%.*s", (int)(field - name), name);
	TD_TRY(td_event_rows_find(reporter->db, event, &plot->event));
	plot->key_name[0] = key + 1;
	plot->keys = (struct td_shown_fields){ reporter->db, plot->event.table.data, plot->key_name };
	return td_event_rows_pick(reporter->db, &plot->event, key + 1, plot->keys.picked);
}

static struct td_error *name_key(struct plot *plot, struct td_field_point *point)
{
	if (!point->key || !plot->keys.picked->is_number)
		return NULL;
	td_buf_truncate(&plot->packed, 0);
	td_value_pack(&plot->packed, td_integer(strtoll(point->key, NULL, 10)));
	const struct td_value *shown;
	TD_TRY(td_buf_check(&plot->packed)
		       ?: td_shown_fields_get(&plot->keys, plot->packed.data, plot->packed.size, &shown));
	if (shown->type == TD_TEXT)
		point->key = shown->text;
	return NULL;
}

static struct td_error *add_point(struct plot *plot, const struct td_field_point *point, size_t *column)
{
	struct line *line = td_map_get(&plot->by_key, (uintptr_t)point->key);
	if (!line && plot->lines.count == MOST_LINES) {
		plot->left_out++;
		return NULL;
	}
	if (!line) {
		line = TD_NEED(
			td_arena_item(&plot->arena, &plot->by_key, (uintptr_t)point->key, sizeof(*line)));
		TD_TRY(td_vec_push(&plot->lines, line));
		line->key = point->key;
		line->min = line->max = point->value;
	}
	line->count++;
	line->sum += (double)point->value;
	line->min = td_min(line->min, point->value);
	line->max = td_max(line->max, point->value);
	line->last = point->value;
	td_columns_take(&plot->columns, column, &(int64_t){ point->ts }, td_time_add(point->ts, 1));
	struct bucket *bucket = &line->buckets[*column];
	if (!bucket->used)
		*bucket = (struct bucket){ point->ts, point->value, point->value, .used = true };
	bucket->min = td_min(bucket->min, point->value);
	bucket->max = td_max(bucket->max, point->value);
	bucket->last = point->value;
	return NULL;
}

TD_DEFINE_ORDER(by_key, struct line *, strverscmp((*a)->key ?: "", (*b)->key ?: ""));

static struct td_error *draw_line(const struct line *line, enum td_color color, struct td_chart *chart)
{
	for (const struct bucket *bucket = line->buckets; bucket < line->buckets + COLUMNS; bucket++) {
		const int64_t values[] = { bucket->min, bucket->max, bucket->last };
		for (size_t i = 0; bucket->used && i < td_countof(values); i++)
			if (!i || values[i] != values[i - 1])
				TD_TRY(td_vec_push(
					&chart->marks,
					(struct td_mark){ bucket->ts, .value = values[i], .color = color }));
	}
	return NULL;
}

static struct td_error *add_charts(struct td_reporter *reporter, const char *name, const struct plot *plot)
{
	struct td_document *document = reporter->document;
	for (size_t first = 0; first < plot->lines.count; first += LINES_PER_CHART) {
		td_scoped(chart) struct td_chart *chart = NULL;
		TD_TRY(td_report_time_chart(reporter, TD_CHART_STEPS, &chart));
		for (size_t i = first; i < td_min(first + LINES_PER_CHART, plot->lines.count); i++) {
			const struct line *line = plot->lines.at[i];
			if (line->key)
				chart->legend[i - first] = td_document_string(
					document, "%s %s", strrchr(name, ':') + 1, line->key);
			TD_TRY(draw_line(line, i - first, chart));
		}
		chart->legend[TD_YELLOW] = "lost events";
		td_vec_each(gap, &reporter->history->losses)
			if (gap->end > chart->from && gap->ts < chart->to &&
			    chart->marks.count < 20 * COLUMNS)
				TD_TRY(td_vec_push(&chart->marks, (struct td_mark){ gap->ts, gap->end,
										    .color = TD_YELLOW }));
		const char *text =
			td_document_string(document, "Each value holds until the next. Time counts from %s.",
					   td_time_text(chart->from, chart->ticks).text);
		td_document_add(document, (struct td_block){ TD_BLOCK_CHART, .title = name, .text = text,
							     .chart = td_take(chart) });
	}
	return NULL;
}

/* Each character shows the greatest value of its time. */
static void put_sparkline(const struct line *line, struct td_buf *text)
{
	double held = NAN, range = fmax((double)line->max - (double)line->min, 1);
	for (size_t first = 0; first < COLUMNS; first += SPARK_STEP) {
		double greatest = NAN;
		for (const struct bucket *bucket = &line->buckets[first];
		     bucket < &line->buckets[first + SPARK_STEP]; bucket++) {
			if (bucket->used) {
				greatest = fmax(greatest, (double)bucket->max);
				held = (double)bucket->last;
			}
		}
		td_buf_puts(text, td_report_spark(100 * (fmax(greatest, held) - (double)line->min) / range));
	}
}

static struct td_error *add_table(struct td_reporter *reporter, const char *name, const struct plot *plot,
				  const char *sql)
{
	static const struct td_column columns[] = { { "key" }, { "count" }, { "min" },	    { "mean" },
						    { "max" }, { "last" },  { "over_time" } };
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->history->ticks, &table));
	td_vec_each(each, &plot->lines) {
		const struct line *line = *each;
		td_scoped(buf) struct td_buf spark = { 0 };
		put_sparkline(line, &spark);
		TD_TRY(td_table_add_row(
			table,
			TD_ROW(td_text(line->key), td_integer(line->count), td_integer(line->min),
			       td_real(round(100 * line->sum / (double)line->count) / 100),
			       td_integer(line->max), td_integer(line->last), td_text(td_buf_text(&spark)))));
	}
	if (plot->left_out)
		TD_TRY(td_table_add_note(table, "Only the first %d keys are shown; %s events have others.",
					 MOST_LINES, td_count_text(plot->left_out).text));
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_TABLE, name, name, .table = td_take(table),
					   .command = td_report_sql_command(reporter, sql),
					   .summary = LINES_PER_CHART });
	return NULL;
}

static struct td_error *add_plot(struct td_reporter *reporter, const char *name)
{
	td_scoped(plot) struct plot plot = { { reporter->from, reporter->to, COLUMNS } };
	td_scoped(reading) struct td_reading reading = { 0 };
	td_scoped(buf) struct td_buf sql = { 0 };
	TD_TRY(td_model_read_field(reporter->db, reporter->history->model, name, &reporter->scope, &reading,
				   &sql));
	TD_TRY(find_key(reporter, name, &plot));
	struct td_error *error = NULL;
	size_t column = 0;
	for (struct td_field_point point; !error && td_reading_next(&reading, &point, &error);)
		error = name_key(&plot, &point) ?: add_point(&plot, &point, &column);
	TD_TRY(error);
	td_vec_sort(&plot.lines, by_key);
	return add_charts(reporter, name, &plot) ?: add_table(reporter, name, &plot, sql.data);
}

struct td_error *td_report_plots(struct td_reporter *reporter)
{
	const char *const *plots = reporter->options.plots;
	if (plots && *plots)
		td_document_section(reporter->document, "plots", "Plots");
	for (; plots && *plots; plots++)
		TD_TRY(add_plot(reporter, *plots));
	return NULL;
}
