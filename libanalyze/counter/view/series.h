/* A database's samples, gathered into series: those of one metric, source and set of labels. */
#pragma once

#include "counter/counts.h"
#include "model/database/selection.h"

/** A counter's readings added up, or a gauge's last. */
struct td_series {
	int64_t source_id, metric_id;
	struct td_metric metric;
	const char *labels, *status;
	int64_t reading, ts; // the latest
	int64_t dur; // of the source's selected readings, whether or not the series is in each
	struct td_value value, raw, enabled, running, percent_error;
	struct td_value percent_running; // the lowest
	int64_t missed; // readings in which it was enabled, but never got a counter
};

/** A row of td_source; its dur is that of the selected readings. */
struct td_selected_source {
	int64_t id;
	struct td_counter_source facts;
};

/** All zeros is empty. */
struct td_series_set {
	TD_VEC(struct td_series) all; // by source, then in the order of their first samples
	TD_VEC(struct td_selected_source) sources;
	struct td_strings strings;
	struct td_strings keys; // of the series, in the order in which they were put
	bool by_reading; // each reading is a series of its own
};

/** @selection may be NULL. Free @set even after an error. */
struct td_error *td_series_collect(struct td_db *db, const struct td_selection *selection,
				   struct td_series_set *set);
void td_series_set_free(struct td_series_set *set);
#define td_drop_series_set td_series_set_free

/** Of which nothing is known, if the database does not describe it. */
const struct td_counter_source *td_series_source(const struct td_series_set *set, int64_t source_id);
bool td_series_is(const struct td_series *series, const char *type);
/** The labels as an object, which is empty if the database holds none. NULL when out of memory. */
json_t *td_series_labels(const struct td_series *series);
/** Merge @series into the one of @set that has the same @key, or else append it. */
struct td_error *td_series_put(struct td_series_set *set, const struct td_buf *key,
			       const struct td_series *series);
