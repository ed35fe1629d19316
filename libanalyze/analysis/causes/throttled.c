/*
 * Throttling. No event tells of it, and a throttled thread looks runnable. It shows in two things together:
 * the CPU does what the scheduler would never choose over this thread, and the thread runs again after the
 * timer that refills its budget.
 */
#include "analysis/causes/cause.h"
#include "model/route.h"

#include <math.h>

static const int64_t SHORTEST = 500000;
/* With no timer to go by, only so long a wait is put down to throttling. */
static const int64_t SHORTEST_GUESS = 2000000;
/* A thread that gets its quota back takes a busy CPU at the next tick, which may be this far off. */
static const int64_t PROMPT = 10000000;
/* Fair scheduling lets no thread of the same weight run for longer while another waits. */
static const int64_t FAIR_TURN = 24000000;
/* The real-time limit and the fair server both work in periods of a second, by default. */
static const int64_t RT_PERIOD = 1000000000;

enum {
	NEIGHBOURS = 8, // waits on either side that may repeat a pattern
	MOST_STEPS_BACK = 256,
};

static const char quota_timers[] = "sched_cfs_period_timer sched_cfs_slack_timer";

struct turn {
	struct td_slice slice; // cut to the wait
	int64_t cpu;
	bool is_idle, began_meanwhile;
};

struct inquiry {
	struct td_history *history;
	const struct td_wait *wait;
	int64_t priority; // the least urgent that the thread had during the wait
	const td_refills *refills;
	TD_VEC(struct turn) turns;
};

static void td_drop_inquiry(struct inquiry *inquiry)
{
	td_vec_free(&inquiry->turns);
}

/* A thread's priority at the end of a wait may be one that it has just inherited. */
static struct td_error *find_priority(struct inquiry *inquiry)
{
	const struct td_wait *wait = inquiry->wait;
	enum td_history_event event = wait->preempted		      ? TD_EVENT_SWITCH
				      : inquiry->history->has_wakings ? TD_EVENT_WAKING
								      : TD_EVENT_WAKEUP;
	struct td_clue start;
	TD_TRY(td_history_clue(
		inquiry->history,
		(struct td_clue_search){ event, wait->ts, wait->ts, TD_UNKNOWN, TD_UNKNOWN, wait->pid },
		&start));
	inquiry->priority = td_max(wait->priority, start.second);
	return NULL;
}

/* The last run of one of the @timers from @from to @to, on @cpu unless that is TD_UNKNOWN; or NULL. */
static const struct td_refill *last_refill(const struct inquiry *inquiry, const char *timers, int64_t cpu,
					   int64_t from, int64_t to)
{
	const td_refills *all = inquiry->refills;
	for (size_t i = td_vec_bisect(refill, all, refill->ts <= to); i-- && all->at[i].ts >= from;)
		if (td_name_is_among(all->at[i].name, timers) && (cpu == TD_UNKNOWN || all->at[i].cpu == cpu))
			return &all->at[i];
	return NULL;
}

/* A thread may become real-time as it runs, which only the switch that ends its slice shows. */
static struct td_error *take_better_priority(struct td_history *history, int64_t cpu, struct td_slice *slice)
{
	struct td_clue left;
	TD_TRY(td_history_clue(history, td_clues_on_cpu(TD_EVENT_SWITCH, cpu, slice->end, slice->end),
			       &left));
	if (left.second != TD_UNKNOWN && left.second < slice->priority)
		slice->priority = left.second;
	return NULL;
}

static struct td_error *read_turns(struct inquiry *inquiry)
{
	const struct td_wait *wait = inquiry->wait;
	bool priorities_matter = td_is_realtime(inquiry->priority) ||
				 last_refill(inquiry, quota_timers, TD_UNKNOWN, wait->queued, wait->end);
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
			struct turn turn = { *slice, leg->cpu, who.is_idle,
					     slice->ts >= from && !leg->guessed };
			if (!who.is_idle && priorities_matter &&
			    td_time_sub(slice->end, slice->ts) >= SHORTEST_GUESS)
				TD_TRY(take_better_priority(inquiry->history, leg->cpu, &turn.slice));
			turn.slice.ts = td_max(slice->ts, from);
			turn.slice.end = td_min(slice->end, leg->end);
			if (!slice->cut && turn.slice.end > turn.slice.ts)
				TD_TRY(td_vec_push(&inquiry->turns, turn));
		}
	}
	return NULL;
}

