/* What changed between two traces. docs/diff.md has the tests and the ranking. */
#ifndef TD_DIFF_H
#define TD_DIFF_H

#include <td/db.h>
#include <td/table.h>

struct td_diff_options {
	size_t size;
	struct td_selection selection; // applied to each trace, so relative times suit it best
	const char *kind; // only this kind of latency, or "cpu", "event" or "counter"; NULL is all
	size_t limit; // the most rows; 0 is all
	bool all; // keep the rows that did not change at all
	bool for_people; // fewer columns, with figures as text that has its unit
};

/**
 * A row for each difference, what matters most first: change (up, down, new, gone, outlier, noise or same),
 * kind, comm, name, metric, unit, before, after, percent, count_before, count_after, p_value, cause,
 * cause_share_before, cause_share_after, reason and culprit_comm. The kinds that were defined for @before are
 * compared too. It reads the two databases at the same time. @options may be NULL.
 */
TD_API struct td_error *td_diff(struct td_db *before, struct td_db *after,
				const struct td_diff_options *options, struct td_table **table);

#endif
