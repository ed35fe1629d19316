#include "counter/parse/bpftrace_maps.h"

#include "counter/parse/map_json.h"

struct td_error *td_bpftrace_begin(struct td_bpftrace_maps *maps, const struct td_counter_file *file,
				   struct td_counts *counts)
{
	*maps = (struct td_bpftrace_maps){ file, counts, json_object() };
	return maps->prints ? td_counts_add_source(counts, "bpftrace", file->name) : td_error_nomem();
}

struct td_error *td_bpftrace_begin_print(struct td_bpftrace_maps *maps, const char *name)
{
	maps->name = name;
	maps->reading = json_integer_value(json_object_get(maps->prints, name));
	return json_object_set_new(maps->prints, name, json_integer(maps->reading + 1)) ? td_error_nomem()
											: NULL;
}

static json_t *bound(const json_t *bucket, const char *name)
{
	json_t *value = json_object_get(bucket, name);
	return json_is_null(value) ? NULL : value;
}

static struct td_error *add_histogram(const struct td_map_sink *sink, json_t *labels, json_t *buckets)
{
	if (!json_is_array(buckets))
		return td_error_new(TD_E_CORRUPT, "a histogram is not a list of buckets");
	size_t index;
	json_t *bucket;
	json_array_foreach(buckets, index, bucket) {
		json_t *count = json_object_get(bucket, "count");
		json_t *min = bound(bucket, "min"), *max = bound(bucket, "max");
		if (!json_is_integer(count) || json_integer_value(count) < 0 || (!min && !max))
			return td_error_new(TD_E_CORRUPT, "bucket %zu lacks its count or its bounds",
					    index + 1);
		td_scoped(json) json_t *bounded = json_deep_copy(labels);
		if (min)
			TD_TRY(td_map_key_labels(bounded, "min", min));
		if (max)
			TD_TRY(td_map_key_labels(bounded, "max", max));
		TD_TRY(td_map_value_samples(sink, bounded, count));
	}
	return NULL;
}

/* bpftrace gives each interval a local time of day, which no trace's clock has, so that is a label. */
static struct td_error *add_time_series(const struct td_map_sink *sink, json_t *labels, json_t *points)
{
	if (!json_is_array(points))
		return td_error_new(TD_E_CORRUPT, "a time series is not a list of intervals");
	size_t index;
	json_t *point;
	json_array_foreach(points, index, point) {
		json_t *start = json_object_get(point, "interval_start"),
		       *value = json_object_get(point, "value");
		if (!start || !value)
			return td_error_new(TD_E_CORRUPT, "interval %zu lacks its start or its value",
					    index + 1);
		td_scoped(json) json_t *timed = json_deep_copy(labels);
		TD_TRY(td_map_key_labels(timed, "interval_start", start));
		TD_TRY(td_map_value_samples(sink, timed, value));
	}
	return NULL;
}

struct td_error *td_bpftrace_add(const struct td_bpftrace_maps *maps, enum td_bpftrace_type type,
				 const char *key, json_t *value)
{
	struct td_map_sink sink = {
		.counts = maps->counts,
		.metric = { maps->name, type == TD_BPFTRACE_HIST ? "histogram" : "gauge" },
		.sample = td_metric_sample_of(0, td_null()),
		.member_label = type == TD_BPFTRACE_STATS ? "stat" : "field",
	};
	sink.sample.reading = maps->reading;
	td_scoped(json) json_t *labels = json_object(), *key_text = key ? json_string(key) : NULL;
	if (!labels || (key && !key_text))
		return td_error_nomem();
	if (key)
		TD_TRY(td_map_key_labels(labels, "key", key_text));
	if (type == TD_BPFTRACE_HIST)
		return add_histogram(&sink, labels, value);
	if (type == TD_BPFTRACE_TSERIES)
		return add_time_series(&sink, labels, value);
	return td_map_value_samples(&sink, labels, value);
}

void td_bpftrace_note_loss(const struct td_bpftrace_maps *maps)
{
	struct td_counter_source *source = maps->counts->sources.at;
	if (!source->note)
		td_warn(maps->file->observer, "bpftrace lost events, so some prints may be missing");
	source->note = "bpftrace lost events, so some prints of its maps may be missing.";
}

struct td_error *td_bpftrace_finish(const struct td_bpftrace_maps *maps)
{
	if (json_object_size(maps->prints))
		return NULL;
	return td_error_new(TD_E_UNSUPPORTED, "this output of bpftrace has no maps; printf() lines "
					      "cannot be imported, so count into a map such as @[comm]");
}
