/* How long each CPU spent at each value of a series: an idle state, a frequency, or a depth of its queue. */
#pragma once

#include "analysis/cpu/cpu_use.h"
#include "model/cpu_series.h"

struct td_stay {
	int64_t value, dur, count;
};

struct td_cpu_residency {
	int64_t cpu;
	TD_VEC(struct td_stay) stays; // by value
	int64_t awake; // the time in no idle state; 0 for other series
	int64_t unknown; // with the stays and awake, it makes up the whole window
	struct td_level_column {
		double sum; // of each value times its time; an idle state counts as 1
		int64_t known;
	} columns[TD_LOAD_COLUMNS];
};

/** Set the first two members, and leave the rest zero. */
struct td_residency {
	enum td_cpu_series series;
	struct td_columns columns;

	TD_VEC(struct td_cpu_residency) cpus; // each that is selected, even one of which nothing is known
	bool has_values;
};

struct td_error *td_residency_measure(struct td_model *model, const struct td_scope *scope,
				      struct td_residency *residency);
void td_residency_free(struct td_residency *residency);
#define td_drop_residency td_residency_free
