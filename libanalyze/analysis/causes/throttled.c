/*
 * Throttling. No event tells of it, and a throttled thread looks runnable. It shows in two things together:
 * the CPU does what the scheduler would never choose over this thread, and the thread runs again after the
 * timer that refills its budget.
 */
#include "analysis/causes/turns.h"

/* The real-time limit and the fair server both work in periods of a second, by default. */
static const int64_t RT_PERIOD = 1000000000;

enum {
	MOST_STEPS_BACK = 256,
};

static void judge_deadline(const struct td_wait_inquiry *inquiry, struct td_claim *claim)
{
	const struct td_wait *wait = inquiry->wait;
	struct td_misrule misrule = td_find_misrule(inquiry, wait->end);
	if (!misrule.first)
		return;
	const struct td_refill *refill = td_last_refill(inquiry->refills, "dl_task_timer", TD_UNKNOWN,
							misrule.first->slice.ts, misrule.last->slice.end);
	if (refill && !wait->open)
		td_claim_limit(claim, misrule.first->slice.ts, refill->ts, "deadline_runtime", NULL);
	else
		td_guess_limit(claim, &misrule, "deadline_runtime");
}

/* The slice of the real-time thread that lost the CPU, while still runnable, to the turn @first; if any. */
static struct td_error *find_ousted(const struct td_wait_inquiry *inquiry, const struct td_turn *first,
				    struct td_slice *ousted)
{
	*ousted = (struct td_slice){ .utid = TD_UNKNOWN };
	td_scoped(vec) td_slices slices = { 0 };
	int64_t at = first->slice.ts;
	for (int step = 0; step < MOST_STEPS_BACK && td_time_sub(first->slice.ts, at) < RT_PERIOD; step++) {
		TD_TRY(td_history_slices(inquiry->history, first->cpu, td_time_sub(at, 1), at, &slices));
		if (!slices.count || slices.at[0].ts >= at)
			break;
		const struct td_slice *slice = &slices.at[0];
		int64_t last;
		TD_TRY(td_history_leaving_priority(inquiry->history, first->cpu, slice->end, &last));
		if (slice->end <= first->slice.ts && td_is_realtime(last) && last > 0) {
			struct td_state after;
			TD_TRY(td_history_state(inquiry->history, slice->utid, slice->end, &after));
			if (after.activity == TD_RUNNABLE)
				*ousted = *slice;
			break;
		}
		at = slice->ts;
	}
	return NULL;
}

/* The limit may have been reached just as the last real-time thread went to sleep, so that none was ousted.
 */
static struct td_error *guess_from_period(const struct td_wait_inquiry *inquiry, int64_t from,
					  const struct td_refill *period, struct td_claim *claim)
{
	int64_t length = td_time_sub(period->ts, from);
	bool in_order = false;
	if (length >= TD_SHORTEST_GUESS && td_time_sub(inquiry->wait->end, period->ts) <= length / 10)
		TD_TRY(td_timer_is_in_order(inquiry, period, &in_order));
	if (in_order)
		td_claim_limit(claim, from, period->ts, "rt_limit",
			       "the thread being passed over until the real-time period's timer fired");
	return NULL;
}

/* The fair server lets no real-time thread run, so its time is the longest stretch without one. */
static void keep_longest_stretch(struct td_misrule *misrule)
{
	const struct td_turn *end = misrule->last + 1, *start = NULL, *first = NULL, *last = NULL;
	for (const struct td_turn *turn = misrule->first; turn < end; turn++) {
		if (!turn->is_idle && turn->slice.priority < TD_FIRST_NORMAL_PRIORITY) {
			start = turn->slice.priority > 0 ? NULL
							 : start; // deadline threads and the stopper go first
			continue;
		}
		start = start ?: turn;
		if (!first || turn->slice.end - start->slice.ts > last->slice.end - first->slice.ts) {
			first = start;
			last = turn;
		}
	}
	misrule->first = first ?: misrule->first;
	misrule->last = last ?: misrule->last;
}

/*
 * Since Linux 6.12 the fair server takes the CPU for starved ordinary threads, after its dl_task_timer.
 * Before, real-time threads that used up their share stayed off until sched_rt_period_timer.
 */
static struct td_error *judge_realtime(const struct td_wait_inquiry *inquiry, struct td_claim *claim)
{
	struct td_misrule misrule = td_find_misrule(inquiry, inquiry->wait->end);
	if (!misrule.first)
		return NULL;
	struct td_slice ousted;
	TD_TRY(find_ousted(inquiry, misrule.first, &ousted));
	misrule.chosen |= ousted.utid != TD_UNKNOWN;

	int64_t from = misrule.first->slice.ts, to = misrule.last->slice.end;
	int64_t lost = ousted.utid == TD_UNKNOWN ? from : ousted.end;
	const struct td_refill *period =
		td_last_refill(inquiry->refills, "sched_rt_period_timer", TD_UNKNOWN, from, to);
	if (!misrule.chosen)
		return period ? guess_from_period(inquiry, from, period, claim) : NULL;
	const struct td_refill *server =
		misrule.first->is_idle ? NULL
				       : td_last_refill(inquiry->refills, "dl_task_timer", misrule.first->cpu,
							td_time_sub(lost, RT_PERIOD / 5), lost);
	if (period && (!server || td_time_sub(to, period->ts) < TD_SHORTEST_THROTTLE)) {
		td_claim_limit(claim, from, period->ts, "rt_limit", NULL);
		return NULL;
	}
	keep_longest_stretch(&misrule);
	if (server)
		td_claim_limit(claim, misrule.first->slice.ts, misrule.last->slice.end, "fair_server", NULL);
	else
		td_guess_limit(claim, &misrule,
			       !misrule.first->is_idle && inquiry->history->has_fair_server ? "fair_server"
											    : "rt_limit");
	return NULL;
}

bool td_may_be_throttled(const struct td_history *history, const td_refills *refills,
			 const struct td_wait *wait)
{
	const char *timers = wait->priority >= TD_FIRST_NORMAL_PRIORITY ? TD_QUOTA_TIMERS : "sched_*";
	if (wait->open || !history->names_timers ||
	    td_last_refill(refills, timers, TD_UNKNOWN, wait->queued, wait->end))
		return true;
	return td_is_realtime(wait->priority) && td_last_refill(refills, "dl_task_timer", TD_UNKNOWN,
								td_time_sub(wait->ts, RT_PERIOD), wait->end);
}

struct td_error *td_was_throttled(struct td_history *history, const struct td_wait *wait,
				  struct td_claim *claim)
{
	if (history->ticks || wait->cut || !history->has_slices ||
	    td_time_sub(wait->end, wait->queued) < TD_SHORTEST_THROTTLE)
		return NULL;
	td_scoped(inquiry) struct td_wait_inquiry inquiry = { history, wait };
	TD_TRY(td_history_refills(history, &inquiry.refills));
	if (!td_may_be_throttled(history, inquiry.refills, wait))
		return NULL;
	TD_TRY(td_inquiry_read(&inquiry));
	if (!inquiry.turns.count || inquiry.priority == TD_UNKNOWN)
		return NULL;
	if (inquiry.priority >= 0)
		return td_is_realtime(inquiry.priority) ? judge_realtime(&inquiry, claim)
							: td_judge_quota(&inquiry, claim);
	judge_deadline(&inquiry, claim);
	return NULL;
}
