/* CPUs over time, each column shaded by a value. */
#pragma once

#include "analysis/cpu/residency.h"
#include "report/report.h"

enum {
	TD_SPARK_COLUMNS = 40, // divides the number of columns
};

/** The report's window, in as many columns as a map of its CPUs has room for. */
struct td_columns td_heat_map_columns(const struct td_reporter *reporter);
/** An empty map, with @legend for its colors. */
struct td_error *td_heat_map_new(const struct td_reporter *reporter, const char *legend,
				 struct td_chart **chart);
/** Add a CPU. Each column has a percentage, or NAN where most of its time is not known. */
struct td_error *td_heat_map_add_cpu(struct td_reporter *reporter, struct td_chart *chart, int64_t cpu,
				     const struct td_columns *columns, const double *percents);
/** Add the map to the report, which takes it. */
void td_heat_map_show(struct td_reporter *reporter, const char *title, struct td_chart *chart);

/** All of that for the mean values of a series, of which @full has the strongest color. */
struct td_error *td_heat_map_of_series(struct td_reporter *reporter, const struct td_residency *residency,
				       double full, const char *title, const char *legend);
