/* How many events of each kind a part of a trace has. */
#pragma once

#include "base/arena.h"
#include "model/database/selection.h"

struct td_event_count {
	const char *name, *table; // "system:event"
	int64_t count;
};

typedef TD_VEC(struct td_event_count) td_event_counts;

/** Append every kind of event, in the order of their names, which are kept in @texts. */
struct td_error *td_count_events(struct td_db *db, const struct td_scope *scope, struct td_strings *texts,
				 td_event_counts *counts);
/** Add one kind's events to @count bins. Bin i is from @edges[i] up to but without @edges[i + 1].
 */
struct td_error *td_count_in_bins(struct td_db *db, const struct td_scope *scope, const char *table,
				  const int64_t *edges, size_t count, double *bins);
