#include "analysis/diff/significance.h"

#include "base/scope.h"

#include <math.h>

enum {
	MOST_TERMS = 1000,
};

struct td_blocks td_blocks_of(const double *values, size_t count)
{
	struct td_blocks blocks = { count };
	for (size_t i = 0; i < count; i++)
		blocks.mean += values[i] / (double)count;
	for (size_t i = 0; count > 1 && i < count; i++)
		blocks.variance += pow(values[i] - blocks.mean, 2) / (double)(count - 1);
	return blocks;
}

struct td_blocks td_blocks_of_bins(const double *bins, double scale)
{
	size_t first = 0, end = TD_BINS;
	while (first < end && bins[first] == 0)
		first++;
	while (first < end && bins[end - 1] == 0)
		end--;
	if (first == end)
		return (struct td_blocks){ TD_MOST_BLOCKS };
	size_t extent = end - first, count = td_min(extent, TD_MOST_BLOCKS);
	double values[TD_MOST_BLOCKS] = { 0 }, sum = 0;
	for (size_t block = 0; block < count; block++) {
		size_t from = first + extent * block / count, to = first + extent * (block + 1) / count;
		for (size_t bin = from; bin < to; bin++) {
			values[block] += bins[bin] * scale * (double)extent / (double)(to - from);
			sum += bins[bin];
		}
	}
	struct td_blocks blocks = td_blocks_of(values, count);
	blocks.mean = sum * scale;
	return blocks;
}

/* The regularized incomplete beta function, by its hypergeometric series. */
static double incomplete_beta(double x, double a, double b)
{
	if (x > (a + 1) / (a + b + 2)) // where the series is slow
		return 1 - incomplete_beta(1 - x, b, a);
	double sum = 1, term = 1;
	for (int n = 0; n < MOST_TERMS && term > sum * 1e-14; n++) {
		term *= x * (a + b + n) / (a + 1 + n);
		sum += term;
	}
	int sign;
	double log_beta = lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
	return pow(x, a) * pow(1 - x, b) * exp(-log_beta) / a * sum;
}

double td_test_blocks(struct td_blocks a, struct td_blocks b, double least_deviation)
{
	if (a.count < TD_FEWEST_BLOCKS || b.count < TD_FEWEST_BLOCKS || a.mean == b.mean)
		return 1;
	double least = least_deviation * least_deviation;
	double of_a = fmax(a.variance, least) / (double)a.count,
	       of_b = fmax(b.variance, least) / (double)b.count;
	if (of_a + of_b == 0)
		return 0;
	double t_squared = pow(a.mean - b.mean, 2) / (of_a + of_b);
	double freedom = pow(of_a + of_b, 2) /
			 (of_a * of_a / (double)(a.count - 1) + of_b * of_b / (double)(b.count - 1));
	return incomplete_beta(freedom / (freedom + t_squared), freedom / 2, 0.5);
}

/*
 * In a tail that follows a power law, the logarithm of the ratio between two runs' longest samples is about
 * exponential. Its scale is known only from the tail, which widens that to a Lomax distribution.
 */
double td_test_record(struct td_tail tail, double ratio)
{
	if (ratio <= 1 || !tail.count)
		return 1;
	return tail.log_excess > 0 ? pow(1 + log(ratio) / tail.log_excess, -(double)tail.count) : 0;
}
