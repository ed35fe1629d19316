/* The text in which Prometheus and its kin take metrics: OpenMetrics, or the dialect of CSIT's telemetry. */
#pragma once

#include "base/buf.h"
#include "counter/counts.h"

/** Set the first two members, and @date for CSIT. */
struct td_exposition {
	FILE *out;
	bool csit;
	int64_t date; // nanoseconds since 1970, for the samples that follow
	struct td_buf family, line;
	const char *suffix; // of the family's plain samples
	struct td_strings names; // of families and samples so far
};

/** Begin a family. Its name is made valid, and differs from all before it. */
struct td_error *td_expose_family(struct td_exposition *exposition, const struct td_metric *metric);
/** Write a sample; a NULL @suffix is that of the family's type. Names of labels are made valid. */
struct td_error *td_expose_sample(struct td_exposition *exposition, const char *suffix, json_t *labels,
				  struct td_value value);
/** Write a histogram's count of values up to @bound, which may be infinite. */
struct td_error *td_expose_bucket(struct td_exposition *exposition, json_t *labels, double bound,
				  struct td_value count);
void td_exposition_free(struct td_exposition *exposition);
#define td_drop_exposition td_exposition_free
