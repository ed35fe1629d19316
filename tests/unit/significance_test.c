/* The expected values are worked out by hand, or are those of the usual statistical tables. */
#include "analysis/diff/significance.h"
#include "support/check.h"

#include <math.h>

#define SORTED(...)                                            \
	((struct td_sorted){ (const int64_t[]){ __VA_ARGS__ }, \
			     td_countof(((const int64_t[]){ __VA_ARGS__ })) })

Test(significance, shift)
{
	// U is 25 of 25 pairs and its variance 275/12, so z is 12/4.787.
	cr_assert_float_eq(td_test_shift(SORTED(1, 2, 3, 4, 5), SORTED(6, 7, 8, 9, 10)), 0.012186, 1e-6);
	cr_assert_float_eq(td_test_shift(SORTED(6, 7, 8, 9, 10), SORTED(1, 2, 3, 4, 5)), 0.012186, 1e-6);
	cr_assert_eq(td_test_shift(SORTED(1, 2, 2, 9), SORTED(1, 2, 2, 9)), 1);
	cr_assert_eq(td_test_shift(SORTED(7, 7), SORTED(7, 7, 7)), 1);
}

Test(significance, tail)
{
	// All four of the largest in one sample of four: 1 way in 70, on each side.
	cr_assert_float_eq(td_test_tail(SORTED(1, 2, 3, 4), SORTED(5, 6, 7, 8), 4), 2.0 / 70, 1e-9);
	// Three of the four: 17 ways in 70.
	cr_assert_float_eq(td_test_tail(SORTED(4, 6, 7, 8), SORTED(1, 2, 3, 5), 4), 34.0 / 70, 1e-9);
	cr_assert_eq(td_test_tail(SORTED(1, 2), SORTED(1, 2), 2), 1);
}

Test(significance, counts)
{
	// 60 heads in 100 throws.
	cr_assert_float_eq(td_test_counts(40, 1, 60, 1), 0.0574, 1e-4);
	cr_assert_eq(td_test_counts(100, 1, 300, 3), 1);
}

Test(significance, means)
{
	// Each variance is 11, so the standard error is the root of 2; t = 2.228 is the 5% point at 10
	// degrees.
	double a[11], b[11];
	for (int i = 0; i < 11; i++) {
		a[i] = i;
		b[i] = i + 2.228 * sqrt(2);
	}
	cr_assert_float_eq(td_test_means(a, b, 11), 0.05, 1e-4);
	cr_assert_eq(td_test_means(a, a, 11), 1);
}
