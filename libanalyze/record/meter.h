/* One bundle being recorded: each reading adds what was counted since the one before. */
#pragma once

#include "record/bpf_object.h"

/** All zeros is closed. */
struct td_meter {
	struct td_watch watch;
	struct td_counters counters;
	TD_VEC(struct td_tally) tallies; // at the last reading; then room for the next
	td_bpf_hooks hooks;
	struct td_strings series; // of the maps: their names and labels
	TD_VEC(struct td_value) totals; // by series, at the last reading
	size_t source;
	bool full; // a map has had no room for more keys
};

/** Open it, stopped, on the watch that it holds. Close it even after an error. */
struct td_error *td_meter_open(struct td_meter *meter, const struct td_bundle *bundle,
			       const struct td_observer *observer);
/** Fetch the counters' values, which is quick; so that meters agree on a reading's time, latch all first. */
struct td_error *td_meter_latch(struct td_meter *meter);
/** Add what was latched, or what the maps hold, as samples with the times of @sample. */
struct td_error *td_meter_read(struct td_meter *meter, struct td_metric_sample sample,
			       struct td_counts *counts);
void td_meter_close(struct td_meter *meter);
#define td_drop_meter td_meter_close
