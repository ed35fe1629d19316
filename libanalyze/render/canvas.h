/* Where a chart is drawn: its scales, the shapes of SVG, and its axes. */
#pragma once

#include "render/chart.h"

enum {
	TD_TOP_MARGIN = 18,
};

/** Maps values from min to max onto positions from start to end. */
struct td_scale {
	int64_t min, max;
	double start, end;
	bool logarithmic;
};

struct td_canvas {
	const struct td_chart *chart;
	struct td_buf *out;
	struct td_scale x, y;
	int width, bottom, lane_height;
};

double td_scale_place(const struct td_scale *scale, int64_t value);
/** The whole decades that hold @low and @high. */
struct td_scale td_scale_of_decades(int64_t low, int64_t high, double start, double end);
void td_svg_text(struct td_buf *out, const char *attributes, double x, double y, const char *text);
void td_svg_line(struct td_buf *out, const char *class, double x1, double y1, double x2, double y2);

void td_draw_time_axis(const struct td_canvas *canvas);
void td_draw_duration_axis(const struct td_canvas *canvas);
void td_draw_value_axis(const struct td_canvas *canvas);
void td_draw_linear_axis(const struct td_canvas *canvas);
