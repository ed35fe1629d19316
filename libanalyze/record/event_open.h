/* perf_event_open(), and what its failures mean. */
#pragma once

#include "record/encoding.h"
#include "record/watch.h"

enum td_open_outcome {
	TD_OPENED,
	TD_EVENT_LACKING, // this machine cannot count it, or not in that group
	TD_PLACE_GONE, // the thread has ended, or the unit is not on that CPU
};

/**
 * Open @encoding, stopped, at @place, in the group that @leader leads or else -1. Where the kernel lets the
 * caller count only its own code, and that has a meaning, @encoding is changed to do so. Any other refusal
 * is an error that names the cause.
 */
struct td_error *td_event_open(struct td_encoding *encoding, const struct td_watch *watch,
			       const struct td_watched *place, int leader, int *fd,
			       enum td_open_outcome *outcome);

/** Why the machine lacks @event, of which it may have found an encoding. */
const char *td_event_lack(const struct td_counter_event *event, bool encoded);

/** What a recording calls the event; @encoding is NULL if it has none. Its name is kept in @name. */
struct td_metric td_event_metric(const struct td_counter_event *event, const struct td_encoding *encoding,
				 struct td_buf *name);
/** Add @sample under that name. An info metric has its count as a label. */
struct td_error *td_event_add_sample(const struct td_counter_event *event, const struct td_encoding *encoding,
				     json_t *labels, struct td_metric_sample sample,
				     struct td_counts *counts);
/** The cpu, or the thread and pid; and the unit, where there are several. */
struct td_error *td_place_labels(json_t *labels, const struct td_watched *place, const struct td_pmu *pmu);
