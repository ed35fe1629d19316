#include "analysis/causes/turns.h"

#include "model/history.h"

static const int64_t LONGEST_PERIOD = TD_NS_PER_SECOND;
static const int64_t LONGEST_TICK = 10000000;
/* A timer is set again once its handler returns, which may be this long after the thread ran. */
static const int64_t RESTART = 10000000;

/* A thread's priority at the end of a wait may be one that it has just inherited. */
static struct td_error *find_priority(struct td_wait_inquiry *inquiry)
{
	const struct td_wait *wait = inquiry->wait;
	enum td_history_event event = wait->preempted		      ? TD_EVENT_SWITCH
				      : inquiry->history->has_wakings ? TD_EVENT_WAKING
								      : TD_EVENT_WAKEUP;
	struct td_clue start;
	TD_TRY(td_field_clue(inquiry->history, event, wait->pid, wait->ts, wait->ts, &start));
	inquiry->priority = td_max(wait->priority, start.second);
	return NULL;
}

const struct td_refill *td_last_refill(const td_refills *all, const char *timers, int64_t cpu, int64_t from,
				       int64_t to)
{
	for (size_t i = td_vec_bisect(refill, all, refill->ts <= to); i-- && all->at[i].ts >= from;)
		if (td_name_is_among(all->at[i].name, timers) && (cpu == TD_UNKNOWN || all->at[i].cpu == cpu))
			return &all->at[i];
	return NULL;
}

/*
 * A CPU can stall between sched_waking and the queueing, with interrupts off. Without sched_wakeup, its next
 * switch, wakeup or interrupt shows that it has gone on.
 */
static struct td_error *find_surely_queued(const struct td_wait_inquiry *inquiry, int64_t *ts)
{
	const struct td_wait *wait = inquiry->wait;
	*ts = wait->queued;
	if (!wait->lacks_wakeup || wait->waker_cpu == TD_UNKNOWN)
		return NULL;
	int64_t from = td_time_add(wait->ts, 1), to = td_time_add(wait->ts, LONGEST_TICK);
	td_scoped(vec) td_slices slices = { 0 };
	td_scoped(vec) td_clues wakings = { 0 };
	td_scoped(vec) td_span_list interrupts = { 0 };
	TD_TRY(td_history_slices(inquiry->history, wait->waker_cpu, wait->ts, from, &slices));
	*ts = slices.count ? slices.at[0].end : *ts;
	to = td_min(to, *ts);
	TD_TRY(td_history_clues(
		inquiry->history,
		(struct td_clue_search){ TD_EVENT_WAKING, from, to, TD_UNKNOWN, wait->waker_cpu, TD_UNKNOWN },
		&wakings));
	td_vec_each(waking, &wakings)
		*ts = td_min(*ts, waking->ts);
	TD_TRY(td_model_spans(inquiry->history->model,
			      &(struct td_span_search){ TD_SPAN_IRQ, from, to, TD_UNKNOWN, wait->waker_cpu },
			      &interrupts));
	td_vec_each(interrupt, &interrupts)
		*ts = interrupt->ts >= from ? td_min(*ts, interrupt->ts) : *ts;
	return NULL;
}

struct td_error *td_inquiry_read(struct td_wait_inquiry *inquiry)
{
	int64_t queued;
	TD_TRY(find_priority(inquiry) ?: find_surely_queued(inquiry, &queued));
	const struct td_wait *wait = inquiry->wait;
	bool priorities_matter =
		td_is_realtime(inquiry->priority) ||
		td_last_refill(inquiry->refills, TD_QUOTA_TIMERS, TD_UNKNOWN, wait->queued, wait->end);
	td_scoped(vec) td_route route = { 0 };
	td_scoped(vec) td_slices slices = { 0 };
	TD_TRY(td_history_route(inquiry->history, wait, &route));
	td_vec_each(leg, &route) {
		int64_t from = td_max(leg->ts, wait->queued);
		TD_TRY(td_history_slices(inquiry->history, leg->cpu, from, leg->end, &slices));
		td_vec_each(slice, &slices) {
			// The idle thread's priority is always the default.
			struct td_who who = { 0 };
			if (slice->priority == TD_UNKNOWN || slice->priority == TD_DEFAULT_PRIORITY)
				TD_TRY(td_history_who(inquiry->history, slice->utid, slice->ts, &who));
			struct td_turn turn = { *slice, leg->cpu, who.is_idle,
						slice->ts >= td_max(from, queued) &&
							slice->ts > inquiry->history->first_ts &&
							!leg->guessed };
			// A thread may become real-time as it runs, which only the switch that ends its slice
			// shows.
			int64_t last = TD_UNKNOWN;
			if (!who.is_idle && priorities_matter &&
			    td_time_sub(slice->end, slice->ts) >= TD_SHORTEST_GUESS)
				TD_TRY(td_history_leaving_priority(inquiry->history, leg->cpu, slice->end,
								   &last));
			if (last != TD_UNKNOWN)
				turn.slice.priority = td_min(last, slice->priority);
			turn.slice.ts = td_max(slice->ts, from);
			turn.slice.end = td_min(slice->end, leg->end);
			if (!slice->cut && turn.slice.end > turn.slice.ts)
				TD_TRY(td_vec_push(&inquiry->turns, turn));
		}
	}
	return NULL;
}

