/* The few rows of counters that a report or a comparison has room for. */
#include "base/times.h"
#include "counter/view/sheet.h"

#include <inttypes.h>
#include <td/counter.h>

static const struct td_column columns[] = {
	{ "source" }, { "metric" }, { "labels" }, { "value" }, { "unit" }, { "per_second" }, { "status" },
};

/* A counter's places do not overlap, so they add up; cgroups may nest, and a repeat counts the same again. */
static bool is_summed_over(const struct td_series *series, const char *label)
{
	if (td_series_is(series, "histogram"))
		return strcmp(label, "min") == 0 || strcmp(label, "max") == 0;
	return td_series_is(series, "counter") && strcmp(label, "repeat") != 0 &&
	       strcmp(label, "cgroup") != 0 && strcmp(label, "region") != 0 && strcmp(label, "field") != 0;
}

static struct td_error *add_to_totals(struct td_series_set *totals, const struct td_series *series)
{
	td_scoped(json) json_t *labels = td_series_labels(series);
	td_scoped(buf) struct td_buf kept = { 0 }, key = { 0 };
	const char *name;
	json_t *value;
	json_object_foreach(labels, name, value)
		if (!is_summed_over(series, name))
			td_buf_printf(&kept, "%s%s=%s", kept.size ? " " : "", name,
				      json_string_value(value) ?: "");
	struct td_series total = *series;
	total.labels = td_arena_copy(&totals->strings.arena, td_buf_text(&kept), kept.size);
	if (!labels || kept.failed || !total.labels)
		return td_error_nomem();
	td_buf_printf(&key, "%" PRId64 " %" PRId64 " %s", series->source_id, series->metric_id, total.labels);
	return td_series_put(totals, &key, &total);
}

static struct td_error *add_row(struct td_table *table, const struct td_series *total)
{
	bool has_rate = td_series_is(total, "counter") && total->value.type != TD_NULL && total->dur > 0;
	struct td_value rate =
		has_rate ? td_real(td_number_real(total->value) * TD_NS_PER_SECOND / (double)total->dur)
			 : td_null();
	const char *unit = td_series_is(total, "histogram") ? "values" : total->metric.unit;
	return td_table_add_row(table, TD_ROW(td_integer(total->source_id), td_text(total->metric.name),
					      td_text(total->labels), total->value, td_text(unit), rate,
					      td_text(total->status)));
}

struct td_error *td_counter_summary(struct td_db *db, const struct td_selection *selection,
				    struct td_table **table)
{
	td_scoped(series_set) struct td_series_set set = { 0 }, totals = { 0 };
	TD_TRY(td_series_collect(db, selection, &set));
	td_vec_each(series, &set.all)
		if (!td_series_is(series, "info"))
			TD_TRY(add_to_totals(&totals, series));
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), false, &made));
	TD_TRY(td_table_set_title(made, "Counters"));
	td_vec_each(total, &totals.all)
		TD_TRY(add_row(made, total));
	TD_TRY(td_series_add_notes(&set, made));
	*table = td_take(made);
	return NULL;
}
