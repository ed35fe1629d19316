#include "render/chart.h"

#include "base/times.h"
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
	TOP_MARGIN = 18,
	BOTTOM_MARGIN = 22,
	RIGHT_MARGIN = 28,
	LEFT_MARGIN = 60,
	LETTER_WIDTH = 7,
	TIME_TICKS = 9,
	VALUE_TICKS = 5,
};

static const char *const color_names[TD_COLOR_COUNT] = { "blue",   "orange", "green",  "red",
							 "purple", "teal",   "yellow", "grey" };

/** Maps values from min to max onto positions from start to end. */
struct scale {
	int64_t min, max;
	double start, end;
	bool logarithmic;
};

struct canvas {
	const struct td_chart *chart;
	struct td_buf *out;
	struct scale x, y;
	int width, bottom, lane_height;
};

struct td_error *td_chart_new(enum td_chart_kind kind, bool ticks, struct td_chart **chart)
{
	*chart = malloc(sizeof(**chart));
	if (!*chart)
		return td_error_nomem();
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

static double place(const struct scale *scale, int64_t value)
{
	value = td_min(td_max(value, scale->min), scale->max);
	double share = scale->logarithmic
			       ? log((double)value / scale->min) / log((double)scale->max / scale->min)
			       : (double)td_time_sub(value, scale->min) / td_time_sub(scale->max, scale->min);
	return scale->start + share * (scale->end - scale->start);
}

/** The whole decades that hold @low and @high. */
static struct scale decades(int64_t low, int64_t high, double start, double end)
{
	struct scale scale = { 1, 10, start, end, true };
	while (scale.max < high && scale.max <= INT64_MAX / 10)
		scale.max *= 10;
	while (scale.min * 10 <= low && scale.min * 10 < scale.max)
		scale.min *= 10;
	return scale;
}

static void attribute(struct td_buf *out, const char *name, double value)
{
	td_buf_printf(out, " %s=\"", name);
	td_put_fixed(out, value, 1);
	td_buf_putc(out, '"');
}

static void draw_text(struct td_buf *out, const char *attributes, double x, double y, const char *text)
{
	td_buf_printf(out, "<text %s", attributes);
	attribute(out, "x", x);
	attribute(out, "y", y);
	td_buf_putc(out, '>');
	td_escape_html(out, text, strlen(text));
	td_buf_puts(out, "</text>");
}

static void draw_line(struct td_buf *out, const char *class, double x1, double y1, double x2, double y2)
{
	td_buf_printf(out, "<line class=\"%s\"", class);
	attribute(out, "x1", x1);
	attribute(out, "y1", y1);
	attribute(out, "x2", x2);
	attribute(out, "y2", y2);
	td_buf_puts(out, "/>");
}

static void open_rect(struct td_buf *out, const char *class, double x, double y, double width, double height)
{
	td_buf_printf(out, "<rect class=\"%s\"", class);
	attribute(out, "x", x);
	attribute(out, "y", y);
	attribute(out, "width", width);
	attribute(out, "height", height);
}

/** "1.50 ms" as "1.5 ms". */
static struct td_short_text round_duration(int64_t duration, bool ticks)
{
	struct td_short_text label = td_duration_text(duration, ticks);
	char *unit = strchr(label.text, ' ');
	char *end = unit;
	if (ticks)
		return td_count_text(duration);
	if (strchr(label.text, '.')) {
		while (end[-1] == '0')
			end--;
		end -= end[-1] == '.';
	}
	memmove(end, unit, strlen(unit) + 1);
	return label;
}

static void draw_x_tick(const struct canvas *canvas, int64_t value, const char *label)
{
	double x = place(&canvas->x, value);
	draw_line(canvas->out, "grid", x, TOP_MARGIN, x, canvas->bottom + 4);
	draw_text(canvas->out, "text-anchor=\"middle\"", x, canvas->bottom + 16, label);
}

/** The least of 1, 2, 5, 10, 20... that cuts @span into few enough steps. */
static int64_t round_step(int64_t span, int most_steps)
{
	for (int64_t decade = 1;; decade *= 10)
		for (int digit = 1; digit <= 5; digit += digit == 2 ? 3 : 1)
			if (span / (decade * digit) <= most_steps)
				return decade * digit;
}

static void draw_time_axis(const struct canvas *canvas)
{
	const struct td_chart *chart = canvas->chart;
	int64_t step = round_step(td_time_sub(canvas->x.max, canvas->x.min), TIME_TICKS);
	int64_t first = td_time_sub(canvas->x.min, chart->origin) / step;
	int64_t last = td_time_sub(canvas->x.max, chart->origin) / step;
	for (int64_t i = 0; i <= TIME_TICKS + 1 && i <= last - first; i++) {
		int64_t offset = (first + i) * step;
		int64_t ts = td_time_add(chart->origin, offset);
		if (ts >= canvas->x.min && ts <= canvas->x.max)
			draw_x_tick(canvas, ts, offset ? round_duration(offset, chart->ticks).text : "0");
	}
}

static void draw_duration_axis(const struct canvas *canvas)
{
	for (int64_t value = canvas->x.max; value >= canvas->x.min; value /= 10)
		draw_x_tick(canvas, value, round_duration(value, canvas->chart->ticks).text);
}

static void draw_y_tick(const struct canvas *canvas, int64_t value, const char *label)
{
	double y = place(&canvas->y, value);
	draw_line(canvas->out, "grid", canvas->x.start - 4, y, canvas->x.end, y);
	draw_text(canvas->out, "text-anchor=\"end\"", canvas->x.start - 7, y + 4, label);
}

static void draw_value_axis(const struct canvas *canvas)
{
	bool counts = canvas->chart->kind == TD_CHART_HISTOGRAM;
	for (int64_t value = canvas->y.max; value >= canvas->y.min; value /= 10)
		draw_y_tick(canvas, value, round_duration(value, counts || canvas->chart->ticks).text);
}

static void draw_linear_axis(const struct canvas *canvas)
{
	int64_t step = round_step(td_time_sub(canvas->y.max, canvas->y.min), VALUE_TICKS);
	int64_t value = canvas->y.min / step * step;
	for (int i = 0; i <= VALUE_TICKS + 1 && value <= canvas->y.max; i++, value = td_time_add(value, step))
		if (value >= canvas->y.min)
			draw_y_tick(canvas, value, td_count_text(value).text);
}

static double lane_top(const struct canvas *canvas, size_t lane)
{
	return TOP_MARGIN + (double)lane * canvas->lane_height;
}

static double lane_baseline(const struct canvas *canvas, size_t lane)
{
	return lane_top(canvas, lane) + canvas->lane_height / 2.0 + 3;
}

static void draw_lanes(const struct canvas *canvas)
{
	for (size_t lane = 0; lane < canvas->chart->lanes.count; lane++) {
		open_rect(canvas->out, "track", canvas->x.start, lane_top(canvas, lane),
			  canvas->x.end - canvas->x.start, canvas->lane_height - 2);
		td_buf_puts(canvas->out, "/>");
		draw_text(canvas->out, "class=\"lane\" text-anchor=\"end\"", canvas->x.start - 7,
			  lane_baseline(canvas, lane), canvas->chart->lanes.at[lane]);
	}
}

static bool is_point(const struct td_chart *chart, const struct td_mark *mark)
{
	return (chart->kind == TD_CHART_POINTS || chart->kind == TD_CHART_STEPS) && !mark->to;
}

/** Draw the line that starts at @mark, and give its last mark. */
static const struct td_mark *draw_steps(const struct canvas *canvas, const struct td_mark *mark)
{
	const struct td_mark *end = canvas->chart->marks.at + canvas->chart->marks.count;
	struct td_buf *out = canvas->out;
	td_buf_printf(out,
		      "<path class=\"%s\" style=\"fill:none;stroke:var(--color);stroke-width:1.5\" d=\"M",
		      color_names[mark->color]);
	for (const char *between = " ";; mark++, between = "V") {
		td_put_fixed(out, place(&canvas->x, mark->from), 1);
		td_buf_puts(out, between);
		td_put_fixed(out, place(&canvas->y, mark->value), 1);
		td_buf_putc(out, 'H');
		if (mark + 1 == end || mark[1].color != mark->color || mark[1].to)
			break;
	}
	td_put_fixed(out, canvas->x.end, 1);
	td_buf_puts(out, "\"/>");
	return mark;
}

static void draw_mark(const struct canvas *canvas, const struct td_mark *mark)
{
	struct td_buf *out = canvas->out;
	const char *color = color_names[mark->color];
	double x = place(&canvas->x, mark->from);
	double width = place(&canvas->x, mark->to) - x;
	switch (canvas->chart->kind) {
	case TD_CHART_HISTOGRAM: {
		double top = place(&canvas->y, mark->value);
		open_rect(out, color, x, top, fmax(width - 1, 1), canvas->bottom - top);
		break;
	}
	case TD_CHART_POINTS:
	case TD_CHART_STEPS:
		if (mark->to) {
			open_rect(out, color, x, TOP_MARGIN, fmax(width, 1), canvas->bottom - TOP_MARGIN);
			td_buf_puts(out, " opacity=\"30%\"");
			break;
		}
		td_buf_printf(out, "<circle class=\"%s\" r=\"2.5\"", color);
		attribute(out, "cx", x);
		attribute(out, "cy", place(&canvas->y, mark->value));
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
	if (mark->tip) {
		td_buf_puts(out, "<title>");
		td_escape_html(out, mark->tip, strlen(mark->tip));
		td_buf_puts(out, "</title>");
	}
	td_buf_puts(out, is_point(canvas->chart, mark) ? "</circle>" : "</rect>");
}

static void draw_label(const struct canvas *canvas, const struct td_mark *mark)
{
	double left = place(&canvas->x, mark->from);
	double right = place(&canvas->x, mark->to);
	if (mark->label && right - left > (double)(strlen(mark->label) + 1) * LETTER_WIDTH)
		draw_text(canvas->out, "class=\"label\" text-anchor=\"middle\"", (left + right) / 2,
			  lane_baseline(canvas, mark->lane), mark->label);
}

/** Guides come in order. One whose label would run into the last keeps only its line. */
static void draw_guides(const struct canvas *canvas)
{
	double taken = 0;
	td_vec_each(guide, &canvas->chart->guides) {
		double x = place(&canvas->x, guide->at);
		double half_width = (double)strlen(guide->label) * LETTER_WIDTH / 2;
		draw_line(canvas->out, "guide", x, TOP_MARGIN - 3, x, canvas->bottom);
		if (x - half_width < taken)
			continue;
		draw_text(canvas->out, "text-anchor=\"middle\"", x, TOP_MARGIN - 7, guide->label);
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
		td_escape_html(html, chart->legend[color], strlen(chart->legend[color]));
		td_buf_puts(html, "</span>");
	}
	td_buf_puts(html, "</div>\n");
}

static struct canvas lay_out(const struct td_chart *chart, struct td_buf *out)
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

	struct canvas canvas = { chart, out, .width = WIDE, .bottom = TOP_MARGIN + PLOT_HEIGHT };
	int64_t from = td_min(chart->from, INT64_MAX - 1);
	canvas.x = (struct scale){ from, td_max(chart->to, from + 1), left, WIDE - RIGHT_MARGIN };
	canvas.y = decades(least, most, canvas.bottom, TOP_MARGIN);
	if (chart->kind == TD_CHART_HISTOGRAM) {
		const int lone_sample_height = 10;
		canvas.width = NARROW;
		canvas.bottom = TOP_MARGIN + HISTOGRAM_HEIGHT;
		canvas.x = decades(first, last, left, NARROW - RIGHT_MARGIN);
		canvas.y = decades(1, most, canvas.bottom - lone_sample_height, TOP_MARGIN);
	} else if (chart->kind == TD_CHART_STEPS) {
		least = td_min(least, INT64_MAX - 1);
		canvas.y = (struct scale){ least, td_max(most, least + 1), canvas.bottom - 4, TOP_MARGIN };
	} else if (chart->kind == TD_CHART_LANES) {
		canvas.lane_height = chart->lanes.count > MANY_LANES ? THIN_LANE_HEIGHT : LANE_HEIGHT;
		canvas.bottom = (int)lane_top(&canvas, chart->lanes.count);
	}
	return canvas;
}

void td_chart_draw(const struct td_chart *chart, const char *title, struct td_buf *html)
{
	struct canvas canvas = lay_out(chart, html);
	td_buf_printf(html, "<svg class=\"chart\" role=\"img\" viewBox=\"0 0 %d %d\" aria-label=\"",
		      canvas.width, canvas.bottom + BOTTOM_MARGIN);
	td_escape_html(html, title, strlen(title));
	td_buf_puts(html, "\">");
	if (chart->kind == TD_CHART_LANES)
		draw_lanes(&canvas);
	else if (chart->kind == TD_CHART_STEPS)
		draw_linear_axis(&canvas);
	else
		draw_value_axis(&canvas);
	if (chart->kind == TD_CHART_HISTOGRAM)
		draw_duration_axis(&canvas);
	else
		draw_time_axis(&canvas);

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