static bool is_lower_class(const struct td_wait_inquiry *inquiry, const struct td_turn *turn)
{
	if (turn->is_idle)
		return true;
	// The kernel's stopper thread outranks every class, though it shows as priority 0.
	return td_is_realtime(inquiry->priority) &&
	       turn->slice.priority >= (inquiry->priority < 0 ? 1 : TD_FIRST_NORMAL_PRIORITY);
}

struct td_misrule td_find_misrule(const struct td_wait_inquiry *inquiry, int64_t until)
{
	struct td_misrule misrule = { 0 };
	td_vec_each(turn, &inquiry->turns) {
		if (turn->slice.ts >= until || !is_lower_class(inquiry, turn))
			continue;
		misrule.first = misrule.first ?: turn;
		misrule.last = turn;
		misrule.chosen |= turn->began_meanwhile;
	}
	return misrule;
}

void td_claim_limit(struct td_claim *claim, int64_t ts, int64_t end, const char *name,
		    const char *inferred_from)
{
	static const struct {
		const char *name, *words;
	} limits[] = {
		{ "cfs_quota", "its cgroup's CPU quota" },
		{ "rt_limit", "the limit on real-time threads" },
		{ "deadline_runtime", "its deadline runtime" },
		{ "fair_server", "the fair server" },
	};
	for (size_t i = 0; i < td_countof(limits); i++)
		if (strcmp(limits[i].name, name) == 0)
			*claim = (struct td_claim){
				ts, end, limits[i].name, limits[i].words, inferred_from, TD_UNKNOWN
			};
}

void td_guess_limit(struct td_claim *claim, const struct td_misrule *misrule, const char *name)
{
	if (misrule->chosen &&
	    td_time_sub(misrule->last->slice.end, misrule->first->slice.ts) >= TD_SHORTEST_GUESS)
		td_claim_limit(
			claim, misrule->first->slice.ts, misrule->last->slice.end, name,
			"the CPU being left idle, or to less urgent threads, while this one was runnable; no timer that ends it was recorded (-e 'hrtimer_*')");
}

/* How late the timer was that fired within @reach before @refill on its CPU, such as the tick; or 0. */
static struct td_error *measure_timer_before(const struct td_wait_inquiry *inquiry,
					     const struct td_refill *refill, int64_t reach, int64_t *late)
{
	struct td_clue fired, set = { .second = TD_UNKNOWN };
	TD_TRY(td_cpu_clue(inquiry->history, TD_EVENT_TIMER_EXPIRE, refill->cpu,
			   td_time_sub(refill->ts, reach), td_time_sub(refill->ts, 1), &fired));
	if (fired.first != TD_UNKNOWN)
		TD_TRY(td_field_clue(inquiry->history, TD_EVENT_TIMER_START, fired.first,
				     td_time_sub(inquiry->wait->queued, LONGEST_PERIOD),
				     td_time_sub(fired.ts, 1), &set));
	*late = set.second == TD_UNKNOWN ? 0 : td_time_sub(fired.second, set.second);
	return NULL;
}

struct td_error *td_timer_is_in_order(const struct td_wait_inquiry *inquiry, const struct td_refill *refill,
				      bool *in_order)
{
	struct td_history *history = inquiry->history;
	int64_t length = td_time_sub(refill->ts, inquiry->wait->queued);
	struct td_clue before, after, fired;
	TD_TRY(td_field_clue(history, TD_EVENT_TIMER_START, refill->timer,
			     td_time_sub(inquiry->wait->queued, LONGEST_PERIOD), refill->ts, &before));
	TD_TRY(td_field_clue(history, TD_EVENT_TIMER_START, refill->timer, refill->ts,
			     td_time_add(inquiry->wait->end, RESTART), &after));
	TD_TRY(td_cpu_clue(history, TD_EVENT_TIMER_EXPIRE, refill->cpu, refill->ts, refill->ts, &fired));
	int64_t late = before.second == TD_UNKNOWN ? 0 : td_time_sub(fired.second, before.second), tick_late;
	TD_TRY(measure_timer_before(inquiry, refill, length / 10, &tick_late));
	bool stalled = td_max(late, tick_late) > length / 10 * 7;
	*in_order = !history->tables[TD_EVENT_TIMER_START] || (after.ts != TD_UNKNOWN && !stalled);
	return NULL;
}
