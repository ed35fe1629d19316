#include "base/stats.h"

#include <assert.h>
#include <stdatomic.h>

void td_stats_add(struct td_stats *stats, const struct td_anomaly *anomaly, int64_t count)
{
	if (!stats || !count)
		return;
	for (size_t i = 0; i < TD_STATS_MAX; i++) {
		const struct td_anomaly *present = stats->entries[i].anomaly;
		if (!present && atomic_compare_exchange_strong(&stats->entries[i].anomaly, &present, anomaly))
			present = anomaly;
		if (present == anomaly) {
			stats->entries[i].count += count;
			return;
		}
	}
	assert(!"more kinds of anomaly than TD_STATS_MAX");
}
