/* Throttling of an ordinary thread by its cgroup's CPU quota. */
#include "analysis/causes/turns.h"

#include <math.h>

/* A thread that gets its quota back takes a busy CPU at the next tick, which may be this far off. */
static const int64_t PROMPT = 10000000;
/* Fair scheduling lets no thread of the same weight run for longer while another waits. */
static const int64_t FAIR_TURN = 24000000;

enum {
	NEIGHBOURS = 8, // waits on either side that may repeat a pattern
	MOST_STEPS_BACK = 256,
};

/*
 * Threads of the same cgroup may have had the CPU first. They leave it runnable and do not come back, where a
 * bystander does. Also find the most time that one thread had, scaled by how much less weight it has.
 */
static struct td_error *weigh_holders(const struct td_wait_inquiry *inquiry, int64_t until, int64_t *start,
				      double *most)
{
	td_scoped(map) struct td_map holders = { 0 };
	td_scoped(arena) struct td_arena arena = { 0 };
	*start = inquiry->wait->queued;
	*most = 0;
	int64_t middle = *start + td_time_sub(until, *start) / 2;
	for (size_t i = td_vec_bisect(turn, &inquiry->turns, turn->slice.ts < until); i--;) {
		const struct td_turn *turn = &inquiry->turns.at[i];
		const struct td_slice *slice = &turn->slice;
		if (turn->is_idle || slice->priority < TD_FIRST_NORMAL_PRIORITY)
			continue;
		bool is_its_last = !td_map_get(&holders, (uint64_t)slice->utid);
		if (is_its_last && slice->end < middle && slice->end_state && slice->end_state[0] == 'R')
			*start = td_max(*start, slice->end);
		int64_t *time =
			TD_NEED(td_arena_item(&arena, &holders, (uint64_t)slice->utid, sizeof(*time)));
		*time += td_time_sub(td_min(slice->end, until), slice->ts);
		*most = fmax(*most,
			     (double)*time *
				     fmin(pow(1.25, (double)(slice->priority - inquiry->priority)), 4));
	}
	return NULL;
}

/* A CPU that takes no ticks has stalled, and could not have chosen another thread. */
static struct td_error *kept_ticking(const struct td_wait_inquiry *inquiry, int64_t until, bool *ticking)
{
	td_scoped(vec) td_span_list timers = { 0 };
	TD_TRY(td_cpu_spans(inquiry->history, TD_SPAN_TIMER, inquiry->wait->queued,
			    td_time_sub(until, TD_SHORTEST_THROTTLE), inquiry->turns.at[0].cpu, &timers));
	*ticking = timers.count >= 2;
	return NULL;
}

static bool ends_after(const struct td_wait_inquiry *inquiry, int64_t timer, int64_t ts, int64_t end)
{
	const td_refills *all = inquiry->refills;
	int64_t length = td_time_sub(end, ts);
	int64_t from = td_time_sub(end, td_max(td_min(PROMPT, length / 2), length / 10));
	for (size_t i = td_vec_bisect(refill, all, refill->ts <= end); i-- && all->at[i].ts >= from;)
		if (all->at[i].timer == timer)
			return true;
	return false;
}

/* The thread's finished waits nearby that are at least half as long as this one, and this one. */
static struct td_error *read_long_waits(const struct td_wait_inquiry *inquiry, td_states *waits)
{
	const struct td_wait *wait = inquiry->wait;
	int64_t length = td_time_sub(wait->end, wait->ts);
	int64_t reach = td_min(length, INT64_MAX / 2 / NEIGHBOURS) * 2 * NEIGHBOURS;
	TD_TRY(td_history_states(inquiry->history, wait->utid, td_time_sub(wait->ts, reach),
				 td_time_add(wait->end, reach), waits));
	size_t kept = 0;
	td_vec_each(state, waits)
		if (state->activity == TD_RUNNABLE && !state->open &&
		    td_time_sub(state->end, state->ts) >= length / 2)
			waits->at[kept++] = *state;
	waits->count = kept;
	return NULL;
}

/* Whether the thread's other long @waits also end right after the same cgroup's timer. */
static bool pattern_repeats(const struct td_wait_inquiry *inquiry, const td_states *waits, int64_t timer)
{
	const struct td_wait *wait = inquiry->wait;
	size_t others = 0, alike = 0;
	td_vec_each(other, waits) {
		others += other->ts != wait->ts;
		alike += other->ts != wait->ts && ends_after(inquiry, timer, other->ts, other->end);
	}
	// Where the period is short, a wait is soon after some refill by chance.
	return alike >= (td_time_sub(wait->end, wait->ts) < 2 * PROMPT ? NEIGHBOURS : 2) &&
	       alike * 4 >= others * 3;
}

/* A real-time thread that has the CPU for most of a wait explains it, whatever timers fire meanwhile. */
static bool is_outranked(const struct td_wait_inquiry *inquiry, int64_t until)
{
	int64_t time = 0;
	td_vec_each(turn, &inquiry->turns)
		if (td_is_realtime(turn->slice.priority) && turn->slice.ts < until)
			time += td_time_sub(td_min(turn->slice.end, until), turn->slice.ts);
	return time > td_time_sub(until, inquiry->wait->queued) / 2;
}

/* Whether the waits nearby end after one of the timers that fired just before @last did, or after that one.
 */
