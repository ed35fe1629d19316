/* Choosing what to show of a database's counters, and the table of the counts as they are. */
#include "counter/bundle/formula.h"
#include "counter/view/bundle_table.h"
#include "counter/view/sheet.h"

static const struct td_column raw_columns[] = {
	{ "metric" },
	{ "value" },
	{ "unit" },
	{ "raw" },
	{ "enabled", TD_COLUMN_DURATION },
	{ "running", TD_COLUMN_DURATION },
	{ "status" },
};

static struct td_error *raw_table(const struct td_series_set *set, struct td_table **table)
{
	td_scoped(sheet) struct td_sheet sheet = { raw_columns, td_countof(raw_columns), .leading = 1 };
	td_vec_each(series, &set->all) {
		td_scoped(json) json_t *labels = td_series_labels(series);
		const struct td_value cells[td_countof(raw_columns)] = {
			td_text(series->metric.name),
			series->value,
			td_text(series->metric.unit),
			series->raw,
			series->enabled,
			series->running,
			td_text(series->status),
		};
		TD_TRY(td_sheet_add(&sheet, series, labels, cells));
	}
	return td_sheet_table(&sheet, set, table);
}

static bool was_recorded_as(const struct td_series_set *set, const struct td_series *series,
			    const char *bundle)
{
	return strcmp(td_series_source(set, series->source_id)->bundle ?: "", bundle) == 0;
}

static bool has_event_of(const struct td_series_set *set, const struct td_bundle *bundle)
{
	double factor;
	td_vec_each(series, &set->all)
		if (td_bundle_input(bundle, series, &factor) >= TD_INPUT_EVENTS)
			return true;
	return false;
}

/* Keep the bundle's own recordings if there are any, and otherwise all counts of its events. */
static void keep_inputs(struct td_series_set *set, const struct td_bundle *bundle)
{
	bool recorded = false;
	td_vec_each(series, &set->all)
		recorded |= was_recorded_as(set, series, bundle->name);
	double factor;
	td_vec_keep(series, &set->all,
		    (!recorded || was_recorded_as(set, series, bundle->name)) &&
			    td_bundle_input(bundle, series, &factor) >= 0);
}

/* The bundle that all of @set was recorded as, if it is still defined. */
static const struct td_bundle *only_bundle(const struct td_series_set *set, const struct td_bundles *bundles)
{
	td_vec_each(bundle, &bundles->bundles) {
		size_t count = 0;
		while (count < set->all.count && was_recorded_as(set, &set->all.at[count], bundle->name))
			count++;
		if (count == set->all.count)
			return bundle;
	}
	return NULL;
}

static struct td_error *suggest_bundles(const struct td_series_set *set, const struct td_bundles *bundles,
					struct td_table *table)
{
	td_scoped(buf) struct td_buf names = { 0 };
	td_vec_each(bundle, &bundles->bundles) {
		bool applies = false;
		double factor;
		td_vec_each(series, &set->all)
			applies = applies || was_recorded_as(set, series, bundle->name) ||
				  (!bundle->object && series->value.type != TD_NULL &&
				   td_bundle_input(bundle, series, &factor) >= TD_INPUT_EVENTS);
		if (applies)
			td_buf_printf(&names, "%s%s", names.size ? ", " : "", bundle->name);
	}
	return names.size ? td_table_add_note(table, "For derived columns, use --bundle with %s.", names.data)
			  : NULL;
}

static struct td_error *lacks_events(const struct td_db *db, const struct td_bundle *bundle)
{
	td_scoped(buf) struct td_buf events = { 0 };
	for (size_t i = 0; i < bundle->event_count; i++)
		td_buf_printf(&events, "%s%s", i ? ", " : "", bundle->events[i].spellings[0]);
	return td_error_new(TD_E_NOT_FOUND,
			    "%s: none of the events of %s (%s) is among its counts; "
			    "record them with tdstat record --bundle %s",
			    db->name, bundle->name, td_buf_text(&events), bundle->name);
}

static struct td_error *lacks_counts(struct td_db *db)
{
	bool any;
	TD_TRY(td_counters_exist(db, &any));
	if (any)
		return td_error_new(TD_E_NOT_FOUND, "%s: no count has a time and labels within the selection",
				    db->name);
	return td_error_new(TD_E_NOT_FOUND,
			    "%s: it has no counters; add some with tdimport --into or tdstat record --into",
			    db->name);
}

struct td_error *td_counter_table(struct td_db *db, const struct td_counter_options *given,
				  struct td_table **table)
{
	struct td_counter_options options;
	TD_TRY(td_options_copy(&options, sizeof(options), given));
	const struct td_bundles *bundles = options.bundles ?: &(const struct td_bundles){ 0 };
	const struct td_bundle *bundle = NULL;
	if (options.bundle)
		TD_TRY(td_bundles_find(bundles, options.bundle, &bundle));
	td_scoped(series_set) struct td_series_set set = { .by_reading = options.intervals };
	TD_TRY(td_series_collect(db, &options.selection, &set));
	if (!set.all.count)
		return lacks_counts(db);
	bundle = bundle || options.raw ? bundle : only_bundle(&set, bundles);
	if (bundle) {
		keep_inputs(&set, bundle);
		if (!has_event_of(&set, bundle))
			return lacks_events(db, bundle);
		return options.raw ? raw_table(&set, table) : td_bundle_table(bundle, &set, table);
	}
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(raw_table(&set, &made));
	if (!options.raw)
		TD_TRY(suggest_bundles(&set, bundles, made));
	*table = td_take(made);
	return NULL;
}
