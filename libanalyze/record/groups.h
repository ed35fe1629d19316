/*
 * Which events can be counted together. The kernel opens any group that fits an empty processor, but the NMI
 * watchdog keeps one counter for itself, and a group that needs all of them then never runs.
 */
#pragma once

#include "record/encoding.h"

/** Whether the @count @events, as one group, get counters now. */
typedef bool td_group_trial(const struct perf_event_attr *events, size_t count);

/** Tries it for a moment on the calling thread. */
td_group_trial td_group_runs;

/** Set starts_group on each encoding that would keep those before it, of its unit, from running. */
struct td_error *td_groups_plan(td_encodings *encodings, td_group_trial *runs);
