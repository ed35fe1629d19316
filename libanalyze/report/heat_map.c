#include "report/heat_map.h"

#include <inttypes.h>
#include <math.h>

enum {
	MOST_CELLS = 4000,
	SHADE = 5, // percent; neighbours of one shade become one mark
	UNKNOWN_SHADE = 50,
};

struct td_columns td_heat_map_columns(const struct td_reporter *reporter)
{
	bool crowded = reporter->history->cpus.count * TD_LOAD_COLUMNS > MOST_CELLS;
	return (struct td_columns){ reporter->from, reporter->to,
				    crowded ? TD_SPARK_COLUMNS : TD_LOAD_COLUMNS };
}

static struct td_error *add_lane(struct td_reporter *reporter, const struct td_heat_row *row,
				 struct td_chart *chart)
{
	const struct td_columns columns = td_heat_map_columns(reporter);
	unsigned lane = chart->lanes.count;
	struct td_mark run = { 0 };
	TD_TRY(td_vec_push(&chart->lanes, td_document_string(reporter->document, "CPU %" PRId64, row->cpu)));
	for (size_t i = 0; i < columns.count; i++) {
		struct td_mark mark = { td_column_start(&columns, i), td_column_start(&columns, i + 1),
					UNKNOWN_SHADE, lane, TD_YELLOW };
		if (!isnan(row->percents[i])) {
			mark.value = ((int)fmax(fmin(row->percents[i], 100), 0) + SHADE - 1) / SHADE * SHADE;
			mark.color = TD_BLUE;
		}
		if (i && run.value == mark.value && run.color == mark.color) {
			run.to = mark.to;
			continue;
		}
		if (run.value)
			TD_TRY(td_vec_push(&chart->marks, run));
		run = mark;
	}
	return run.value ? td_vec_push(&chart->marks, run) : NULL;
}

struct td_error *td_heat_map_add(struct td_reporter *reporter, const td_heat_rows *rows, const char *title,
				 const char *legend)
{
	td_scoped(chart) struct td_chart *chart = NULL;
	TD_TRY(td_report_time_chart(reporter, TD_CHART_LANES, &chart));
	chart->legend[TD_BLUE] = legend;
	chart->legend[TD_YELLOW] = "not known";
	td_vec_each(row, rows)
		TD_TRY(add_lane(reporter, row, chart));
	const char *text = td_document_string(reporter->document, "Time counts from %s.",
					      td_time_text(reporter->from, chart->ticks).text);
	td_document_add(reporter->document, (struct td_block){ TD_BLOCK_CHART, .title = title, .text = text,
							       .chart = td_take(chart) });
	return NULL;
}

struct td_error *td_heat_map_of_series(struct td_reporter *reporter, const struct td_residency *residency,
				       double full, const char *title, const char *legend)
{
	const struct td_columns *columns = &residency->columns;
	td_scoped(vec) td_heat_rows rows = { 0 };
	td_vec_each(cpu, &residency->cpus) {
		struct td_heat_row row = { cpu->cpu };
		for (size_t i = 0; i < columns->count; i++) {
			const struct td_level_column *column = &cpu->columns[i];
			int64_t width =
				td_time_sub(td_column_start(columns, i + 1), td_column_start(columns, i));
			bool known = column->known && column->known >= width / 2;
			row.percents[i] = known ? 100 * column->sum / (double)column->known / full : NAN;
		}
		TD_TRY(td_vec_push(&rows, row));
	}
	return td_heat_map_add(reporter, &rows, title, legend);
}
