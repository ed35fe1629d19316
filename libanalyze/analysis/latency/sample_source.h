/* Where a query's samples are: a table, and the SQL for each field of a sample. */
#pragma once

#include "analysis/latency/sample_feed.h"

enum td_sample_field {
	TD_SAMPLE_TS,
	TD_SAMPLE_DUR,
	TD_SAMPLE_SELF_DUR,
	TD_SAMPLE_UTID,
	TD_SAMPLE_CPU,
	TD_SAMPLE_PRIORITY,
	TD_SAMPLE_KERNEL_STACK,
	TD_SAMPLE_USER_STACK,
	TD_SAMPLE_BUFFER,
	TD_SAMPLE_NAME,
	TD_SAMPLE_QUALITY,
	TD_SAMPLE_FIELDS,
};

/** All zeros is empty. A row whose dur is text is no sample. */
struct td_sample_source {
	const char *table; // NULL if the trace has none
	const char *fields[TD_SAMPLE_FIELDS]; // NULL for what the source lacks, or nobody wants
	struct td_buf where; // " AND ..."
	struct td_buf event_table;
};

struct td_error *td_sample_source_find(struct td_feed *feed, struct td_sample_source *source);
void td_sample_source_free(struct td_sample_source *source);
#define td_drop_sample_source td_sample_source_free
