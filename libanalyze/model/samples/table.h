/* What the readers of tables share: which column gives which part of a sample. */
#pragma once

#include "model/samples/feed.h"
#include "store/table_scan.h"

/** The places of a scan's columns. A reader's own follow these. */
enum td_sample_column {
	TD_SAMPLE_TS,
	TD_SAMPLE_DUR,
	TD_SAMPLE_UTID,
	TD_SAMPLE_CPU,
	TD_SAMPLE_PRIORITY,
	TD_SAMPLE_BUFFER,
	TD_SAMPLE_NAME,
	TD_SAMPLE_QUALITY,
	TD_SAMPLE_OWN,
};

/** The columns that every derived table has. */
#define TD_DERIVED_COLUMNS                                                                                  \
	[TD_SAMPLE_TS] = "ts", [TD_SAMPLE_DUR] = "dur", [TD_SAMPLE_UTID] = "utid", [TD_SAMPLE_CPU] = "cpu", \
	[TD_SAMPLE_BUFFER] = "buffer_id", [TD_SAMPLE_QUALITY] = "quality"

/** A pass over a table, or over its rows of one kind. */
struct td_sample_scan {
	const char *table;
	const char *kind; // if not NULL, the value of the first column of the key, which has this name
	const char *columns[TD_MOST_SCANNED_COLUMNS];
	/** @values are in the order of columns, and last for this call. It may run SQL that only reads. */
	struct td_error *(*take)(struct td_sample_scan *scan, const struct td_value *values);
	void *context;
	bool is_done; // take may set it once the rows that follow in key order are of no use
};

/** Leave out the columns that the query does not want, and run @scan. Its context is @feed unless it has one.
 */
struct td_error *td_feed_scan(struct td_feed *feed, struct td_sample_scan *scan);

static inline int64_t td_known_integer(struct td_value value)
{
	return value.type == TD_INTEGER ? value.integer : TD_UNKNOWN;
}

static inline bool td_value_is(struct td_value value, const char *text)
{
	return value.type == TD_TEXT && value.size == strlen(text) && !memcmp(value.text, text, strlen(text));
}

/** Set @sample to what @values give, without its name. */
static inline void td_read_sample(const struct td_feed *feed, const struct td_value *values,
				  struct td_sample *sample)
{
	const struct td_value *quality = &values[TD_SAMPLE_QUALITY], *buffer = &values[TD_SAMPLE_BUFFER];
	*sample = td_blank_sample;
	sample->ts = td_known_integer(values[TD_SAMPLE_TS]);
	sample->dur = td_known_integer(values[TD_SAMPLE_DUR]);
	sample->utid = td_known_integer(values[TD_SAMPLE_UTID]);
	sample->cpu = td_known_integer(values[TD_SAMPLE_CPU]);
	sample->priority = td_known_integer(values[TD_SAMPLE_PRIORITY]);
	sample->buffer_id = buffer->type == TD_INTEGER ? buffer->integer : feed->only_buffer_id;
	sample->quality = quality->type == TD_TEXT && quality->size ? td_quality_of(quality->text) : TD_EXACT;
}

/** Give @sample this @name, if the query wants names, and pass it on if it is of the selected buffer. */
struct td_error *td_feed_named(struct td_feed *feed, struct td_sample *sample, struct td_value name,
			       int64_t self_dur);
