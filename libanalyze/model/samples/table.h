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

/** Leave out the columns that the query does not want, and run @scan. Its context is @feed unless it has one.
 */
struct td_error *td_feed_scan(struct td_feed *feed, struct td_table_scan *scan);

static inline int64_t td_known_integer(struct td_value value)
{
	return value.type == TD_INTEGER ? value.integer : TD_UNKNOWN;
}

static inline bool td_value_is(struct td_value value, const char *text)
{
	return value.type == TD_TEXT && value.size == strlen(text) && !memcmp(value.text, text, strlen(text));
}

/** The sample that @values give, without its name. */
static inline struct td_sample td_sample_of(const struct td_feed *feed, const struct td_value *values)
{
	const struct td_value *quality = &values[TD_SAMPLE_QUALITY], *buffer = &values[TD_SAMPLE_BUFFER];
	return (struct td_sample){
		.ts = td_known_integer(values[TD_SAMPLE_TS]),
		.dur = td_known_integer(values[TD_SAMPLE_DUR]),
		.utid = td_known_integer(values[TD_SAMPLE_UTID]),
		.cpu = td_known_integer(values[TD_SAMPLE_CPU]),
		.priority = td_known_integer(values[TD_SAMPLE_PRIORITY]),
		.kernel_stack_id = TD_UNKNOWN,
		.user_stack_id = TD_UNKNOWN,
		.buffer_id = buffer->type == TD_INTEGER ? buffer->integer : feed->only_buffer_id,
		.quality =
			quality->type == TD_TEXT && quality->size ? td_quality_of(quality->text) : TD_EXACT,
	};
}

/** Give @sample this @name, if the query wants names, and pass it on if it is of the selected buffer. */
struct td_error *td_feed_named(struct td_feed *feed, struct td_sample *sample, struct td_value name,
			       int64_t self_dur);
