/* Budgets as they were read, and the verdicts on them. */
#pragma once

#include "analysis/latency/definitions.h"
#include "analysis/latency/latency.h"
#include "base/table.h"

#include <td/budget.h>

enum td_statistic {
	TD_STATISTIC_PERCENTILE, // min and max too
	TD_STATISTIC_MEAN,
	TD_STATISTIC_TOTAL,
	TD_STATISTIC_COUNT,
};

/** One limit. A line with several makes a budget of each. */
struct td_budget {
	const char *text;
	const struct td_latency_kind *kind;
	struct td_selection selection;
	const char *name; // a glob, or NULL
	const char *priorities; // or NULL
	const char *statistic_name; // "p99"
	enum td_statistic statistic;
	uint32_t millionths; // of a percentile
	int64_t limit;
	bool is_lower; // ">" rather than "<"
	bool inclusive; // "<=" or ">="
};

struct td_budgets {
	TD_VEC(struct td_budget) list;
	struct td_definitions definitions;
	struct td_arena arena;
};

TD_DEFINE_DROP(budgets, struct td_budgets, td_budgets_free)

enum {
	TD_MAX_OFFENDERS = 10,
};

struct td_verdict {
	const char *budget;
	enum td_outcome outcome;
	int64_t value; // of the statistic, or TD_UNKNOWN
	int64_t limit;
	int64_t count; // of the samples that were judged
	int64_t over; // of those, the ones that are beyond the limit; TD_UNKNOWN for a total or a count
	const char *text; // the outcome and its reasons, in sentences
	struct td_samples offenders; // of a budget that was exceeded: the worst, longest first
	const char *causes[TD_MAX_OFFENDERS]; // what took most of each offender's time; or NULL
	bool ticks;
};

struct td_verdicts {
	const char *trace;
	struct td_inputs inputs; // the files that they came from
	TD_VEC(struct td_verdict) list;
	struct td_arena arena;
};

TD_DEFINE_DROP(verdicts, struct td_verdicts, td_verdicts_free)

/** "met", "unknown" or "exceeded" */
const char *td_outcome_name(enum td_outcome outcome);
/** A row for each offender: ts, dur, pid, comm, cpu, name and cause. */
struct td_error *td_verdict_offenders(const struct td_verdict *verdict, struct td_table **table);