static struct td_error *any_pattern_repeats(const struct td_wait_inquiry *inquiry,
					    const struct td_refill *last, bool *repeats)
{
	td_scoped(vec) td_states waits = { 0 };
	TD_TRY(read_long_waits(inquiry, &waits));
	*repeats = false;
	size_t index = (size_t)(last - inquiry->refills->at);
	for (size_t back = 0; back <= index && back < MOST_STEPS_BACK && !*repeats; back++) {
		const struct td_refill *refill = last - back;
		if (td_time_sub(last->ts, refill->ts) > PROMPT || refill->ts < inquiry->wait->queued)
			break;
		*repeats = td_name_is_among(refill->name, TD_QUOTA_TIMERS) &&
			   pattern_repeats(inquiry, &waits, refill->timer);
	}
	return NULL;
}

/* Whether the thread ran so soon after @refill, with so few others in the wait, that chance is unlikely.
 * Where the unfairness is @gross, it need not be within a tick. */
static bool follows_closely(const struct td_wait_inquiry *inquiry, const struct td_refill *refill, bool gross)
{
	const struct td_wait *wait = inquiry->wait;
	size_t first = td_vec_bisect(each, inquiry->refills, each->ts < wait->queued);
	double count = (double)(refill - inquiry->refills->at) + 1 - (double)first;
	int64_t lag = td_time_sub(wait->end, refill->ts);
	return (lag <= PROMPT || gross) &&
	       count * (double)lag * 4 <= (double)td_time_sub(wait->end, wait->queued) && count <= NEIGHBOURS;
}

/* Whether at least three of the thread's long waits nearby end at multiples of one period. */
static struct td_error *ends_are_periodic(const struct td_wait_inquiry *inquiry, bool *periodic)
{
	td_scoped(vec) td_states waits = { 0 };
	TD_TRY(read_long_waits(inquiry, &waits));
	int64_t period = INT64_MAX;
	for (size_t i = 1; i < waits.count; i++)
		period = td_min(period, td_time_sub(waits.at[i].end, waits.at[i - 1].end));
	size_t regular = 0;
	for (size_t i = 1; i < waits.count && period > 0; i++) {
		int64_t off = td_time_sub(waits.at[i].end, waits.at[i - 1].end) % period;
		regular += td_min(off, period - off) <= td_min(2 * PROMPT, period / 8);
	}
	*periodic = regular >= 2 && regular * 4 >= (waits.count - 1) * 3;
	return NULL;
}

/* With no timers recorded, a quota still shows as the thread being passed over, again and again. */
static struct td_error *guess_quota(const struct td_wait_inquiry *inquiry, struct td_claim *claim)
{
	const struct td_wait *wait = inquiry->wait;
	int64_t start;
	double most;
	bool periodic = false;
	TD_TRY(weigh_holders(inquiry, wait->end, &start, &most));
	if (most >= (double)FAIR_TURN && wait->preempted && !is_outranked(inquiry, wait->end))
		TD_TRY(ends_are_periodic(inquiry, &periodic));
	// Only a holder of far less weight can count for twice the wait.
	if (periodic || most >= 2 * (double)td_max(FAIR_TURN, td_time_sub(wait->end, wait->ts)))
		td_claim_limit(
			claim, start, wait->end, "cfs_quota",
			"the thread being passed over for far longer than is fair; record -e 'hrtimer_*' to be sure");
	return NULL;
}

/* On a machine with many cgroups, some period timer fires during every wait, so that alone proves nothing. */
struct td_error *td_judge_quota(const struct td_wait_inquiry *inquiry, struct td_claim *claim)
{
	const struct td_wait *wait = inquiry->wait;
	const struct td_refill *refill = wait->open ? NULL
						    : td_last_refill(inquiry->refills, TD_QUOTA_TIMERS,
								     TD_UNKNOWN, wait->queued, wait->end);
	struct td_misrule idle = td_find_misrule(inquiry, refill ? refill->ts : wait->end);
	if (!refill) {
		td_guess_limit(claim, &idle, "cfs_quota");
		return claim->end > claim->ts || inquiry->history->names_timers ? NULL
										: guess_quota(inquiry, claim);
	}
	int64_t start;
	double most;
	TD_TRY(weigh_holders(inquiry, refill->ts, &start, &most));
	if (idle.first)
		start = td_min(start, idle.first->slice.ts);
	bool unfair = false, repeats = false,
	     close = follows_closely(inquiry, refill, most >= 4 * (double)FAIR_TURN);
	if (!idle.chosen && most >= (double)FAIR_TURN)
		TD_TRY(kept_ticking(inquiry, refill->ts, &unfair));
	if (!idle.chosen && !is_outranked(inquiry, refill->ts) &&
	    (unfair || td_time_sub(wait->end, refill->ts) <= PROMPT))
		TD_TRY(any_pattern_repeats(inquiry, refill, &repeats));
	bool in_order = false;
	if (!idle.chosen && !repeats && close && td_time_sub(refill->ts, start) >= TD_SHORTEST_GUESS)
		TD_TRY(td_timer_is_in_order(inquiry, refill, &in_order));
	if (idle.chosen || repeats)
		td_claim_limit(claim, start, refill->ts, "cfs_quota", NULL);
	else if (close && (unfair || idle.first) && in_order)
		td_claim_limit(claim, start, refill->ts, "cfs_quota",
			       "the thread being passed over until a cgroup's period timer fired");
	return NULL;
}
