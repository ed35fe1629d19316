#include "analysis/diff/significance.h"

#include "base/scope.h"

#include <math.h>

int64_t td_sorted_at(struct td_sorted sample, double quantile)
{
	size_t rank = (size_t)ceil(quantile * (double)sample.count - 1e-9);
	return sample.values[rank ? rank - 1 : 0];
}

/* @distance is reduced by a half, since whole numbers are being approximated. */
static double normal_p(double distance, double variance)
{
	if (variance <= 0)
		return 1;
	return erfc(fmax(fabs(distance) - 0.5, 0) / sqrt(2 * variance));
}

static size_t count_up_to(struct td_sorted sample, size_t from, int64_t value)
{
	while (from < sample.count && sample.values[from] <= value)
		from++;
	return from;
}

double td_test_shift(struct td_sorted a, struct td_sorted b)
{
	double u = 0, ties = 0;
	for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
		bool from_a = j == b.count || (i < a.count && a.values[i] < b.values[j]);
		int64_t value = from_a ? a.values[i] : b.values[j];
		size_t next_i = count_up_to(a, i, value), next_j = count_up_to(b, j, value);
		double equal = (double)(next_i - i + next_j - j);
		u += (double)(next_j - j) * (double)(i + next_i) / 2;
		ties += equal * equal * equal - equal;
		i = next_i;
		j = next_j;
	}
	double pairs = (double)a.count * (double)b.count, all = (double)(a.count + b.count);
	return normal_p(u - pairs / 2, pairs / 12 * (all + 1 - ties / (all * (all - 1))));
}

static double log_choose(double n, double k)
{
	int sign;
	return lgamma_r(n + 1, &sign) - lgamma_r(k + 1, &sign) - lgamma_r(n - k + 1, &sign);
}

double td_test_tail(struct td_sorted a, struct td_sorted b, int64_t threshold)
{
	size_t a_over = a.count - count_up_to(a, 0, threshold),
	       b_over = b.count - count_up_to(b, 0, threshold);
	if ((double)a_over / (double)a.count > (double)b_over / (double)b.count)
		return td_test_tail(b, a, threshold);
	size_t over = a_over + b_over;
	double ways = log_choose((double)(a.count + b.count), (double)over), p = 0;
	for (size_t k = b_over; k <= td_min(over, b.count); k++) {
		double term = exp(log_choose((double)b.count, (double)k) +
				  log_choose((double)a.count, (double)(over - k)) - ways);
		p += term;
		if (term <= p * 1e-12)
			break;
	}
	return fmin(2 * p, 1);
}

double td_test_counts(double a, double a_time, double b, double b_time)
{
	double share = b_time / (a_time + b_time);
	return normal_p(b - (a + b) * share, (a + b) * share * (1 - share));
}

static void moments(const double *values, size_t count, double *mean, double *variance)
{
	*mean = *variance = 0;
	for (size_t i = 0; i < count; i++)
		*mean += values[i] / (double)count;
	for (size_t i = 0; i < count; i++)
		*variance += (values[i] - *mean) * (values[i] - *mean) / (double)(count - 1);
}

/* Student's distribution is a finite series for an even number of degrees of freedom. */
static double student_p(double t, size_t freedom)
{
	double cosine_squared = (double)freedom / ((double)freedom + t * t), term = 1, sum = 0;
	for (size_t k = 0; k < freedom; k += 2) {
		sum += term;
		term *= cosine_squared * (double)(k + 1) / (double)(k + 2);
	}
	return fmax(1 - sqrt(1 - cosine_squared) * sum, 0);
}

double td_test_means(const double *a, const double *b, size_t count)
{
	double a_mean, a_variance, b_mean, b_variance;
	moments(a, count, &a_mean, &a_variance);
	moments(b, count, &b_mean, &b_variance);
	double error = sqrt((a_variance + b_variance) / (double)count);
	if (error == 0)
		return a_mean == b_mean;
	// Welch's degrees of freedom are never fewer than count - 1, so this errs towards noise.
	return student_p((b_mean - a_mean) / error, (count - 1) & ~(size_t)1);
}