static bool is_lower_class(const struct inquiry *inquiry, const struct turn *turn)
{
	// The stopper outranks every class, though it shows as priority 0.
	if (turn->is_idle)
		return true;
	return td_is_realtime(inquiry->priority) &&
	       turn->slice.priority >= (inquiry->priority < 0 ? 1 : TD_FIRST_NORMAL_PRIORITY);
}

/* The first and last turns of a lower class before @until, and whether the scheduler chose any of them. */
struct misrule {
	const struct turn *first, *last;
	bool chosen;
};

static struct misrule find_misrule(const struct inquiry *inquiry, int64_t until)
{
	struct misrule misrule = { 0 };
	td_vec_each(turn, &inquiry->turns) {
		if (turn->slice.ts >= until || !is_lower_class(inquiry, turn))
			continue;
		misrule.first = misrule.first ?: turn;
		misrule.last = turn;
		misrule.chosen |= turn->began_meanwhile;
	}
	return misrule;
}

static void claim_limit(struct td_claim *claim, int64_t ts, int64_t end, const char *name,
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

static void guess_limit(struct td_claim *claim, const struct misrule *misrule, const char *name)
{
	if (misrule->chosen &&
	    td_time_sub(misrule->last->slice.end, misrule->first->slice.ts) >= SHORTEST_GUESS)
		claim_limit(
			claim, misrule->first->slice.ts, misrule->last->slice.end, name,
			"the CPU being left idle, or to less urgent threads, while this one was runnable");
}

static void judge_deadline(const struct inquiry *inquiry, struct td_claim *claim)
{
	const struct td_wait *wait = inquiry->wait;
	struct misrule misrule = find_misrule(inquiry, wait->end);
	if (!misrule.first)
		return;
	const struct td_refill *refill = last_refill(inquiry, "dl_task_timer", TD_UNKNOWN,
						     misrule.first->slice.ts, misrule.last->slice.end);
	if (refill && !wait->open)
		claim_limit(claim, misrule.first->slice.ts, refill->ts, "deadline_runtime", NULL);
	else
		guess_limit(claim, &misrule, "deadline_runtime");
}

/* The slice of the real-time thread that lost the CPU, while still runnable, to the turn @first; if any. */
static struct td_error *find_ousted(const struct inquiry *inquiry, const struct turn *first,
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
		struct td_clue left;
		TD_TRY(td_history_clue(inquiry->history,
				       td_clues_on_cpu(TD_EVENT_SWITCH, first->cpu, slice->end, slice->end),
				       &left));
		if (slice->end <= first->slice.ts && td_is_realtime(left.second) && left.second > 0) {
			if (!slice->end_state || slice->end_state[0] == 'R')
				*ousted = *slice;
			break;
		}
		at = slice->ts;
	}
	return NULL;
}

/*
 * Since Linux 6.12 the fair server takes the CPU for starved ordinary threads, after its dl_task_timer.
 * Before, real-time threads that used up their share stayed off until sched_rt_period_timer.
 */
static struct td_error *judge_realtime(const struct inquiry *inquiry, struct td_claim *claim)
{
	struct misrule misrule = find_misrule(inquiry, inquiry->wait->end);
	if (!misrule.first)
		return NULL;
	struct td_slice ousted;
	TD_TRY(find_ousted(inquiry, misrule.first, &ousted));
	misrule.chosen |= ousted.utid != TD_UNKNOWN;
	if (!misrule.chosen)
		return NULL;
	int64_t from = misrule.first->slice.ts, to = misrule.last->slice.end;
	int64_t lost = ousted.utid == TD_UNKNOWN ? from : ousted.end;
	const struct td_refill *period = last_refill(inquiry, "sched_rt_period_timer", TD_UNKNOWN, from, to);
	const struct td_refill *server = misrule.first->is_idle
						 ? NULL
						 : last_refill(inquiry, "dl_task_timer", misrule.first->cpu,
							       td_time_sub(lost, RT_PERIOD / 5), lost);
	if (period && (!server || td_time_sub(to, period->ts) < SHORTEST))
		claim_limit(claim, from, period->ts, "rt_limit", NULL);
	else if (server)
		claim_limit(claim, from, to, "fair_server", NULL);
	else
		guess_limit(claim, &misrule,
			    !misrule.first->is_idle && inquiry->history->has_fair_server ? "fair_server"
											 : "rt_limit");
	return NULL;
}

struct holder {
	int64_t time;
};

