/* Counts on their way to a database: what a parser read, or a recorder measured. */
#pragma once

#include "base/arena.h"
#include "base/value.h"
#include "base/vec.h"
#include "model/counters.h"

#include <jansson.h>

TD_DEFINE_DROP(json, json_t, json_decref)

/** All zeros is empty. */
struct td_counts {
	TD_VEC(struct td_metric) metrics;
	TD_VEC(struct td_counter_source) sources;
	TD_VEC(struct td_metric_sample) samples;
	const char *digest; // of a file; NULL for a recording
	uint64_t max_samples, max_label_bytes; // 0 is no limit
	uint64_t label_bytes; // of all samples
	struct td_strings strings;
	struct td_map metric_by_identity;
};

void td_counts_free(struct td_counts *counts);
#define td_drop_counts td_counts_free

/** Append a source whose times are not yet known. */
struct td_error *td_counts_add_source(struct td_counts *counts, const char *tool, const char *name);
/** A good sample of which only the value is known. */
struct td_metric_sample td_metric_sample_of(size_t source, struct td_value value);
/** Append @sample as one of @metric, with @labels. */
struct td_error *td_counts_add(struct td_counts *counts, struct td_metric metric, const json_t *labels,
			       struct td_metric_sample sample);
/** Put relative times, and readings that have none, on a clock at which the run began at @start_ts. */
void td_counts_place(struct td_counts *counts, int64_t start_ts);

/** If @positions has @key, set *@position to what it has for it; otherwise it takes *@position. */
struct td_error *td_position_of(struct td_strings *strings, struct td_map *positions, const void *key,
				size_t size, size_t *position);

/** Add any bytes as a label. A name that is taken gets _2, _3. */
struct td_error *td_label_add(json_t *labels, const char *name, const char *bytes);
struct td_error *td_label_add_integer(json_t *labels, const char *name, int64_t integer);

/** An integer or a real as a double; 0 for anything else. */
double td_number_real(struct td_value number);
/** An integer if @real is whole and fits. */
struct td_value td_number_of(double real);
/** a + b or a - b, exact for integers that do not overflow. NULL counts as 0, but two NULLs give NULL. */
struct td_value td_number_add(struct td_value a, struct td_value b);
struct td_value td_number_subtract(struct td_value a, struct td_value b);
