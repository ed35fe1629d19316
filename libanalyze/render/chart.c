#include "render/chart.h"

#include "base/times.h"
#include "render/canvas.h"
#include "render/characters.h"
#include "render/escape.h"

#include <math.h>
#include <string.h>

/* In units of the viewBox, which are about a pixel on a wide page. */
enum {
	WIDE = 1072,
	NARROW = 524,
	PLOT_HEIGHT = 200,
	HISTOGRAM_HEIGHT = 120,
	LANE_HEIGHT = 22,
	THIN_LANE_HEIGHT = 13,
	MANY_LANES = 16,
	BOTTOM_MARGIN = 22,
	RIGHT_MARGIN = 28,
	LEFT_MARGIN = 60,
	LETTER_WIDTH = 7,
};

static const char *const color_names[TD_COLOR_COUNT] = { "blue",   "orange", "green",  "red",
							 "purple", "teal",   "yellow", "grey" };

struct td_error *td_chart_new(enum td_chart_kind kind, bool ticks, struct td_chart **chart)
{
	*chart = TD_NEED(malloc(sizeof(**chart)));
	**chart = (struct td_chart){ .kind = kind, .ticks = ticks };
	return NULL;
}

void td_chart_free(struct td_chart *chart)
{
	if (!chart)
		return;
	td_vec_free(&chart->lanes);
	td_vec_free(&chart->marks);
	td_vec_free(&chart->guides);
	td_arena_free(&chart->arena);
	free(chart);
}

static void open_rect(struct td_buf *out, const char *class, double x, double y, double width, double height)
{
	td_put_numbers(out, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"", class,
		       x, y, width, height);
}

static double lane_top(const struct td_canvas *canvas, size_t lane)
{
	return TD_TOP_MARGIN + (double)lane * canvas->lane_height;
}

static double lane_baseline(const struct td_canvas *canvas, size_t lane)
{
	return lane_top(canvas, lane) + canvas->lane_height / 2.0 + 3;
}

static void draw_lanes(const struct td_canvas *canvas)
{
	for (size_t lane = 0; lane < canvas->chart->lanes.count; lane++) {
		open_rect(canvas->out, "track", canvas->x.start, lane_top(canvas, lane),
			  canvas->x.end - canvas->x.start, canvas->lane_height - 2);
		td_buf_puts(canvas->out, "/>");
		td_svg_text(canvas->out, "class=\"lane\" text-anchor=\"end\"", canvas->x.start - 7,
			    lane_baseline(canvas, lane), canvas->chart->lanes.at[lane]);
	}
}

static bool is_point(const struct td_chart *chart, const struct td_mark *mark)
{
	return (chart->kind == TD_CHART_POINTS || chart->kind == TD_CHART_STEPS) && !mark->to;
}

/** Draw the line that starts at @mark, and give its last mark. */
static const struct td_mark *draw_steps(const struct td_canvas *canvas, const struct td_mark *mark)
{
	const struct td_mark *end = canvas->chart->marks.at + canvas->chart->marks.count;
	struct td_buf *out = canvas->out;
	td_buf_printf(out,
		      "<path class=\"%s\" style=\"fill:none;stroke:var(--color);stroke-width:1.5\" d=\"M",
		      color_names[mark->color]);
	for (const char *between = " ";; mark++, between = "V") {
		td_put_numbers(out, "%.1f%s%.1fH", td_scale_place(&canvas->x, mark->from), between,
			       td_scale_place(&canvas->y, mark->value));
		if (mark + 1 == end || mark[1].color != mark->color || mark[1].to)
			break;
	}
	td_put_numbers(out, "%.1f\"/>", canvas->x.end);
	return mark;
}

static void draw_mark(const struct td_canvas *canvas, const struct td_mark *mark)
{
	struct td_buf *out = canvas->out;
	const char *color = color_names[mark->color];
	double x = td_scale_place(&canvas->x, mark->from);
	double width = td_scale_place(&canvas->x, mark->to) - x;
	switch (canvas->chart->kind) {
	case TD_CHART_HISTOGRAM: {
		double top = td_scale_place(&canvas->y, mark->value);
		open_rect(out, color, x, top, fmax(width - 1, 1), canvas->bottom - top);
		break;
	}
	case TD_CHART_POINTS:
	case TD_CHART_STEPS:
		if (mark->to) {
			open_rect(out, color, x, TD_TOP_MARGIN, fmax(width, 1),
				  canvas->bottom - TD_TOP_MARGIN);
			td_buf_puts(out, " opacity=\"30%\"");
			break;
		}
		td_put_numbers(out, "<circle class=\"%s\" r=\"2.5\" cx=\"%.1f\" cy=\"%.1f\"", color, x,
			       td_scale_place(&canvas->y, mark->value));
		break;
	case TD_CHART_LANES:
		width -= mark->label && width > LETTER_WIDTH; // a gap tells neighbours of one color apart
		open_rect(out, color, x, lane_top(canvas, mark->lane), fmax(width, 0.8),
			  canvas->lane_height - 2);
		if (mark->value < 100)
			td_buf_printf(out, " opacity=\"%d%%\"", (int)mark->value);
		break;
	}
	td_buf_putc(out, '>');
	td_put_html(out, "<title>", mark->tip, "</title>");
	td_buf_puts(out, is_point(canvas->chart, mark) ? "</circle>" : "</rect>");
}

