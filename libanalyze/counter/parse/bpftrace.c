/* bpftrace -f json: a message for each map that it prints, {"type": "map", "data": {"@name": ...}}. */
#include "counter/parse/map_json.h"

struct parser {
	const struct td_counter_file *file;
	struct td_counts *counts;
	json_t *prints; // by map: how often it has been printed
};

static json_t *bound(const json_t *bucket, const char *name)
{
	json_t *value = json_object_get(bucket, name);
	return json_is_null(value) ? NULL : value;
}

/* A list of {"min": 2, "max": 3, "count": 1}; the outermost lack a bound. */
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

static struct td_error *add_entry(const struct td_map_sink *sink, const char *key, json_t *value)
{
	td_scoped(json) json_t *labels = json_object(), *key_text = key ? json_string(key) : NULL;
	if (!labels || (key && !key_text))
		return td_error_nomem();
	if (key)
		TD_TRY(td_map_key_labels(labels, "key", key_text));
	if (strcmp(sink->metric.type, "histogram") == 0)
		return add_histogram(sink, labels, value);
	return td_map_value_samples(sink, labels, value);
}

static bool is_one_stats(const json_t *value)
{
	const json_t *count = json_object_get(value, "count");
	return count && !json_is_object(count) && json_object_get(value, "average") &&
	       json_object_get(value, "total");
}

static struct td_error *add_map(struct parser *parser, const char *type, const char *name, json_t *map)
{
	bool stats = strcmp(type, "stats") == 0;
	struct td_map_sink sink = {
		.counts = parser->counts,
		.metric = { name, strcmp(type, "hist") == 0 ? "histogram" : "gauge" },
		.sample = td_metric_sample_of(0, td_null()),
		.member_label = stats ? "stat" : "field",
	};
	sink.sample.reading = json_integer_value(json_object_get(parser->prints, name));
	if (json_object_set_new(parser->prints, name, json_integer(sink.sample.reading + 1)) != 0)
		return td_error_nomem();
	if (!json_is_object(map) || (stats && is_one_stats(map)))
		return add_entry(&sink, NULL, map);
	const char *key;
	json_t *value;
	json_object_foreach(map, key, value)
		TD_TRY(add_entry(&sink, key, value));
	return NULL;
}

static bool is_map_type(const char *type)
{
	return strcmp(type, "map") == 0 || strcmp(type, "hist") == 0 || strcmp(type, "stats") == 0;
}

static struct td_error *add_message(void *context, json_t *message)
{
	struct parser *parser = context;
	size_t index;
	json_t *part, *data = json_object_get(message, "data");
	json_array_foreach(message, index, part) // as jq -s gathers them
		TD_TRY(add_message(parser, part));
	const char *type = json_string_value(json_object_get(message, "type")) ?: "", *name;
	if (strcmp(type, "lost_events") == 0)
		td_warn(parser->file->observer, "bpftrace lost events, so some prints may be missing");
	if (strcmp(type, "tseries") == 0)
		td_warn(parser->file->observer, "left out a tseries() map, which cannot be imported");
	const char *first = json_object_iter_key(json_object_iter(data));
	if (!is_map_type(type) && strcmp(type, "tseries") != 0 && first && *first == '@')
		return td_error_new(TD_E_UNSUPPORTED,
				    "the map %s has the type '%s', which is not map, hist or stats", first,
				    type);
	if (!is_map_type(type))
		return NULL;
	if (!json_is_object(data))
		return td_error_new(TD_E_CORRUPT, "a message of type %s has no maps in its \"data\"", type);
	json_object_foreach(data, name, part)
		TD_TRY(td_error_wrap(add_map(parser, type, name, part), "%s", name));
	return NULL;
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	td_scoped(json) json_t *prints = json_object();
	TD_TRY(td_counts_add_source(counts, "bpftrace", file->name));
	TD_TRY(td_json_each(text, add_message, &(struct parser){ file, counts, prints }));
	if (!json_object_size(prints))
		return td_error_new(TD_E_UNSUPPORTED,
				    "this output of bpftrace has no maps; printf() lines "
				    "cannot be imported, so count into a map such as @[comm]");
	return NULL;
}

static bool recognise(const char *text)
{
	static const char *const types[] = { "\"attached_probes\"", "\"map\"", "\"hist\"", "\"stats\"" };
	for (const char *at = text; (at = strstr(at, "\"type\""));) {
		at += strlen("\"type\"");
		at += strspn(at, ": \t\n");
		for (size_t i = 0; i < td_countof(types); i++)
			if (td_after(at, types[i]))
				return true;
	}
	return false;
}

const struct td_counter_format td_bpftrace_format = { recognise, parse };
