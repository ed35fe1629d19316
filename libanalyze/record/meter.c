#include "record/meter.h"

#include <math.h>

struct td_error *td_meter_open(struct td_meter *meter, const struct td_bundle *bundle,
			       const struct td_observer *observer)
{
	TD_TRY(td_counters_open(&meter->counters, bundle, &meter->watch, observer));
	if (bundle->object)
		TD_TRY(td_bpf_attach(&meter->counters, &meter->hooks));
	return td_vec_extend(&meter->tallies, 2 * meter->counters.all.count + 1);
}

void td_meter_close(struct td_meter *meter)
{
	td_counters_close(&meter->counters);
	td_bpf_hooks_free(&meter->hooks);
	td_drop_watch(&meter->watch);
	td_vec_free(&meter->tallies);
	td_strings_free(&meter->series);
	td_vec_free(&meter->totals);
}

struct td_error *td_meter_latch(struct td_meter *meter)
{
	return td_counters_read(&meter->counters, meter->tallies.at + meter->counters.all.count);
}

/* What counter @index counted between the last reading and the latch. Ask only once. */
static struct td_tally take_tally(struct td_meter *meter, size_t index)
{
	const struct td_counters *counters = &meter->counters;
	struct td_tally *before = &meter->tallies.at[index], now = before[counters->all.count];
	struct td_tally tally = td_tally_since(now, *before);
	*before = now;
	if (counters->encodings.at[counters->all.at[index].encoding].reading.snapshot)
		tally.raw = now.raw;
	return tally;
}

static struct td_error *read_counters(struct td_meter *meter, struct td_metric_sample sample,
				      struct td_counts *counts)
{
	const struct td_counters *counters = &meter->counters;
	for (size_t i = 0; i < counters->all.count; i++) {
		const struct td_counter *counter = &counters->all.at[i];
		struct td_tally tally = take_tally(meter, i);
		if (meter->watch.sparse && !tally.enabled)
			continue;
		td_scoped(json) json_t *labels = json_object();
		TD_TRY(td_place_labels(labels, &meter->watch.places.at[counter->place],
				       &counters->encodings.at[counter->encoding].pmu));
		TD_TRY(td_counters_add_sample(counters, counter, tally, labels, sample, counts));
	}
	return NULL;
}

/* Entries that differ only in labels that were left out become one sample. */
static struct td_error *merge_equal(struct td_counts *counts, size_t first)
{
	td_scoped(strings) struct td_strings keys = { 0 };
	td_scoped(map) struct td_map positions = { 0 };
	size_t kept = first;
	for (size_t i = first; i < counts->samples.count; i++) {
		struct td_metric_sample sample = counts->samples.at[i];
		const uintptr_t key[] = { sample.metric, (uintptr_t)sample.labels };
		size_t position = kept;
		TD_TRY(td_position_of(&keys, &positions, key, sizeof(key), &position));
		if (position == kept)
			kept++;
		else
			sample.value = sample.raw =
				td_number_add(counts->samples.at[position].value, sample.value);
		counts->samples.at[position] = sample;
	}
	counts->samples.count = kept;
	return NULL;
}

/* A map holds totals, and a counter's sample is what was added; one that did not change is dropped. */
static struct td_error *subtract_earlier(struct td_meter *meter, size_t event, struct td_counts *counts,
					 size_t first)
{
	size_t kept = first;
	for (size_t i = first; i < counts->samples.count; i++) {
		struct td_metric_sample sample = counts->samples.at[i];
		if (strcmp(counts->metrics.at[sample.metric].type, "counter") == 0) {
			const uintptr_t key[] = { event, sample.metric, (uintptr_t)sample.labels };
			const struct td_string *series = td_strings_add(&meter->series, key, sizeof(key));
			TD_TRY(series ? td_vec_extend(&meter->totals, series->id + 1) : td_error_nomem());
			sample.value = td_number_subtract(sample.raw, meter->totals.at[series->id]);
			meter->totals.at[series->id] = sample.raw;
			sample.raw = sample.value;
			if (td_number_real(sample.value) == 0)
				continue;
		}
		counts->samples.at[kept++] = sample;
	}
	counts->samples.count = kept;
	return NULL;
}

/* The times of all the counters of the bundle's @event. */
static struct td_tally take_times(struct td_meter *meter, size_t event)
{
	const struct td_counters *counters = &meter->counters;
	struct td_tally times = { 0 };
	for (size_t i = 0; i < counters->all.count; i++) {
		if (counters->encodings.at[counters->all.at[i].encoding].event != event)
			continue;
		struct td_tally tally = take_tally(meter, i);
		times.running += tally.running;
		times.enabled += td_counter_share(counters, &counters->all.at[i], tally).enabled;
	}
	return times;
}

/* A program runs only while its event has a counter, so what it added up is scaled like any count. */
static void scale_samples(struct td_counts *counts, size_t first, struct td_tally times)
{
	double share = times.running && times.running < times.enabled
			       ? (double)times.running / (double)times.enabled
			       : 1;
	for (size_t i = first; i < counts->samples.count; i++) {
		struct td_metric_sample *sample = &counts->samples.at[i];
		sample->enabled = (int64_t)times.enabled;
		sample->running = (int64_t)times.running;
		if (strcmp(counts->metrics.at[sample->metric].type, "counter") != 0)
			continue;
		sample->percent_running = td_real(100 * share);
		if (share < 1)
			sample->value = td_number_of(round(td_number_real(sample->raw) / share));
	}
}

static struct td_error *read_map(struct td_meter *meter, size_t event, struct td_metric_sample sample,
				 struct td_counts *counts)
{
	const struct td_encoding *encoding = td_counters_find(&meter->counters, event);
	if (!encoding)
		return NULL;
	struct td_tally times = take_times(meter, event);
	if (times.enabled && !times.running) {
		td_scoped(json) json_t *labels = json_object();
		return td_event_add_sample(&meter->counters.bundle->events[event], encoding, labels,
					   td_tally_sample(times, true, sample), counts);
	}
	size_t first = counts->samples.count;
	bool full = false;
	TD_TRY(td_bpf_read(&meter->counters, &meter->hooks, event, sample, counts, &full));
	meter->full |= full;
	TD_TRY(merge_equal(counts, first) ?: subtract_earlier(meter, event, counts, first));
	scale_samples(counts, first, times);
	return NULL;
}

struct td_error *td_meter_read(struct td_meter *meter, struct td_metric_sample sample,
			       struct td_counts *counts)
{
	sample.source = meter->source;
	TD_TRY(meter->hooks.count ? NULL : read_counters(meter, sample, counts));
	for (size_t event = 0; event < meter->hooks.count; event++)
		TD_TRY(read_map(meter, event, sample, counts));
	if (sample.reading)
		return NULL;
	td_scoped(json) json_t *labels = json_object();
	if (meter->watch.places.count == 1 && !meter->hooks.count)
		TD_TRY(td_place_labels(labels, meter->watch.places.at, &(struct td_pmu){ 0 }));
	return td_counters_add_lacking(&meter->counters, labels, sample, counts);
}
