/* A bundle's events, open at each place of a watch. */
#pragma once

#include "record/event_open.h"

/** A counter's totals. */
struct td_tally {
	uint64_t raw, enabled, running;
};

struct td_counter {
	size_t encoding, place; // positions
	int fd;
	size_t group_size; // if it leads a group: itself and the counters that follow; else 0
};

/** All zeros is closed. */
struct td_counters {
	const struct td_bundle *bundle;
	const struct td_watch *watch;
	td_encodings encodings;
	TD_VEC(struct td_counter) all;
	TD_VEC(uint64_t) scratch; // room for the largest group's reading
};

/**
 * Open them stopped, as one group at each place; as several only where the processor cannot hold them at
 * once. A bundle with a BPF object gets sampling counters, each by itself. Events that the machine lacks
 * are reported to @observer. Close @counters even after an error.
 */
struct td_error *td_counters_open(struct td_counters *counters, const struct td_bundle *bundle,
				  const struct td_watch *watch, const struct td_observer *observer);
void td_counters_close(struct td_counters *counters);
#define td_drop_counters td_counters_close

struct td_error *td_counters_switch(const struct td_counters *counters, bool on);
/** One tally for each counter. */
struct td_error *td_counters_read(const struct td_counters *counters, struct td_tally *tallies);
/** The encoding of a counter of the bundle's @event; NULL if none is open. */
const struct td_encoding *td_counters_find(const struct td_counters *counters, size_t event);

/** @tally without a thread's time on another kind of core, so that the times of the kinds add up. */
struct td_tally td_counter_share(const struct td_counters *counters, const struct td_counter *counter,
				 struct td_tally tally);
/** @sample with the values of @tally; with @scale, by enabled over running. */
struct td_metric_sample td_tally_sample(struct td_tally tally, bool scale, struct td_metric_sample sample);
/** Add a counter's @tally, scaled, as a sample with the times of @sample. */
struct td_error *td_counters_add_sample(const struct td_counters *counters, const struct td_counter *counter,
					struct td_tally tally, json_t *labels, struct td_metric_sample sample,
					struct td_counts *counts);
/** Add a sample with no value for each event that the machine lacks. */
struct td_error *td_counters_add_lacking(const struct td_counters *counters, json_t *labels,
					 struct td_metric_sample sample, struct td_counts *counts);

static inline struct td_tally td_tally_since(struct td_tally now, struct td_tally before)
{
	return (struct td_tally){ now.raw - before.raw, now.enabled - before.enabled,
				  now.running - before.running };
}
