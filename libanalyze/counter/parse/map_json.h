/* Turning the keys and values of BPF maps, given as JSON, into labels and samples. */
#pragma once

#include "counter/counts.h"

/** Add a key as labels: a struct by its members, anything else as @name. */
struct td_error *td_map_key_labels(json_t *labels, const char *name, json_t *key);

/** Where a map's values go. */
struct td_map_sink {
	struct td_counts *counts;
	struct td_metric metric;
	struct td_metric_sample sample; // all but the value
	const char *member_label; // names the members of a value that is a struct or an array
};

/** Add a sample for each number in @value; each text becomes a label of an info sample. */
struct td_error *td_map_value_samples(const struct td_map_sink *sink, json_t *labels, json_t *value);
