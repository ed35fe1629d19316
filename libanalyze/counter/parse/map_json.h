/* BPF maps as JSON: reading what the tools write, and turning keys and values into labels and samples. */
#pragma once

#include "counter/parse/parse.h"

/** Gets each JSON value of a file. */
typedef struct td_error *td_json_visitor(void *context, json_t *value);

/**
 * Visit the values of @text, passing over lines that start none. Bytes that are not UTF-8 become \xNN, and
 * an integer beyond 63 bits a string. Errors name the line.
 */
struct td_error *td_json_each(const char *text, td_json_visitor *visit, void *context);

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
