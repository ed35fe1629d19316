#include "render/canvas.h"

#include "base/times.h"
#include "render/characters.h"
#include "render/escape.h"

#include <math.h>

enum {
	TIME_TICKS = 9,
	VALUE_TICKS = 5,
};

double td_scale_place(const struct td_scale *scale, int64_t value)
{
	value = td_min(td_max(value, scale->min), scale->max);
	double share = scale->logarithmic
			       ? log((double)value / scale->min) / log((double)scale->max / scale->min)
			       : (double)td_time_sub(value, scale->min) / td_time_sub(scale->max, scale->min);
	return scale->start + share * (scale->end - scale->start);
}

struct td_scale td_scale_of_decades(int64_t low, int64_t high, double start, double end)
{
	struct td_scale scale = { 1, 10, start, end, true };
	while (scale.max < high && scale.max <= INT64_MAX / 10)
		scale.max *= 10;
	while (scale.min * 10 <= low && scale.min * 10 < scale.max)
		scale.min *= 10;
	return scale;
}

void td_svg_text(struct td_buf *out, const char *attributes, double x, double y, const char *text)
{
	td_put_numbers(out, "<text %s x=\"%.1f\" y=\"%.1f\">", attributes, x, y);
	td_put_html(out, "", text, "</text>");
}

void td_svg_line(struct td_buf *out, const char *class, double x1, double y1, double x2, double y2)
{
	td_put_numbers(out, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>", class, x1,
		       y1, x2, y2);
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

static void draw_x_tick(const struct td_canvas *canvas, int64_t value, const char *label)
{
	double x = td_scale_place(&canvas->x, value);
	td_svg_line(canvas->out, "grid", x, TD_TOP_MARGIN, x, canvas->bottom + 4);
	td_svg_text(canvas->out, "text-anchor=\"middle\"", x, canvas->bottom + 16, label);
}

/** The least of 1, 2, 5, 10, 20... that cuts @span into few enough steps. */
static int64_t round_step(int64_t span, int most_steps)
{
	for (int64_t decade = 1;; decade *= 10)
		for (int digit = 1; digit <= 5; digit += digit == 2 ? 3 : 1)
			if (span / (decade * digit) <= most_steps)
				return decade * digit;
}

void td_draw_time_axis(const struct td_canvas *canvas)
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

void td_draw_duration_axis(const struct td_canvas *canvas)
{
	for (int64_t value = canvas->x.max; value >= canvas->x.min; value /= 10)
		draw_x_tick(canvas, value, round_duration(value, canvas->chart->ticks).text);
}

static void draw_y_tick(const struct td_canvas *canvas, int64_t value, const char *label)
{
	double y = td_scale_place(&canvas->y, value);
	td_svg_line(canvas->out, "grid", canvas->x.start - 4, y, canvas->x.end, y);
	td_svg_text(canvas->out, "text-anchor=\"end\"", canvas->x.start - 7, y + 4, label);
}

void td_draw_value_axis(const struct td_canvas *canvas)
{
	bool counts = canvas->chart->kind == TD_CHART_HISTOGRAM;
	for (int64_t value = canvas->y.max; value >= canvas->y.min; value /= 10)
		draw_y_tick(canvas, value, round_duration(value, counts || canvas->chart->ticks).text);
}

void td_draw_linear_axis(const struct td_canvas *canvas)
{
	int64_t step = round_step(td_time_sub(canvas->y.max, canvas->y.min), VALUE_TICKS);
	int64_t value = canvas->y.min / step * step;
	for (int i = 0; i <= VALUE_TICKS + 1 && value <= canvas->y.max; i++, value = td_time_add(value, step))
		if (value >= canvas->y.min)
			draw_y_tick(canvas, value, td_count_text(value).text);
}