/*
 * Threads of the same cgroup may have had the CPU first. They leave it runnable and do not come back, where a
 * bystander does. Also find the most time that one thread had, scaled by how much less weight it has.
 */
static struct td_error *weigh_holders(const struct inquiry *inquiry, int64_t until, int64_t *start,
				      double *most)
{
	td_scoped(map) struct td_map holders = { 0 };
	td_scoped(arena) struct td_arena arena = { 0 };
	*start = inquiry->wait->queued;
	*most = 0;
	int64_t middle = *start + td_time_sub(until, *start) / 2;
	for (size_t i = td_vec_bisect(turn, &inquiry->turns, turn->slice.ts < until); i--;) {
		const struct turn *turn = &inquiry->turns.at[i];
		const struct td_slice *slice = &turn->slice;
		if (turn->is_idle || slice->priority < TD_FIRST_NORMAL_PRIORITY)
			continue;
		struct holder *holder = td_map_get(&holders, (uint64_t)slice->utid);
		if (!holder) {
			holder = td_arena_alloc(&arena, sizeof(*holder));
			TD_TRY(holder ? td_map_put(&holders, (uint64_t)slice->utid, holder)
				      : td_error_nomem());
			if (slice->end < middle && slice->end_state && slice->end_state[0] == 'R')
				*start = td_max(*start, slice->end);
		}
		holder->time += td_time_sub(td_min(slice->end, until), slice->ts);
		*most = fmax(*most,
			     (double)holder->time *
				     fmin(pow(1.25, (double)(slice->priority - inquiry->priority)), 4));
	}
	return NULL;
}

/* A CPU that takes no ticks has stalled, and could not have chosen another thread. */
static struct td_error *kept_ticking(const struct inquiry *inquiry, int64_t until, bool *ticking)
{
	td_scoped(vec) td_span_list timers = { 0 };
	const struct td_span_search search = { TD_SPAN_TIMER, inquiry->wait->queued,
					       td_time_sub(until, SHORTEST), TD_UNKNOWN,
					       inquiry->turns.at[0].cpu };
	TD_TRY(td_model_spans(inquiry->history->model, &search, &timers));
	*ticking = timers.count >= 2;
	return NULL;
}

static bool ends_after(const struct inquiry *inquiry, int64_t timer, int64_t ts, int64_t end)
{
	const td_refills *all = inquiry->refills;
	int64_t from = td_time_sub(end, td_min(PROMPT, td_time_sub(end, ts) / 2));
	for (size_t i = td_vec_bisect(refill, all, refill->ts <= end); i-- && all->at[i].ts >= from;)
		if (all->at[i].timer == timer)
			return true;
	return false;
}

/* Whether the thread's other long waits nearby also end right after the same cgroup's timer. */
static struct td_error *pattern_repeats(const struct inquiry *inquiry, int64_t timer, bool *repeats)
{
	const struct td_wait *wait = inquiry->wait;
	int64_t length = td_time_sub(wait->end, wait->ts);
	int64_t reach = length < INT64_MAX / 2 / NEIGHBOURS ? 2 * NEIGHBOURS * length : INT64_MAX;
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(inquiry->history, wait->utid, td_time_sub(wait->ts, reach),
				 td_time_add(wait->end, reach), &states));
	size_t waits = 0, alike = 0;
	td_vec_each(state, &states) {
		if (state->activity != TD_RUNNABLE || state->ts == wait->ts || state->open ||
		    td_time_sub(state->end, state->ts) < length / 2)
			continue;
		waits++;
		alike += ends_after(inquiry, timer, state->ts, state->end);
	}
	// Where the period is short, a wait is soon after some refill by chance.
	*repeats = alike >= (length < 2 * PROMPT ? NEIGHBOURS : 2) && alike * 4 >= waits * 3;
	return NULL;
}

/* A real-time thread that has the CPU for most of a wait explains it, whatever timers fire meanwhile. */
static bool is_outranked(const struct inquiry *inquiry, int64_t until)
{
	int64_t time = 0;
	td_vec_each(turn, &inquiry->turns)
		if (td_is_realtime(turn->slice.priority) && turn->slice.ts < until)
			time += td_time_sub(td_min(turn->slice.end, until), turn->slice.ts);
	return time > td_time_sub(until, inquiry->wait->queued) / 2;
}

/* Whether the waits nearby end after one of the timers that fired just before @last did, or after that one.
 */
