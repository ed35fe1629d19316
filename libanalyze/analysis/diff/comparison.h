/* The state of a comparison of two traces, which the files of this folder share. */
#pragma once

#include "analysis/diff/profile.h"

#include <td/diff.h>

#define TD_SMALLEST_CHANGE 1.1 // a ratio
// The same work takes tens of percent more or less in another run, as caches, clock speeds and other load
// differ. So a change of less than this ratio counts only if it costs a notable time.
#define TD_LARGE_CHANGE 2
#define TD_LEAST_DEVIATION 0.02 // of a figure, as a share of it

enum td_run {
	TD_BEFORE,
	TD_AFTER,
	TD_RUNS,
};

enum td_change {
	TD_CHANGE_UP,
	TD_CHANGE_NEW,
	TD_CHANGE_OUTLIER, // too few samples to test, but far beyond all that came before
	TD_CHANGE_DOWN,
	TD_CHANGE_GONE,
	TD_CHANGE_NOISE,
	TD_CHANGE_SAME,
};

enum td_diff_unit {
	TD_UNIT_TIME,
	TD_UNIT_CPU_SHARE, // percent of one CPU
	TD_UNIT_RATE, // a second
	TD_UNIT_NUMBER,
};

struct td_difference {
	enum td_change change;
	const char *kind, *metric;
	const struct td_latency_kind *latency; // or NULL
	const char *comm, *name; // either may be NULL
	enum td_diff_unit unit;
	double values[TD_RUNS];
	int64_t counts[TD_RUNS]; // may be TD_UNKNOWN
	double p_value; // or NAN
	double time; // gained or lost in all, weighted by how much it matters; 0 for what is not time
	bool is_by_choice; // a sleep, or a call that exists to wait
	int64_t worst_ts; // when an outlier began
	const char *cause, *reason, *culprit; // each may be NULL
	double cause_shares[TD_RUNS]; // percentages
};

struct td_comparison {
	const struct td_diff_options *options;
	struct td_profile runs[TD_RUNS];
	size_t test_count; // how many things can be tested
	bool is_same_work; // many busy threads did as much in one run as in the other
	TD_VEC(struct td_difference) rows;
	TD_VEC(const char *) notes;
	struct td_strings texts; // of rows and notes
};

void td_comparison_free(struct td_comparison *comparison);
#define td_drop_comparison td_comparison_free

struct td_error *td_comparison_note(struct td_comparison *comparison, const char *format, ...)
	TD_PRINTF(2, 3);

/** Call @work for each run, at the same time if that can be. It must use only that run's profile and
 * database. */
struct td_error *td_for_both_runs(struct td_comparison *comparison,
				  struct td_error *(*work)(void *context, enum td_run run), void *context);

/** Whether chance is an unlikely source of @p_value, the least of @tries, in any row of the comparison. */
bool td_is_significant(const struct td_comparison *comparison, double p_value, size_t tries);

/** The larger over the smaller; infinite if just one is 0. */
double td_ratio(double a, double b);
/** Set the change of @row from its values, given whether they differ by more than chance. */
void td_difference_judge(struct td_difference *row, bool significant);

/* The parts of a comparison. Each is a file, and adds its rows or completes them. */
struct td_error *td_compare_latencies(struct td_comparison *comparison);
struct td_error *td_compare_cpu_time(struct td_comparison *comparison);
struct td_error *td_compare_events(struct td_comparison *comparison);
struct td_error *td_compare_counters(struct td_comparison *comparison);
/** Name the causes of the first rows that got slower. */
struct td_error *td_compare_causes(struct td_comparison *comparison);
/** Mark the changes that the machine's own promptness explains as noise. The rows must be in order, with
 * their causes. */
struct td_error *td_allow_for_machine(struct td_comparison *comparison);
struct td_error *td_comparison_table(const struct td_comparison *comparison, struct td_table **table);
