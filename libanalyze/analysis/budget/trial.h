/* A trial gathers the samples that match one budget, and the reasons to doubt that they are complete. */
#pragma once

#include "analysis/budget/budget.h"
#include "model/model.h"

/** Set the first two members, and leave the rest zero. */
struct td_trial {
	struct td_db *db;
	const struct td_budget *budget;

	struct td_scope scope;
	struct td_model *model;
	bool in_ticks; // a sample's duration is in ticks, so it cannot be held against the limit
	bool misses_runs; // switches were filtered out, so an inferred sample may be too long
	bool is_measured; // the trace has the events, and its clock counts time
	td_durations durations;
	int64_t total, beyond, cut, inferred, open, unmatched;
	int64_t overdue; // the longest unfinished sample, if it is over the limit; else 0
	int64_t overdue_ts, overdue_pid; // of that sample
	int64_t open_time; // of the unfinished samples, so far
	struct td_samples worst;
	// In a wrapped buffer, a sample that began before this time is left out if it is cut. Else
	// TD_UNKNOWN.
	int64_t complete_from;
	int64_t early, early_over; // those samples; of them, the ones that were seen to end over the limit
	int64_t early_end; // when the last of the latter ended
	struct td_samples early_worst;
	struct td_buf doubts; // sentences, each after a blank
	bool may_lack_samples; // one of the doubts is that events are missing
};

/** @shared applies wherever the budget does not select for itself. Free @trial even after an error. */
struct td_error *td_trial_hold(struct td_trial *trial, const struct td_selection *shared);
void td_trial_free(struct td_trial *trial);
#define td_drop_trial td_trial_free

/** Whether @value is on the wrong side of the limit. */
bool td_breaks_limit(const struct td_budget *budget, int64_t value);

/** Whether it means anything to compare one sample with the limit. */
static inline bool td_limits_samples(const struct td_budget *budget)
{
	return budget->statistic == TD_STATISTIC_PERCENTILE || budget->statistic == TD_STATISTIC_MEAN;
}