static struct td_error *any_pattern_repeats(const struct inquiry *inquiry, const struct td_refill *last,
					    bool *repeats)
{
	*repeats = false;
	size_t index = (size_t)(last - inquiry->refills->at);
	for (size_t back = 0; back <= index && back < MOST_STEPS_BACK && !*repeats; back++) {
		const struct td_refill *refill = last - back;
		if (td_time_sub(last->ts, refill->ts) > PROMPT || refill->ts < inquiry->wait->queued)
			break;
		if (td_name_is_among(refill->name, quota_timers))
			TD_TRY(pattern_repeats(inquiry, refill->timer, repeats));
	}
	return NULL;
}

/* Whether the thread ran so soon after @refill, with so few others in the wait, that chance is unlikely. */
static bool follows_closely(const struct inquiry *inquiry, const struct td_refill *refill)
{
	const struct td_wait *wait = inquiry->wait;
	size_t first = td_vec_bisect(each, inquiry->refills, each->ts < wait->queued);
	double count = (double)(refill - inquiry->refills->at) + 1 - (double)first;
	int64_t lag = td_time_sub(wait->end, refill->ts);
	return lag <= PROMPT && count * (double)lag * 4 <= (double)td_time_sub(wait->end, wait->queued) &&
	       count <= NEIGHBOURS;
}

/* On a machine with many cgroups, some period timer fires during every wait, so that alone proves nothing. */
static struct td_error *judge_quota(const struct inquiry *inquiry, struct td_claim *claim)
{
	const struct td_wait *wait = inquiry->wait;
	const struct td_refill *refill =
		wait->open ? NULL : last_refill(inquiry, quota_timers, TD_UNKNOWN, wait->queued, wait->end);
	struct misrule idle = find_misrule(inquiry, refill ? refill->ts : wait->end);
	if (!refill) {
		guess_limit(claim, &idle, "cfs_quota");
		return NULL;
	}
	int64_t start;
	double most;
	TD_TRY(weigh_holders(inquiry, refill->ts, &start, &most));
	if (idle.first)
		start = td_min(start, idle.first->slice.ts);
	bool unfair = false, repeats = false, close = follows_closely(inquiry, refill);
	if (!idle.chosen && most >= (double)FAIR_TURN)
		TD_TRY(kept_ticking(inquiry, refill->ts, &unfair));
	if (!idle.chosen && !is_outranked(inquiry, refill->ts) &&
	    (unfair || td_time_sub(wait->end, refill->ts) <= PROMPT))
		TD_TRY(any_pattern_repeats(inquiry, refill, &repeats));
	if (idle.chosen || repeats)
		claim_limit(claim, start, refill->ts, "cfs_quota", NULL);
	else if (close && (unfair || (idle.first && td_time_sub(refill->ts, start) >= SHORTEST_GUESS)))
		claim_limit(claim, start, refill->ts, "cfs_quota",
			    "the thread being passed over until a cgroup's period timer fired");
	return NULL;
}

bool td_may_be_throttled(const struct td_history *history, const td_refills *refills,
			 const struct td_wait *wait)
{
	const struct inquiry inquiry = { .refills = refills };
	if (wait->open || !history->names_timers ||
	    last_refill(&inquiry, "sched_*", TD_UNKNOWN, wait->queued, wait->end))
		return true;
	return td_is_realtime(wait->priority) && last_refill(&inquiry, "dl_task_timer", TD_UNKNOWN,
							     td_time_sub(wait->ts, RT_PERIOD), wait->end);
}

struct td_error *td_was_throttled(struct td_history *history, const struct td_wait *wait,
				  struct td_claim *claim)
{
	if (history->ticks || wait->cut || !history->has_slices ||
	    td_time_sub(wait->end, wait->queued) < SHORTEST)
		return NULL;
	td_scoped(inquiry) struct inquiry inquiry = { history, wait };
	TD_TRY(td_history_refills(history, &inquiry.refills));
	if (!td_may_be_throttled(history, inquiry.refills, wait))
		return NULL;
	TD_TRY(find_priority(&inquiry));
	TD_TRY(read_turns(&inquiry));
	if (!inquiry.turns.count || inquiry.priority == TD_UNKNOWN)
		return NULL;
	if (inquiry.priority >= 0)
		return td_is_realtime(inquiry.priority) ? judge_realtime(&inquiry, claim)
							: judge_quota(&inquiry, claim);
	judge_deadline(&inquiry, claim);
	return NULL;
}
