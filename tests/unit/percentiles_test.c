#include "analysis/latency/percentiles.h"
#include "support/check.h"

static int ascending(const void *a, const void *b)
{
	return td_compare(*(const int64_t *)a, *(const int64_t *)b);
}

/* The least value that at least @thousandths of all are no greater than. */
static int64_t by_definition(const int64_t *sorted, size_t count, size_t thousandths)
{
	size_t covered = 1;
	while (covered * 1000 < count * thousandths)
		covered++;
	return sorted[covered - 1];
}

Test(percentiles, agree_with_sorting)
{
	enum {
		MOST = 2500,
	};
	static const uint64_t spreads[] = { 1, 2, 10, 100000, UINT64_MAX };
	static int64_t values[MOST], sorted[MOST];
	uint64_t seed = 1;
	for (size_t count = 1; count <= MOST; count += 1 + count / 8) {
		for (size_t spread = 0; spread < td_countof(spreads); spread++) {
			for (size_t i = 0; i < count; i++)
				sorted[i] = values[i] = (int64_t)(next_random(&seed) % spreads[spread]);
			qsort(sorted, count, sizeof(*sorted), ascending);

			struct td_figures figures;
			td_figures_rank(&figures, values, count);
			cr_assert_eq(figures.p50, by_definition(sorted, count, 500));
			cr_assert_eq(figures.p90, by_definition(sorted, count, 900));
			cr_assert_eq(figures.p99, by_definition(sorted, count, 990));
			cr_assert_eq(figures.p999, by_definition(sorted, count, 999));
			cr_assert_eq(td_nearest_rank(values, count, 250000),
				     by_definition(sorted, count, 250));
			cr_assert_eq(td_nearest_rank(values, count, 0), sorted[0]);
			cr_assert_eq(td_nearest_rank(values, count, 1000000), sorted[count - 1]);

			qsort(values, count, sizeof(*values), ascending);
			cr_assert_arr_eq(values, sorted, count * sizeof(*values));
		}
	}
}

Test(percentiles, of_nothing_are_unknown)
{
	struct td_figures figures;
	td_figures_rank(&figures, NULL, 0);
	cr_assert_eq(figures.p999, TD_UNKNOWN);
	cr_assert_eq(td_nearest_rank(NULL, 0, 500000), TD_UNKNOWN);
}
