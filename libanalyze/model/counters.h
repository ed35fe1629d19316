/* The tables metric, metric_sample and td_source. */
#pragma once

#include "model/database/selection.h"

#define TD_STATUS_OK "ok"
#define TD_STATUS_NOT_COUNTED "not counted"
#define TD_STATUS_NOT_SUPPORTED "not supported"

/* These three are rows of schemas/counters.sql, which describes their members. */
struct td_metric {
	const char *name, *type, *unit, *description, *prefix;
};

struct td_counter_source {
	const char *tool, *name, *bundle, *clock, *note;
	int64_t dur, end_date;
};

struct td_metric_sample {
	size_t metric, source; // ids when it is read; positions in td_counter_rows when it is written
	const char *status, *labels;
	struct td_value value, raw, percent_running, percent_error;
	int64_t reading, ts, dur, enabled, running;
};

/** Rows that are written together. */
struct td_counter_rows {
	const struct td_metric *metrics;
	const struct td_counter_source *sources;
	const struct td_metric_sample *samples;
	size_t metric_count, source_count, sample_count;
	const char *digest; // of their file; NULL for a recording
	const struct td_observer *observer; // or NULL
};

/** Make an empty database into one of ours that holds just @rows. */
struct td_error *td_counter_rows_create(sqlite3 *sqlite, const struct td_counter_rows *rows);
/** Add @rows in one transaction, unless their file was added before. After an error, close @sqlite. */
struct td_error *td_counter_rows_add(sqlite3 *sqlite, const struct td_counter_rows *rows, bool *added);

/** Gets the rows within a selection, in the order of their sources. Text lasts only for the call. */
struct td_counter_visitor {
	/** Every source comes before any sample. Its dur is that of the selected readings. */
	struct td_error *(*source)(void *context, int64_t id, const struct td_counter_source *source);
	struct td_error *(*sample)(void *context, const struct td_metric *metric,
				   const struct td_metric_sample *sample);
	void *context;
	bool every_reading; // otherwise a gauge gives only its last
};

struct td_error *td_counters_visit(struct td_db *db, const struct td_scope *scope,
				   const struct td_counter_visitor *visitor);
struct td_error *td_counters_exist(struct td_db *db, bool *exist);
