/* Node bundles: a thread's counters, read at the edges of the regions that it marks. */
#include "base/times.h"
#include "counter/destination.h"
#include "counter/view/bundle_table.h"
#include "record/counters.h"
#include "record/recording.h"

enum {
	MAX_DEPTH = 64,
};

struct region {
	const char *name;
	uint64_t calls, items;
	struct td_tally *tallies; // one for each counter
};

struct call {
	unsigned region;
	bool counted;
	struct td_tally *at_entry;
};

struct td_regions {
	struct td_watch watch;
	struct td_counters counters;
	TD_VEC(struct region) all;
	struct call calls[MAX_DEPTH];
	size_t depth; // may exceed MAX_DEPTH, which is a failure
	struct td_tally *at_exit;
	bool on;
	int64_t since_ts, dur; // when it was last started or stopped, and for how long it was on before
	struct td_error *failure;
	struct td_arena arena;
};

TD_DEFINE_DROP(regions, struct td_regions, td_regions_close)

/* Written to here, so that the first use of its pages is not a fault within a region. */
static struct td_error *allocate_tallies(struct td_regions *regions, struct td_tally **tallies)
{
	size_t size = (regions->counters.all.count + 1) * sizeof(**tallies);
	*tallies = TD_NEED(td_arena_alloc(&regions->arena, size));
	explicit_bzero(*tallies, size);
	return NULL;
}

struct td_error *td_regions_open(const struct td_bundles *bundles, const char *name,
				 const struct td_observer *observer, struct td_regions **regions)
{
	const struct td_bundle *bundle;
	TD_TRY(td_bundles_find(bundles, name, &bundle));
	if (!(bundle->types & TD_BUNDLE_NODE))
		return td_error_new(TD_E_INVALID, "the bundle %s does not have the type node", name);
	td_scoped(regions) struct td_regions *made = TD_NEED(calloc(1, sizeof(*made)));
	TD_TRY(td_watch_thread(&made->watch, gettid()));
	TD_TRY(td_counters_open(&made->counters, bundle, &made->watch, observer));
	TD_TRY(allocate_tallies(made, &made->at_exit));
	for (size_t depth = 0; depth < MAX_DEPTH; depth++)
		TD_TRY(allocate_tallies(made, &made->calls[depth].at_entry));
	made->since_ts = td_clock_now(CLOCK_MONOTONIC);
	*regions = td_take(made);
	return NULL;
}

void td_regions_close(struct td_regions *regions)
{
	if (!regions)
		return;
	td_counters_close(&regions->counters);
	td_drop_watch(&regions->watch);
	td_vec_free(&regions->all);
	td_arena_free(&regions->arena);
	td_error_free(regions->failure);
	free(regions);
}

struct td_error *td_regions_define(struct td_regions *regions, const char *name, unsigned *region)
{
	for (*region = 0; *region < regions->all.count; ++*region)
		if (strcmp(regions->all.at[*region].name, name) == 0)
			return NULL;
	struct region made = { td_arena_copy(&regions->arena, name, strlen(name)) };
	TD_TRY(made.name ? allocate_tallies(regions, &made.tallies) : td_error_nomem());
	return td_vec_push(&regions->all, made);
}

static void abandon_calls(struct td_regions *regions)
{
	for (size_t depth = 0; depth < MAX_DEPTH; depth++)
		regions->calls[depth].counted = false;
}

static struct td_error *switch_to(struct td_regions *regions, bool on)
{
	if (regions->on == on)
		return NULL;
	TD_TRY(td_counters_switch(&regions->counters, on));
	int64_t now = td_clock_now(CLOCK_MONOTONIC);
	regions->dur += on ? 0 : now - regions->since_ts;
	regions->since_ts = now;
	regions->on = on;
	abandon_calls(regions);
	return NULL;
}

struct td_error *td_regions_start(struct td_regions *regions)
{
	return switch_to(regions, true);
}

struct td_error *td_regions_stop(struct td_regions *regions)
{
	return switch_to(regions, false);
}

void td_regions_reset(struct td_regions *regions)
{
	td_vec_each(region, &regions->all) {
		region->calls = region->items = 0;
		memset(region->tallies, 0, regions->counters.all.count * sizeof(*region->tallies));
	}
	abandon_calls(regions);
	regions->dur = 0;
	regions->since_ts = td_clock_now(CLOCK_MONOTONIC);
	td_error_free(td_take(regions->failure));
}

/* Whether there is no @error. The first is kept. */
static bool succeeded(struct td_regions *regions, struct td_error *error)
{
	if (regions->failure)
		td_error_free(error);
	else
		regions->failure = error;
	return !error;
}

