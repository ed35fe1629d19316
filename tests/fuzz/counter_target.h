/* The body of each target that reads a counter file. */
#pragma once

#include "counter/parse/parse.h"
#include "fuzz/support.h"

/** Parse the bytes as @format, or for NULL as whatever they are, and check the samples. */
static inline int fuzz_counter_format(const struct td_counter_format *format, const uint8_t *data,
				      size_t size)
{
	const struct td_counter_file file = { "fuzz", .big_endian = size & 1 };
	td_scoped(counts) struct td_counts counts = { 0 };
	td_scoped(free) char *text = strndup((const char *)data, size);
	if (!succeeds(format ? format->parse(&file, text, &counts)
			     : td_counter_file_parse(&file, data, size, &counts)))
		return 0;
	require(counts.sources.count);
	td_counts_place(&counts, INT64_MAX - 1);
	td_vec_each(sample, &counts.samples) {
		td_scoped(json) json_t *labels = json_loads(sample->labels, 0, NULL);
		require(json_is_object(labels));
		require(sample->metric < counts.metrics.count && sample->source < counts.sources.count);
		require((sample->value.type == TD_NULL) == (strcmp(sample->status, TD_STATUS_OK) != 0));
		require(sample->dur == TD_UNKNOWN || sample->dur >= 0);
	}
	return 0;
}