static void draw_label(const struct td_canvas *canvas, const struct td_mark *mark)
{
	double left = td_scale_place(&canvas->x, mark->from);
	double right = td_scale_place(&canvas->x, mark->to);
	if (mark->label && right - left > (double)(strlen(mark->label) + 1) * LETTER_WIDTH)
		td_svg_text(canvas->out, "class=\"label\" text-anchor=\"middle\"", (left + right) / 2,
			    lane_baseline(canvas, mark->lane), mark->label);
}

/** Guides come in order. One whose label would run into the last keeps only its line. */
static void draw_guides(const struct td_canvas *canvas)
{
	double taken = 0;
	td_vec_each(guide, &canvas->chart->guides) {
		double x = td_scale_place(&canvas->x, guide->at);
		double half_width = (double)strlen(guide->label) * LETTER_WIDTH / 2;
		td_svg_line(canvas->out, "guide", x, TD_TOP_MARGIN - 3, x, canvas->bottom);
		if (x - half_width < taken)
			continue;
		td_svg_text(canvas->out, "text-anchor=\"middle\"", x, TD_TOP_MARGIN - 7, guide->label);
		taken = x + half_width;
	}
}

static void draw_legend(const struct td_chart *chart, struct td_buf *html)
{
	bool used[TD_COLOR_COUNT] = { 0 };
	td_vec_each(mark, &chart->marks)
		used[mark->color] = true;
	td_buf_puts(html, "<div class=\"legend\">");
	for (size_t color = 0; color < TD_COLOR_COUNT; color++) {
		if (!used[color] || !chart->legend[color])
			continue;
		td_buf_printf(html, "<span class=\"%s\">", color_names[color]);
		td_put_html(html, "", chart->legend[color], "</span>");
	}
	td_buf_puts(html, "</div>\n");
}

static struct td_canvas lay_out(const struct td_chart *chart, struct td_buf *out)
{
	int64_t first = INT64_MAX, last = 0, least = INT64_MAX, most = -INT64_MAX;
	td_vec_each(mark, &chart->marks) {
		first = td_min(first, mark->from);
		last = td_max(last, mark->to);
		if (chart->kind != TD_CHART_HISTOGRAM && !is_point(chart, mark))
			continue;
		least = td_min(least, mark->value);
		most = td_max(most, mark->value);
	}
	size_t left = LEFT_MARGIN;
	td_vec_each(lane, &chart->lanes)
		left = td_max(left, td_min(strlen(*lane) * LETTER_WIDTH + 10, (size_t)WIDE / 4));
	if (chart->kind == TD_CHART_STEPS) {
		size_t digits = td_max(strlen(td_count_text(least).text), strlen(td_count_text(most).text));
		left = td_max(left, digits * LETTER_WIDTH + 10);
	}

	struct td_canvas canvas = { chart, out, .width = WIDE, .bottom = TD_TOP_MARGIN + PLOT_HEIGHT };
	int64_t from = td_min(chart->from, INT64_MAX - 1);
	canvas.x = (struct td_scale){ from, td_max(chart->to, from + 1), left, WIDE - RIGHT_MARGIN };
	canvas.y = td_scale_of_decades(least, most, canvas.bottom, TD_TOP_MARGIN);
	if (chart->kind == TD_CHART_HISTOGRAM) {
		const int lone_sample_height = 10;
		canvas.width = NARROW;
		canvas.bottom = TD_TOP_MARGIN + HISTOGRAM_HEIGHT;
		canvas.x = td_scale_of_decades(first, last, left, NARROW - RIGHT_MARGIN);
		canvas.y = td_scale_of_decades(1, most, canvas.bottom - lone_sample_height, TD_TOP_MARGIN);
	} else if (chart->kind == TD_CHART_STEPS) {
		least = td_min(least, INT64_MAX - 1);
		canvas.y =
			(struct td_scale){ least, td_max(most, least + 1), canvas.bottom - 4, TD_TOP_MARGIN };
	} else if (chart->kind == TD_CHART_LANES) {
		canvas.lane_height = chart->lanes.count > MANY_LANES ? THIN_LANE_HEIGHT : LANE_HEIGHT;
		canvas.bottom = (int)lane_top(&canvas, chart->lanes.count);
	}
	return canvas;
}

void td_chart_draw(const struct td_chart *chart, const char *title, struct td_buf *html)
{
	struct td_canvas canvas = lay_out(chart, html);
	td_buf_printf(html, "<svg class=\"chart\" role=\"img\" viewBox=\"0 0 %d %d\" aria-label=\"",
		      canvas.width, canvas.bottom + BOTTOM_MARGIN);
	td_put_html(html, "", title, "\">");
	if (chart->kind == TD_CHART_LANES)
		draw_lanes(&canvas);
	else if (chart->kind == TD_CHART_STEPS)
		td_draw_linear_axis(&canvas);
	else
		td_draw_value_axis(&canvas);
	if (chart->kind == TD_CHART_HISTOGRAM)
		td_draw_duration_axis(&canvas);
	else
		td_draw_time_axis(&canvas);

	td_buf_puts(html, "\n<g class=\"marks\">");
	for (size_t i = 0; i < chart->marks.count; i++) {
		const struct td_mark *mark = &chart->marks.at[i];
		if (chart->kind == TD_CHART_STEPS && !mark->to)
			i = draw_steps(&canvas, mark) - chart->marks.at;
		else
			draw_mark(&canvas, mark);
	}
	td_buf_puts(html, "</g>\n");
	td_vec_each(mark, &chart->marks)
		draw_label(&canvas, mark);
	draw_guides(&canvas);
	td_buf_puts(html, "</svg>");
	draw_legend(chart, html);
}
