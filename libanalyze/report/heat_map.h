/* CPUs over time, each column shaded by a value. */
#pragma once

#include "analysis/cpu/residency.h"
#include "report/report.h"

enum {
	TD_SPARK_COLUMNS = 40, // divides the number of columns
};

/** The report's window, in as many columns as a map of its CPUs has room for. */
struct td_columns td_heat_map_columns(const struct td_reporter *reporter);

/** One CPU's row. Each column has a percentage, or NAN where most of its time is not known. */
struct td_heat_row {
	int64_t cpu;
	double percents[TD_LOAD_COLUMNS];
};

typedef TD_VEC(struct td_heat_row) td_heat_rows;

/** Add a map to the report, with @legend for its colors. */
struct td_error *td_heat_map_add(struct td_reporter *reporter, const td_heat_rows *rows, const char *title,
				 const char *legend);
/** Likewise for the mean values of a series, of which @full has the strongest color. */
struct td_error *td_heat_map_of_series(struct td_reporter *reporter, const struct td_residency *residency,
				       double full, const char *title, const char *legend);
