/* Which definitions this machine can count: each is opened as for a recording, and never started. */
#include "base/table.h"
#include "record/meter.h"

#include <td/record.h>

static const struct td_column columns[] = {
	{ "kind" }, { "name" }, { "source" }, { "type" }, { "countable" }, { "description" }, { "reason" },
};

static void keep_first_warning(void *reason, const char *message)
{
	if (!((struct td_buf *)reason)->size)
		td_buf_puts(reason, message);
}

static struct td_error *try_opening(const struct td_bundle *bundle, struct td_buf *reason, size_t *countable)
{
	td_scoped(meter) struct td_meter meter = { 0 };
	bool shared_unit = false;
	for (size_t i = 0; i < bundle->event_count; i++)
		shared_unit |= bundle->events[i].pmu != NULL;
	TD_TRY(shared_unit ? td_watch_cpus(&meter.watch) : td_watch_thread(&meter.watch, gettid()));
	TD_TRY(td_meter_open(&meter, bundle, &(struct td_observer){ keep_first_warning, .context = reason }));
	for (size_t i = 0; i < bundle->event_count; i++)
		*countable += td_counters_find(&meter.counters, i) != NULL;
	return NULL;
}

/* How many of the bundle's events can be counted; @reason gets the first cause why one cannot. */
static size_t probe(const struct td_bundle *bundle, struct td_buf *reason)
{
	size_t countable = 0;
	td_scoped(error) struct td_error *error = try_opening(bundle, reason, &countable);
	if (error) {
		td_buf_truncate(reason, 0);
		td_buf_puts(reason, td_error_message(error));
	}
	return countable;
}

static size_t probe_event(const struct td_counter_event *event, struct td_buf *reason)
{
	struct td_counter_event copy = *event;
	return probe(&(struct td_bundle){ .events = &copy, .event_count = 1 }, reason);
}

static struct td_error *add_row(struct td_table *table, const char *kind, const struct td_bundle *item,
				size_t countable, const struct td_buf *reason)
{
	td_scoped(buf) struct td_buf types = { 0 };
	for (size_t bit = 0; td_bundle_type_names[bit]; bit++)
		if (item->types >> bit & 1)
			td_buf_printf(&types, "%s%s", types.size ? "," : "", td_bundle_type_names[bit]);
	const char *verdict = !countable ? "no" : countable < item->event_count ? "partly" : "yes";
	return td_table_add_row(table, TD_ROW(td_text(kind), td_text(item->name), td_text(item->source),
					      td_text(types.data), td_text(verdict),
					      td_text(item->description), td_text(reason->data)));
}

static struct td_error *list_source(struct td_table *table, const struct td_event_source *source)
{
	td_scoped(buf) struct td_buf reason = { 0 };
	size_t countable = 0;
	for (size_t i = 0; i < source->event_count; i++)
		countable += probe_event(&source->events[i], &reason);
	return add_row(
		table, "source",
		&(struct td_bundle){ source->name, source->description, .event_count = source->event_count },
		countable, &reason);
}

static struct td_error *list_events(struct td_table *table, const struct td_event_source *source)
{
	for (const struct td_counter_event *event = source->events;
	     event < source->events + source->event_count; event++) {
		td_scoped(buf) struct td_buf reason = { 0 };
		struct td_bundle item = { event->spellings[0], event->metric.description,
					  .source = source->name, .event_count = 1 };
		TD_TRY(add_row(table, "event", &item, probe_event(event, &reason), &reason));
	}
	return NULL;
}

static struct td_error *list_bundle(struct td_table *table, const struct td_bundle *bundle)
{
	td_scoped(buf) struct td_buf reason = { 0 };
	return add_row(table, "bundle", bundle, probe(bundle, &reason), &reason);
}

struct td_error *td_record_list(const struct td_bundles *bundles, unsigned listing, struct td_table **table)
{
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), false, &made));
	td_vec_each(source, &bundles->sources)
		TD_TRY(listing & TD_LIST_SOURCES ? list_source(made, source) : NULL);
	td_vec_each(source, &bundles->sources)
		TD_TRY(listing & TD_LIST_EVENTS ? list_events(made, source) : NULL);
	td_vec_each(bundle, &bundles->bundles)
		TD_TRY(listing & TD_LIST_BUNDLES ? list_bundle(made, bundle) : NULL);
	*table = td_take(made);
	return NULL;
}
