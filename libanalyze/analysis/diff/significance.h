/* Tests of whether two samples differ by more than chance. Each gives a two-sided p-value. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct td_sorted {
	const int64_t *values; // ascending
	size_t count; // at least 1
};

/** The value at @quantile, from 0 to 1, by nearest rank. */
int64_t td_sorted_at(struct td_sorted sample, double quantile);

/** Whether one sample tends to be larger: Mann-Whitney's U, normally approximated, with ties. */
double td_test_shift(struct td_sorted a, struct td_sorted b);
/** Whether one has more than its share of the values above @threshold: Fisher's exact test. */
double td_test_tail(struct td_sorted a, struct td_sorted b, int64_t threshold);
/** Whether two counts of independent occurrences, in these lengths of time, have different rates. */
double td_test_counts(double a, double a_time, double b, double b_time);
/** Whether two series of @count values each have different means: Welch's t, with few degrees of freedom. */
double td_test_means(const double *a, const double *b, size_t count);
