/* Exact percentiles without sorting. */
#pragma once

#include "analysis/latency/groups.h"

/** Fill in p50 to p999 of @figures from @values, which it reorders. */
void td_figures_rank(struct td_figures *figures, int64_t *values, size_t count);
