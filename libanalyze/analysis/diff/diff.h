/* A comparison of two traces in the making. */
#pragma once

#include "analysis/latency/latency.h"

#include <td/diff.h>

#define TD_SIGNIFICANT 0.001 // a p-value; low, since a comparison makes hundreds of tests
#define TD_SMALLEST_CHANGE 1.1 // a ratio

enum td_side {
	TD_BEFORE,
	TD_AFTER,
	TD_SIDES,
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
	double values[TD_SIDES];
	int64_t counts[TD_SIDES]; // may be TD_UNKNOWN
	double p_value; // or NAN
	double time; // gained or lost in all, weighted by how much it matters; 0 for what is not time
	const char *cause; // or NULL
	double cause_shares[TD_SIDES]; // percentages
};

struct td_diff_side {
	struct td_db *db;
	struct td_scope scope;
	int64_t from, to; // the part of the trace that is in scope
	double length; // of that, and at least 1
};

struct td_comparison {
	const struct td_diff_options *options;
	struct td_diff_side sides[TD_SIDES];
	TD_VEC(struct td_difference) rows;
	TD_VEC(const char *) notes;
	struct td_strings texts; // of rows and notes
	int64_t cut; // samples left out
};

/** Replace *@text, unless it is NULL, with the comparison's own copy. */
struct td_error *td_comparison_keep(struct td_comparison *comparison, const char **text);
struct td_error *td_comparison_note(struct td_comparison *comparison, const char *format, ...)
	TD_PRINTF(2, 3);
/** Whether the options ask for this @kind. */
bool td_comparison_wants(const struct td_comparison *comparison, const char *kind);
/** Whether both traces have the events of @kind. If only one has, a note says so. */
struct td_error *td_comparison_can(struct td_comparison *comparison, const struct td_latency_kind *kind,
				   bool *can);

/** The name that threads are matched by: the kernel numbers its workers anew in every run. */
const char *td_diff_comm(const char *comm);
/** The larger over the smaller; infinite if just one is 0. */
double td_ratio(double a, double b);
/** Set the change of @row from its values, given whether they differ by more than chance. */
void td_difference_judge(struct td_difference *row, bool significant);

struct td_error *td_compare_latencies(struct td_comparison *comparison);
struct td_error *td_compare_cpu_time(struct td_comparison *comparison);
struct td_error *td_compare_events(struct td_comparison *comparison);
struct td_error *td_compare_counters(struct td_comparison *comparison);
/** Name the causes of the first rows that got slower. */
struct td_error *td_compare_causes(struct td_comparison *comparison);
struct td_error *td_comparison_table(const struct td_comparison *comparison, struct td_table **table);
