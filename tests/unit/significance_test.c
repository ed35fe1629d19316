/* The expected values are worked out by hand, or are those of the usual statistical tables. */
#include "analysis/diff/significance.h"
#include "support/check.h"

#include <math.h>

Test(significance, blocks)
{
	// Each variance is 11, so the standard error is the root of 2, and there are 20 degrees of freedom.
	static const struct {
		double t, p;
	} points[] = { { 0.687, 0.5 }, { 2.086, 0.05 }, { 3.850, 0.001 } };
	double a[11], b[11];
	for (size_t point = 0; point < td_countof(points); point++) {
		for (int i = 0; i < 11; i++) {
			a[i] = i;
			b[i] = i + points[point].t * sqrt(2);
		}
		cr_assert_float_eq(td_test_blocks(td_blocks_of(a, 11), td_blocks_of(b, 11), 0),
				   points[point].p, points[point].p / 500);
	}
	cr_assert_eq(td_test_blocks(td_blocks_of(a, 11), td_blocks_of(a, 11), 0), 1);
	cr_assert_eq(td_test_blocks(td_blocks_of(a, 2), td_blocks_of(b, 11), 0), 1);
}

Test(significance, blocks_that_do_not_vary)
{
	// Only the second varies, so there are 2 degrees of freedom, whose 5% point is 4.303.
	cr_assert_float_eq(
		td_test_blocks((struct td_blocks){ 12, 0, 0 }, (struct td_blocks){ 3, 4.303, 3 }, 0), 0.05,
		1e-4);
	// With the least deviation of 1 the error is 1 / root 3, at 10 degrees, whose 5% point is 2.228.
	cr_assert_float_eq(
		td_test_blocks((struct td_blocks){ 6, 0, 0 }, (struct td_blocks){ 6, 2.228 / sqrt(3), 0 }, 1),
		0.05, 1e-4);
}

Test(significance, bins_are_judged_where_there_is_load)
{
	double bins[TD_BINS] = { 0 };
	for (size_t bin = 40; bin < 70; bin++)
		bins[bin] = 2;
	struct td_blocks blocks = td_blocks_of_bins(bins, 0.5);
	cr_assert_eq(blocks.count, TD_MOST_BLOCKS);
	cr_assert_float_eq(blocks.mean, 30, 1e-9);
	cr_assert_float_eq(blocks.variance, 0, 1e-9);
}

Test(significance, record)
{
	cr_assert_float_eq(td_test_record((struct td_tail){ 10, 2 }, exp(2)), 1.0 / 1024, 1e-12);
	cr_assert_eq(td_test_record((struct td_tail){ 10, 2 }, 1), 1);
}
