#include "view/timeline/strip.h"

#include "base/times.h"

#include <math.h>

/* An item's flags, after the two bits of its quality. */
enum {
	FLAG_QUIET = 4,
	FLAG_OPEN = 8,
	FLAG_SAMPLED = 16,
};

void td_view_strip_free(struct td_view_strip *strip)
{
	td_vec_free(&strip->items);
	td_map_free(&strip->merged);
}

void td_view_labels_free(struct td_view_labels *labels)
{
	td_vec_free(&labels->all);
	td_map_free(&labels->positions);
}

static int64_t step_of(const struct td_view_window *window, int64_t ts)
{
	return ts <= window->from ? 0 : td_time_sub(ts, window->from) / window->step;
}

static uint64_t key_of(const struct td_view_strip *strip, int64_t lane, int64_t ts)
{
	return (uint64_t)lane << 32 | (uint64_t)step_of(strip->window, ts);
}

static void merge(struct td_view_item *item, const struct td_view_item *row)
{
	bool was_quiet = item->tone == TD_VIEW_QUIET;
	if ((row->tone == TD_VIEW_QUIET) != was_quiet ? was_quiet : row->longest > item->longest) {
		item->label = row->label;
		item->value = row->value;
		item->longest = row->longest;
		item->tone = row->tone;
	}
	item->ts = td_min(item->ts, row->ts);
	item->end = td_max(item->end, row->end);
	item->quality = td_max(item->quality, row->quality);
	item->low = fmin(item->low, row->low);
	item->high = fmax(item->high, row->high);
	item->count++;
	for (size_t tone = 0; tone < TD_VIEW_QUIET; tone++)
		item->times[tone] = td_time_add(item->times[tone], row->times[tone]);
	item->seen = td_time_add(item->seen, row->seen);
}

struct td_error *td_view_strip_add(struct td_view_strip *strip, const struct td_view_item *row)
{
	const struct td_view_window *window = strip->window;
	if (row->ts >= window->to || (row->ts < window->from && row->end <= window->from))
		return NULL;
	struct td_view_item item = *row;
	item.count = 1;
	item.low = item.high = row->value;
	item.longest = item.seen = td_max(td_time_sub(row->end, row->ts), 0);
	if (row->tone != TD_VIEW_QUIET)
		item.times[row->tone] = item.seen;
	if (item.seen >= window->step)
		return td_vec_push(&strip->items, item);
	uint64_t key = key_of(strip, row->lane, row->ts);
	uintptr_t position = (uintptr_t)td_map_get(&strip->merged, key);
	if (position) {
		merge(&strip->items.at[position - 1], &item);
		return NULL;
	}
	TD_TRY(td_vec_push(&strip->items, item));
	return td_map_put(&strip->merged, key,
			  (void *)strip->items.count); // NOLINT(performance-no-int-to-ptr)
}

void td_view_strip_skip(struct td_view_strip *strip, int64_t lane, int64_t ts)
{
	strip->sampled = true;
	uintptr_t position = (uintptr_t)td_map_get(&strip->merged, key_of(strip, lane, ts));
	if (!position)
		return;
	struct td_view_item *item = &strip->items.at[position - 1];
	item->sampled = true;
	item->ts = td_min(item->ts, strip->window->from + step_of(strip->window, ts) * strip->window->step);
}

static struct td_error *find_label(struct td_view_labels *labels, const char *label, int64_t *position)
{
	*position = label ? (int64_t)(uintptr_t)td_map_get(&labels->positions, (uintptr_t)label) : 0;
	if (*position || !label)
		return NULL;
	TD_TRY(td_vec_push(&labels->all, label));
	*position = (int64_t)labels->all.count;
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	return td_map_put(&labels->positions, (uintptr_t)label, (void *)labels->all.count);
}

static void put_number(struct td_buf *out, double number)
{
	td_buf_putc(out, ',');
	td_view_put_real(out, number);
}

struct td_error *td_view_strip_put(const struct td_view_strip *strip, struct td_view_labels *labels,
				   struct td_buf *out)
{
	td_buf_putc(out, '[');
	td_vec_each(item, &strip->items) {
		int64_t label;
		TD_TRY(find_label(labels, item->label, &label));
		td_view_json(out, "[");
		td_view_put_real(out, (double)td_time_sub(item->ts, strip->window->from));
		put_number(out, (double)td_time_sub(item->end, item->ts));
		put_number(out, (double)item->lane);
		put_number(out, (double)label);
		put_number(out, item->value);
		put_number(out, item->quality | (item->tone == TD_VIEW_QUIET ? FLAG_QUIET : 0) |
					(item->open ? FLAG_OPEN : 0) | (item->sampled ? FLAG_SAMPLED : 0));
		if (item->count > 1 || item->sampled) {
			put_number(out, (double)item->count);
			put_number(out, item->low);
			put_number(out, item->high);
			// Rows that were skipped are taken to be like those that were read.
			int64_t whole = item->sampled ? item->seen : td_max(item->seen, strip->window->step);
			for (size_t tone = 0; tone < TD_VIEW_QUIET; tone++)
				put_number(out,
					   ceil(100 * (double)item->times[tone] / (double)td_max(whole, 1)));
		}
		td_buf_putc(out, ']');
	}
	td_buf_putc(out, ']');
	return NULL;
}

struct td_error *td_view_walk(const struct td_view_walk *walk)
{
	const struct td_view_window *window = walk->window;
	int64_t earliest = td_time_sub(window->from, td_max(walk->reach, 0));
	int64_t step = step_of(window, window->to), credit = walk->allowance * window->effort;
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(walk->seek(walk->context, window->to, &rows));
	struct td_error *error = NULL;
	for (struct td_timeline_row row; td_reading_next(&rows, &row, &error);) {
		TD_TRY(walk->visit(walk->context, &row));
		if (row.ts < earliest)
			break;
		int64_t its_step = step_of(window, row.ts);
		if (its_step < step)
			credit = td_max(credit, 0) + (step - its_step) * walk->share * window->effort;
		step = its_step;
		if (--credit > 0 || row.ts < window->from)
			continue;
		walk->skip(walk->context, row.ts);
		TD_TRY(walk->seek(walk->context, window->from + step * window->step, &rows));
	}
	return error;
}
