/*
 * Blocks of time show how much a run varies, but not how much the machine varies from one run to the next, as
 * a guest does with its host's load. How promptly it served timers and wakeups in each run measures that.
 */
#include "analysis/causes/thread_roles.h"
#include "analysis/diff/comparison.h"
#include "base/times.h"

#include <math.h>

/* Reactions that take less than this come from the hardware's own pace, and not from stalls. */
static const double PROMPT = 1000000;

enum {
	FEWEST_REACTIONS = 20,
	// The reactions that one sample may wait for.
	IN_A_ROUND_TRIP = 2,
	IN_A_CYCLE = 4,
};

/* The reaction that changed most. */
struct drift {
	double means[TD_RUNS];
	int64_t longest; // of any kind, in the second run
};

static struct drift measure_drift(const struct td_comparison *comparison)
{
	struct drift drift = { 0 };
	for (enum td_reaction reaction = 0; reaction < TD_REACTIONS; reaction++) {
		const struct td_promptness *before = &comparison->runs[TD_BEFORE].promptness[reaction],
					   *after = &comparison->runs[TD_AFTER].promptness[reaction];
		if (td_min(before->count, after->count) < FEWEST_REACTIONS)
			continue;
		drift.longest = td_max(drift.longest, after->longest);
		if (fabs(after->mean - before->mean) > fabs(drift.means[TD_AFTER] - drift.means[TD_BEFORE]))
			drift = (struct drift){ { before->mean, after->mean }, drift.longest };
	}
	return drift;
}

/* A stall of the machine looks like the time of whatever it struck, but never like a limit or another
 * thread's turn. */
static bool has_own_cause(const struct td_difference *row)
{
	return row->reason && !td_name_is_among(row->reason, "unknown timer_late interrupt peer lock");
}

static bool is_within(const struct td_difference *row, const struct drift *drift)
{
	double was = row->values[TD_BEFORE], is = row->values[TD_AFTER], ratio = td_ratio(was, is);
	double gain = drift->means[TD_AFTER] - drift->means[TD_BEFORE];
	if (row->change == TD_CHANGE_OUTLIER)
		return !has_own_cause(row) && is <= IN_A_ROUND_TRIP * (double)drift->longest;
	// Stalls stretch what a CPU does in proportion, and so they change how much fits into a second.
	double stretch = 1 + fabs(gain) / fmax(fmin(drift->means[TD_BEFORE], drift->means[TD_AFTER]), PROMPT);
	if (!row->latency || !row->comm || !strcmp(row->metric, "total"))
		return ratio <= stretch && !has_own_cause(row);
	int reactions =
		row->latency->traits & (TD_KIND_PERIODIC | TD_KIND_DEFINED) ? IN_A_CYCLE : IN_A_ROUND_TRIP;
	if (ratio >= TD_LARGE_CHANGE && (has_own_cause(row) || (is > was) != (gain > 0)))
		return false;
	return fabs(is - was) <= reactions * fabs(gain);
}

struct td_error *td_allow_for_machine(struct td_comparison *comparison)
{
	struct drift drift = measure_drift(comparison);
	struct td_difference *first = NULL;
	enum td_change change = TD_CHANGE_NOISE;
	size_t count = 0, others = 0;
	td_vec_each(row, &comparison->rows) {
		if (row->change >= TD_CHANGE_NOISE || !strcmp(row->kind, "counter"))
			continue;
		if (!is_within(row, &drift)) {
			others++;
			continue;
		}
		if (!count++) {
			first = row;
			change = row->change;
		}
		row->change = TD_CHANGE_NOISE;
	}
	if (!count)
		return NULL;
	// A machine that has become far slower is itself a change, and one row stands for it if there is no
	// other.
	bool stands = !others && (change == TD_CHANGE_OUTLIER ||
				  td_ratio(drift.means[TD_BEFORE], drift.means[TD_AFTER]) >= TD_LARGE_CHANGE);
	if (stands)
		first->change = change;
	bool ticks = comparison->runs[TD_AFTER].db->ticks;
	return td_comparison_note(
		comparison,
		"The machine itself took %s to serve a timer or a wakeup, and then %s (at most %s). That is enough to explain %zu %s, so "
		"%s. Look for load on a virtual machine's host, firmware, idle states or disabled interrupts.",
		td_duration_text(llround(drift.means[TD_BEFORE]), ticks).text,
		td_duration_text(llround(drift.means[TD_AFTER]), ticks).text,
		td_duration_text(drift.longest, ticks).text, count, count == 1 ? "row" : "rows",
		stands ? "only the first is marked as a change" : "none is marked as a change");
}
