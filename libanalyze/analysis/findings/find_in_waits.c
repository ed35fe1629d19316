/* What other CPUs and threads did during long waits: real-time threads that hog, and CPUs that idle. */
#include "analysis/causes/cause.h"
#include "analysis/findings/finders.h"
#include "analysis/findings/holds.h"

/* A few tenths of a second of work, after which the shorter waits are left. */
static const int64_t MOST_STEPS = 20000000;
/* Only the longest waits are read in full, to see whether they were throttled. */
static const int64_t THROTTLING_EFFORT = 100000;
/* A hog's other runs are sought this far on either side. */
static const int64_t HABIT_REACH = 2 * TD_NS_PER_SECOND;
/* Even a routine hold is too long from here on. */
static const int64_t LONGEST_ROUTINE = 100 * TD_MILLISECONDS;

enum {
	LEAST_RESTS = 4, // of a periodic thread
	LEAST_LIKE_RUNS = 3, // that make a long run routine
};

/* While a thread's own CPU has yet to leave idle, another idle one would have been no better a choice. */
static struct td_error *skip_idle_start(struct td_history *history, struct td_leg *leg)
{
	td_scoped(vec) td_slices first = { 0 };
	TD_TRY(td_history_slices(history, leg->cpu, leg->ts, td_time_add(leg->ts, 1), &first));
	struct td_who holder = { 0 };
	if (first.count)
		TD_TRY(td_history_who(history, first.at[0].utid, leg->ts, &holder));
	if (holder.is_idle)
		leg->ts = first.at[0].end;
	return NULL;
}

static struct td_finding occurrence_in(const struct td_wait *wait, const struct td_finding_kind *kind,
				       enum td_severity severity, const struct td_hold *hold)
{
	struct td_finding occurrence = td_finding_of(kind, severity, hold->ts, hold->time);

	occurrence.utid = wait->utid;
	occurrence.pid = wait->pid;
	occurrence.comm = wait->comm ? wait->comm : "<...>";
	occurrence.cpu = hold->cpu;
	occurrence.delay = td_delay_from_wait(wait);
	return occurrence;
}

static struct td_error *tell_wait(const struct td_finder_search *search, const struct td_wait *wait,
				  struct td_finding *finding, struct td_words *words)
{
	const struct td_history *history = search->history;
	td_buf_printf(&words->evidence, TD_WHO_WITH_PRIORITY ", was runnable for %s, from %s to %s.",
		      td_who_of(finding), td_priority_text(wait->priority).text,
		      td_dur_of(history, wait->end - wait->ts), td_time_of(history, wait->ts),
		      wait->open ? "the end of the trace" : td_time_of(history, wait->end));
	td_put_why_command(&words->command, history, wait->pid, wait->ts);
	return td_finding_tell(search->findings, finding, words);
}

/* How a thread runs, near the first time that it was taken for a hog. */
struct habit {
	int64_t rests;
	int64_t longest[LEAST_LIKE_RUNS]; // of its runs from one rest to the next, the longest first
};

static struct td_error *find_habit(struct td_history *history, struct td_holders *machine,
				   const struct td_hold *hold, const struct habit **found)
{
	*found = td_map_get(&machine->habits, (uint64_t)hold->utid);
	if (*found)
		return NULL;
	struct habit *habit = TD_NEED(
		td_arena_item(&machine->arena, &machine->habits, (uint64_t)hold->utid, sizeof(*habit)));
	*found = habit;
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(history, hold->utid, td_time_sub(hold->ts, HABIT_REACH),
				 td_time_add(hold->ts, HABIT_REACH), &states));
	int64_t run = 0;
	td_vec_each(state, &states) {
		if (state->activity == TD_RUNNING)
			run = td_time_add(run, td_time_sub(state->end, state->ts));
		if (state->activity != TD_ASLEEP || !state->name || td_is_d_state(state))
			continue;
		habit->rests++;
		for (size_t i = 0; i < LEAST_LIKE_RUNS; i++) {
			int64_t shorter = td_min(run, habit->longest[i]);
			habit->longest[i] = td_max(run, habit->longest[i]);
			run = shorter;
		}
		run = 0;
	}
	return NULL;
}

/* Periodic real-time threads preempt each other by design, and those of one priority take turns. */
static enum td_severity severity_of_hog(const struct td_wait *wait, const struct td_hold *hold,
					const struct td_who *hog, const struct habit *habit)
{
	bool periodic = habit->rests >= LEAST_RESTS;
	if (periodic && habit->longest[LEAST_LIKE_RUNS - 1] >= hold->time / 2 && hold->time < LONGEST_ROUTINE)
		return TD_SEVERITY_INFO;
	bool grave = td_is_urgent(wait->priority, wait->comm) &&
		     (hold->priority < wait->priority || hold->time >= LONGEST_ROUTINE);
	return grave && !periodic && !td_is_kernel_thread(hog->comm) ? TD_SEVERITY_CRITICAL
								     : TD_SEVERITY_WARNING;
}