void td_regions_enter(struct td_regions *regions, unsigned region)
{
	if (regions->depth++ >= MAX_DEPTH) {
		succeeded(regions,
			  td_error_new(TD_E_LIMIT, "regions were nested more than %d deep", MAX_DEPTH));
		return;
	}
	struct call *call = &regions->calls[regions->depth - 1];
	call->region = region;
	if (region >= regions->all.count)
		call->counted =
			succeeded(regions, td_error_new(TD_E_INVALID, "region %u was never defined", region));
	else
		call->counted = regions->on &&
				succeeded(regions, td_counters_read(&regions->counters, call->at_entry));
}

void td_regions_leave(struct td_regions *regions, uint64_t items)
{
	if (!regions->depth) {
		succeeded(regions, td_error_new(TD_E_INVALID, "a region was left that had not been entered"));
		return;
	}
	if (--regions->depth >= MAX_DEPTH)
		return;
	const struct call *call = &regions->calls[regions->depth];
	if (!call->counted || !succeeded(regions, td_counters_read(&regions->counters, regions->at_exit)))
		return;
	struct region *region = &regions->all.at[call->region];
	region->calls++;
	region->items += items;
	for (size_t i = 0; i < regions->counters.all.count; i++) {
		struct td_tally spent = td_tally_since(regions->at_exit[i], call->at_entry[i]);
		region->tallies[i].raw += spent.raw;
		region->tallies[i].enabled += spent.enabled;
		region->tallies[i].running += spent.running;
	}
}

/* The counts of each kind of core get the same labels, so that they add up against the one count of items. */
static struct td_error *add_region(const struct td_regions *regions, const struct region *region,
				   struct td_metric_sample sample, struct td_counts *counts)
{
	const struct td_counters *counters = &regions->counters;
	td_scoped(json) json_t *labels = json_object();
	TD_TRY(td_label_add(labels, TD_REGION_LABEL, region->name));
	TD_TRY(td_place_labels(labels, regions->watch.places.at, &(struct td_pmu){ 0 }));
	sample.value = sample.raw = td_integer((int64_t)region->calls);
	TD_TRY(td_counts_add(counts, (struct td_metric){ TD_REGION_CALLS, "counter" }, labels, sample));
	sample.value = sample.raw = td_integer((int64_t)region->items);
	TD_TRY(td_counts_add(counts, (struct td_metric){ TD_REGION_ITEMS, "counter" }, labels, sample));
	for (size_t i = 0; i < counters->all.count; i++) {
		struct td_tally tally = td_counter_share(counters, &counters->all.at[i], region->tallies[i]);
		TD_TRY(td_counters_add_sample(counters, &counters->all.at[i], tally, labels, sample, counts));
	}
	return td_counters_add_lacking(counters, labels, sample, counts);
}

static struct td_error *gather(const struct td_regions *regions, struct td_counts *counts)
{
	if (regions->failure)
		return td_error_new(td_error_code(regions->failure), "%s",
				    td_error_message(regions->failure));
	if (!regions->all.count)
		return td_error_new(TD_E_INVALID, "no region has been defined");
	struct td_metric_sample sample = td_metric_sample_of(0, td_null());
	int64_t now = td_clock_now(CLOCK_MONOTONIC);
	sample.ts = regions->on ? now : regions->since_ts;
	sample.dur = regions->dur + sample.ts - regions->since_ts;
	TD_TRY(td_recording_add_source(counts, regions->counters.bundle, regions->watch.places.at->comm));
	counts->sources.at->dur = sample.dur;
	counts->sources.at->end_date = td_clock_now(CLOCK_REALTIME) - (now - sample.ts);
	td_vec_each(region, &regions->all)
		TD_TRY(add_region(regions, region, sample, counts));
	return NULL;
}

struct td_error *td_regions_table(const struct td_regions *regions, struct td_table **table)
{
	td_scoped(counts) struct td_counts counts = { 0 };
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	td_scoped(series_set) struct td_series_set set = { 0 };
	TD_TRY(gather(regions, &counts));
	TD_TRY(td_sql_open(NULL, SQLITE_OPEN_READWRITE, NULL, &sqlite));
	TD_TRY(td_counts_fill(&counts, NULL, sqlite));
	TD_TRY(td_series_collect(&(struct td_db){ sqlite }, NULL, &set));
	return td_bundle_table(regions->counters.bundle, &set, table);
}

struct td_error *td_regions_save(const struct td_regions *regions, const char *path)
{
	td_scoped(counts) struct td_counts counts = { 0 };
	td_scoped(destination) struct td_destination destination = { 0 };
	bool added;
	TD_TRY(gather(regions, &counts));
	TD_TRY(access(path, F_OK) == 0 ? td_destination_extend(&destination, path)
				       : td_destination_create(&destination, path, NULL, false));
	return td_destination_commit(&destination, &counts, &added);
}
