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

struct td_error *td_heat_map_new(const struct td_reporter *reporter, const char *legend,
				 struct td_chart **chart)
{
	TD_TRY(td_report_time_chart(reporter, TD_CHART_LANES, chart));
	(*chart)->legend[TD_BLUE] = legend;
	(*chart)->legend[TD_YELLOW] = "not known";
	return NULL;
}

struct td_error *td_heat_map_add_cpu(struct td_reporter *reporter, struct td_chart *chart, int64_t cpu,
				     const struct td_columns *columns, const double *percents)
{
	unsigned lane = chart->lanes.count;
	struct td_mark run = { 0 };
	TD_TRY(td_vec_push(&chart->lanes, td_document_string(reporter->document, "CPU %" PRId64, cpu)));
	for (size_t i = 0; i < columns->count; i++) {
		struct td_mark mark = { td_column_start(columns, i), td_column_start(columns, i + 1),
					UNKNOWN_SHADE, lane, TD_YELLOW };
		if (!isnan(percents[i])) {
			mark.value = ((int)fmax(fmin(percents[i], 100), 0) + SHADE - 1) / SHADE * SHADE;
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

void td_heat_map_show(struct td_reporter *reporter, const char *title, struct td_chart *chart)
{
	const char *text = td_document_string(reporter->document, "Time counts from %s.",
					      td_time_text(reporter->from, chart->ticks).text);
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_CHART, .title = title, .text = text, .chart = chart });
}

struct td_error *td_heat_map_of_series(struct td_reporter *reporter, const struct td_residency *residency,
				       double full, const char *title, const char *legend)
{
	const struct td_columns *columns = &residency->columns;
	td_scoped(chart) struct td_chart *chart = NULL;
	TD_TRY(td_heat_map_new(reporter, legend, &chart));
	td_vec_each(cpu, &residency->cpus) {
		double percents[TD_LOAD_COLUMNS];
		for (size_t i = 0; i < columns->count; i++) {
			const struct td_level_column *column = &cpu->columns[i];
			int64_t width =
				td_time_sub(td_column_start(columns, i + 1), td_column_start(columns, i));
			bool known = column->known && column->known >= width / 2;
			percents[i] = known ? 100 * column->sum / (double)column->known / full : NAN;
		}
		TD_TRY(td_heat_map_add_cpu(reporter, chart, cpu->cpu, columns, percents));
	}
	td_heat_map_show(reporter, title, td_take(chart));
	return NULL;
}