static struct td_error *report_hog(const struct td_finder_search *search, struct td_holders *machine,
				   const struct td_wait *wait, const struct td_hold *hold)
{
	struct td_who hog;
	TD_TRY(td_history_who(search->history, hold->utid, wait->end, &hog));
	const struct habit *habit;
	TD_TRY(find_habit(search->history, machine, hold, &habit));
	enum td_severity severity = severity_of_hog(wait, hold, &hog, habit);
	struct td_finding *finding, occurrence = occurrence_in(wait, &td_hog_kind, severity, hold);
	occurrence.reason = TD_REASON_CPU;
	occurrence.culprit_pid = hog.pid;
	occurrence.culprit_comm = hog.comm;
	TD_TRY(td_findings_count(search->findings, &occurrence, hog.comm, &finding));
	if (!finding)
		return NULL;
	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text,
		      TD_WHO_WITH_PRIORITY ", held CPU %" PRId64 " for %s while " TD_WHO " waited for it.",
		      td_who_of(&hog), td_priority_text(hold->priority).text, hold->cpu,
		      td_dur_of(search->history, hold->time), td_who_of(finding));
	return tell_wait(search, wait, finding, &words);
}

static struct td_error *report_idle(const struct td_finder_search *search, const struct td_wait *wait,
				    const struct td_hold *hold)
{
	struct td_finding *finding,
		occurrence = occurrence_in(wait, &td_idle_cpu_kind, TD_SEVERITY_INFO, hold);
	TD_TRY(td_findings_count(search->findings, &occurrence, occurrence.comm, &finding));
	if (!finding)
		return NULL;
	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text,
		      TD_WHO " waited for a CPU while CPU %" PRId64
			     " was idle for %s. Its affinity may be the "
			     "reason, which the trace does not record.",
		      td_who_of(finding), hold->cpu, td_dur_of(search->history, hold->time));
	return tell_wait(search, wait, finding, &words);
}

static struct td_error *examine(const struct td_finder_search *search, struct td_holders *machine,
				const struct td_wait *wait, int64_t effort_limit)
{
	// Many waits are cleared by looking at every CPU, before their route is read.
	struct td_hold hog = { 0 }, idle = { 0 };
	td_holders_find(machine, &(struct td_leg){ TD_UNKNOWN, wait->queued, wait->end, false }, &hog, &idle);
	bool idles = idle.time >= TD_SHORTEST_IDLE_WAIT;
	if (hog.time < TD_SHORTEST_HOG && !idles)
		return NULL;
	hog = idle = (struct td_hold){ 0 };
	td_scoped(vec) td_route route = { 0 };
	TD_TRY(td_history_route(search->history, wait, &route));
	td_vec_each(leg, &route) {
		leg->ts = td_max(leg->ts, wait->queued);
		if (leg->cpu != TD_UNKNOWN && idles)
			TD_TRY(skip_idle_start(search->history, leg));
		if (leg->cpu != TD_UNKNOWN && leg->ts < leg->end)
			td_holders_find(machine, leg, &hog, &idle);
	}
	// A throttled thread could not have run anywhere.
	struct td_claim throttled = { 0 };
	if ((hog.time >= TD_SHORTEST_HOG || idle.time >= TD_SHORTEST_IDLE_WAIT) &&
	    td_history_effort(search->history) < effort_limit)
		TD_TRY(td_was_throttled(search->history, wait, &throttled));
	if (td_time_sub(throttled.end, throttled.ts) > td_time_sub(wait->end, wait->ts) / 2)
		return NULL;
	if (hog.time >= TD_SHORTEST_HOG)
		TD_TRY(report_hog(search, machine, wait, &hog));
	if (idle.time < TD_SHORTEST_IDLE_WAIT || td_is_bound_kernel_thread(wait->comm))
		return NULL;
	return report_idle(search, wait, &idle);
}

static int64_t time_queued(const struct td_wait *wait)
{
	return td_time_sub(wait->end, wait->queued);
}

static bool is_long(const struct td_wait *wait)
{
	return !wait->cut && time_queued(wait) >= TD_SHORTEST_IDLE_WAIT;
}

TD_DEFINE_ORDER(longest_first, const struct td_wait *,
		td_compare(time_queued(*b), time_queued(*a))
			?: (td_compare((*a)->ts, (*b)->ts) ?: td_compare((*a)->utid, (*b)->utid)));

static struct td_error *find_in_waits(const struct td_finder_search *search)
{
	td_scoped(vec) TD_VEC(const struct td_wait *) waits = { 0 };
	int64_t from = INT64_MAX, to = INT64_MIN;
	td_vec_each(wait, search->waits) {
		if (is_long(wait)) {
			from = td_min(from, wait->ts);
			to = td_max(to, wait->end);
		}
	}
	if (from > to)
		return NULL;
	td_scoped(holders) struct td_holders machine = { 0 };
	TD_TRY(td_holders_read(search->history, from, to, &machine));
	td_vec_each(wait, search->waits)
		if (is_long(wait) && td_holders_may_find(&machine, wait->queued, wait->end))
			TD_TRY(td_vec_push(&waits, wait));
	td_vec_sort(&waits, longest_first);
	machine.steps = 0;
	int64_t most_steps = td_finder_effort(search, MOST_STEPS);
	int64_t effort_limit = td_history_effort(search->history) + THROTTLING_EFFORT;
	td_vec_each(each, &waits) {
		const struct td_wait *wait = *each;
		if (machine.steps > most_steps)
			return td_findings_note(
				search->findings,
				"Waits of %s or less were not all searched for hogs and idle CPUs; select a thread or a window to search them.",
				td_dur_of(search->history, time_queued(wait)));
		TD_TRY(examine(search, &machine, wait, effort_limit));
	}
	return NULL;
}

const struct td_finding_kind td_hog_kind = { "rt_hog",	    "Real-time hog", 1,
					     find_in_waits, find_in_waits,   .minor = true };
const struct td_finding_kind td_idle_cpu_kind = { "idle_cpu", "Waiting beside an idle CPU", 0.5,
						  .minor = true };
