/* A chart as data, and its drawing as SVG for a page that has document.css. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

#include <td/table.h>

enum td_chart_kind {
	TD_CHART_HISTOGRAM, // counts over ranges of duration, both on log scales
	TD_CHART_POINTS, // durations on a log scale, over time
	TD_CHART_STEPS, // values on a linear scale over time; a run of marks of one color is a line
	TD_CHART_LANES, // stretches of time in rows; a value is the strength of the color, to 100
};

enum td_color {
	TD_BLUE,
	TD_ORANGE,
	TD_GREEN,
	TD_RED,
	TD_PURPLE,
	TD_TEAL,
	TD_YELLOW,
	TD_GREY,
	TD_COLOR_COUNT,
};

struct td_mark {
	int64_t from, to; // a point has only from; among points, a mark with both shades that time
	int64_t value;
	unsigned lane;
	enum td_color color;
	const char *label; // drawn in a stretch that has room; or NULL
	const char *tip; // shown under the pointer; or NULL
};

/** A line across the chart, at one place on the horizontal axis. */
struct td_guide {
	int64_t at;
	const char *label;
};

/** Strings are borrowed: they must be constants, or be in the chart's or its document's arena. */
struct td_chart {
	enum td_chart_kind kind;
	bool ticks;
	int64_t from, to; // the time that is shown; a histogram finds its own range
	int64_t origin; // the time that the axis calls 0
	TD_VEC(const char *) lanes;
	TD_VEC(struct td_mark) marks; // later ones are drawn on top
	TD_VEC(struct td_guide) guides;
	const char *legend[TD_COLOR_COUNT]; // what each color means, or NULL
	struct td_arena arena;
};

struct td_error *td_chart_new(enum td_chart_kind kind, bool ticks, struct td_chart **chart);
/** NULL is fine. */
void td_chart_free(struct td_chart *chart);
TD_DEFINE_DROP(chart, struct td_chart, td_chart_free)

/** Append an <svg> element, and the legend. @title is for screen readers. */
void td_chart_draw(const struct td_chart *chart, const char *title, struct td_buf *html);
