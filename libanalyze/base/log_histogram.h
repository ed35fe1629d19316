/*
 * A histogram of durations that can be merged with others. Each doubling has 64 buckets, so the middle of a
 * bucket is within 1/128 of all that it holds. The least and the greatest value are kept exactly.
 *
 * Its text is a JSON object of counts by value, in rising order: {"5200":1,"5344":12,"91007":1}.
 */
#pragma once

#include "base/buf.h"

enum {
	TD_LOG_HISTOGRAM_BITS = 6,
	TD_LOG_HISTOGRAM_BUCKETS = (64 - TD_LOG_HISTOGRAM_BITS) << TD_LOG_HISTOGRAM_BITS,
};

/** All zeros is empty. */
struct td_log_histogram {
	int64_t count, min, max;
	int64_t buckets[TD_LOG_HISTOGRAM_BUCKETS];
};

/** A negative value counts as 0. */
void td_log_histogram_add(struct td_log_histogram *histogram, int64_t value);
/** Add the counts of another histogram's @text. False, with some perhaps added, if it is not one. */
bool td_log_histogram_merge(struct td_log_histogram *histogram, const char *text);
void td_log_histogram_write(const struct td_log_histogram *histogram, struct td_buf *text);
/** By nearest rank, with @millionths 990000 for p99. The histogram must not be empty. */
int64_t td_log_histogram_percentile(const struct td_log_histogram *histogram, uint32_t millionths);
