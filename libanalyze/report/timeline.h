/* What each CPU did in a short stretch of time, as lanes of a chart. */
#pragma once

#include "analysis/delay/explanation.h"
#include "report/report.h"

/** The colors that a timeline gives, for a chart that has lanes of its own too. */
enum {
	TD_COLOR_DELAYED = TD_GREEN,
	TD_COLOR_CULPRIT = TD_RED,
	TD_COLOR_WAKER = TD_TEAL,
	TD_COLOR_OTHER_THREAD = TD_BLUE,
	TD_COLOR_HARD_INTERRUPT = TD_PURPLE,
	TD_COLOR_SOFT_INTERRUPT = TD_ORANGE,
	TD_COLOR_NO_THREAD = TD_GREY,
	TD_COLOR_UNKNOWN = TD_YELLOW,
};

/**
 * Add a lane for each of @count CPUs to @chart, over its time. The threads of @explanation, which may be
 * NULL, stand out. However busy the CPUs were, the chart gets a bounded number of marks.
 */
struct td_error *td_timeline_draw(struct td_reporter *reporter, const int64_t *cpus, size_t count,
				  const struct td_explanation *explanation, struct td_chart *chart);
