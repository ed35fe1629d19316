/*
 * A program measures a system call or a cycle, not the several sleeps within it. So a delay that is one of a
 * series is widened to the whole that holds them.
 */
#include "analysis/delay/delay.h"

#include "analysis/causes/cause.h"
#include "analysis/causes/conversation.h"

/* The kernel tries again at once where one round of reclaim was not enough. */
static const int64_t RECLAIM_RETRY = 500000;
static const int64_t HANDLER_TO_SWITCH = 200000;
static const int64_t LONGEST_FAULT = 10 * TD_NS_PER_SECOND;

enum {
	LEAST_GAIN = 20, // a delay is left as it is for less than this fraction of it
	MOST_STATES = 2000, // that are searched for each end of a cycle
};

static bool retries(const struct td_chore *chore, const struct td_chore *next)
{
	return chore->utid == next->utid && td_time_sub(next->ts, chore->end) <= RECLAIM_RETRY;
}

struct td_delay td_delay_from_reclaims(const td_chores *reclaims, size_t *index)
{
	const struct td_chore *chore = &reclaims->at[*index];
	struct td_delay delay = { TD_DELAY_SAMPLE, chore->utid, chore->ts, .cpu = TD_UNKNOWN,
				  .sample = "reclaim" };
	do {
		chore = &reclaims->at[(*index)++];
		delay.stalled = td_time_add(delay.stalled, td_time_sub(chore->end, chore->ts));
	} while (*index < reclaims->count && retries(chore, chore + 1));
	delay.dur = td_time_sub(chore->end, delay.ts);
	return delay;
}

/* Causes may claim the same time, as reclaim within a fault does, so the greatest claim counts. */
static struct td_error *add_run(struct td_history *history, struct td_delay *whole, int64_t from, int64_t to)
{
	int64_t most = 0;
	for (const struct td_cause_class *cause = td_causes; cause < td_causes + TD_CAUSE_COUNT; cause++) {
		td_scoped(vec) td_claims claims = { 0 };
		if (cause->in_run && cause->reason)
			TD_TRY(cause->in_run(history, whole->utid, from, to, &claims));
		int64_t time = 0;
		td_vec_each(claim, &claims)
			time += td_min(claim->end, to) - td_max(claim->ts, from);
		most = td_max(most, time);
	}
	whole->stalled += most;
	return NULL;
}

/* The time from @whole's start to its end in which its thread was neither running its own code nor resting.
 */
static struct td_error *measure(struct td_history *history, bool waits_only, struct td_delay *whole)
{
	int64_t end = td_delay_end(whole);
	td_scoped(vec) td_states states = { 0 };

	TD_TRY(td_history_states(history, whole->utid, whole->ts, end, &states));
	whole->stalled = 0;
	td_vec_each(state, &states) {
		int64_t from = td_max(state->ts, whole->ts), to = td_min(state->end, end);
		if (state->cut) {
			whole->stalled = 0;
			break;
		}
		// A cycle starts asleep, while its timer is late.
		bool late = state == states.at && state->activity == TD_ASLEEP;
		if (state->activity == TD_RUNNABLE || late || (td_is_d_state(state) && !waits_only))
			whole->stalled += to - from;
		if (state->activity != TD_RUNNING)
			continue;
		whole->cpu = state->cpu;
		if (!waits_only)
			TD_TRY(add_run(history, whole, from, to));
	}
	return NULL;
}

/* A good part of the whole must be delay, and more of it than @delay is. */
static struct td_error *try_whole(struct td_history *history, struct td_delay *delay, const char *sample,
				  int64_t ts, int64_t end)
{
	ts = td_min(ts, delay->ts);
	end = td_max(end, td_delay_end(delay));
	struct td_delay whole = { TD_DELAY_SAMPLE,	delay->utid, ts,
				  td_time_sub(end, ts), delay->cpu,  .sample = sample };
	TD_TRY(measure(history, delay->kind == TD_DELAY_WAIT, &whole));
	if (whole.stalled >= whole.dur / 4 && td_time_sub(whole.stalled, delay->dur) > delay->dur / 200)
		*delay = whole;
	return NULL;
}

/* Move from @ts to the next sleep that the thread chose, or to its end. It is TD_UNSEEN where none is found.
 */
static struct td_error *find_rest(struct td_history *history, int64_t utid, int64_t ts, bool forward,
				  struct td_state *state)
{
	for (int step = 0; step < MOST_STATES && ts >= history->first_ts; step++) {
		TD_TRY(td_history_state(history, utid, ts, state));
		if (forward)
			state->ts = td_max(state->ts,
					   ts); // no row tells when the time after a thread's end began
		if (state->activity != TD_RUNNING && state->activity != TD_RUNNABLE && !td_is_d_state(state))
			return NULL;
		if (state->open || state->end <= ts)
			break;
		ts = forward ? state->end : state->ts - 1;
	}
	*state = (struct td_state){ .activity = TD_UNSEEN, .cut = true };
	return NULL;
}

/* A thread's exit takes CPU time too, so its last cycle ends with the run that has done a usual
 * cycle's work. */
static struct td_error *end_last_cycle(struct td_history *history, int64_t utid,
				       const struct td_state *earlier, const struct td_state *before,
				       int64_t *end)
{
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(history, utid, earlier->end, *end, &states));
	int64_t usual = 0, last = 0;
	td_vec_each(state, &states) {
		if (state->activity != TD_RUNNING)
			continue;
		*(state->ts < before->ts ? &usual : &last) += td_time_sub(state->end, state->ts);
		if (last && last >= usual) {
			*end = state->end;
			break;
		}
	}
	return NULL;
}

/* A thread that never rests has no cycles, so one that ends the thread counts only if another came before. */
static struct td_error *try_cycle(struct td_history *history, struct td_delay *delay, bool timed_only)
{
	// A thread that has fallen behind sets timers that are overdue, and does not sleep on them.
	struct td_timer_sleep_row timer;
	TD_TRY(td_history_timer_sleep(history, delay->utid, delay->ts, &timer));
	if (timer.due_ts != TD_UNKNOWN && timer.due_ts < timer.ts && timer.next_ts >= td_delay_end(delay) &&
	    !timed_only) {
		struct td_state rest;
		TD_TRY(find_rest(history, delay->utid, td_delay_end(delay), true, &rest));
		if (rest.cut || rest.ts >= timer.next_ts)
			return try_whole(history, delay, "cycle", timer.due_ts, timer.next_ts);
	}
	struct td_state before, after, earlier;
	TD_TRY(find_rest(history, delay->utid, td_delay_end(delay) - 1, false, &before));
	TD_TRY(find_rest(history, delay->utid, td_delay_end(delay), true, &after));
	if (before.activity != TD_ASLEEP || after.cut)
		return NULL;
	if (after.activity != TD_ASLEEP) {
		TD_TRY(find_rest(history, delay->utid, td_time_sub(before.ts, 1), false, &earlier));
		if (earlier.activity != TD_ASLEEP)
			return NULL;
		int64_t end = td_delay_end(delay), usual = td_time_sub(before.ts, earlier.end);
		if (delay->kind == TD_DELAY_WAIT)
			TD_TRY(end_last_cycle(history, delay->utid, &earlier, &before, &after.ts));
		else
			after.ts = end;
		// A last cycle that is far longer than the one before may hold some of the exit after all.
		bool too_long = td_time_sub(td_time_sub(after.ts, before.end), usual) > usual / 5 * 2;
		if (after.ts < end || (too_long && delay->kind == TD_DELAY_WAIT))
			return NULL;
	}
	struct td_wait wait;
	TD_TRY(td_history_wait(history, delay->utid, before.end, &wait));
	if (timed_only && !wait.by_timer)
		return NULL;
	return try_whole(history, delay, "cycle", td_max(wait.due, before.ts), after.ts);
}

static void set_ends(struct td_delay *delay, int64_t ts, int64_t end)
{
	delay->ts = ts;
	delay->dur = td_time_sub(end, ts);
	delay->stalled = td_min(delay->stalled, delay->dur);
}

/* A periodic thread that was stopped is late from when its timer was due. */
static struct td_error *start_at_timer(struct td_history *history, const struct td_claim *stop,
				       struct td_delay *delay)
{
	struct td_timer_sleep_row timer;
	TD_TRY(td_history_timer_sleep(history, delay->utid, delay->ts, &timer));
	bool was_due = timer.due_ts != TD_UNKNOWN && timer.due_ts < delay->ts && timer.run_ts > delay->ts &&
		       td_time_sub(delay->ts, timer.due_ts) <= delay->dur;
	set_ends(delay, was_due ? timer.due_ts : stop->ts, td_delay_end(delay));
	return NULL;
}

/* Without the events of reclaim, its rounds still show in the stacks of the thread's preemptions. */
static struct td_error *reach_back_by_stacks(struct td_history *history, const struct td_sleep *sleep,
					     int64_t *ts)
{
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(history, sleep->utid, sleep->run_ts, sleep->state.ts, &states));
	for (size_t i = states.count; i--;) {
		struct td_sleep preemption = { sleep->utid, states.at[i] };
		if (preemption.state.kernel_stack_id == TD_UNKNOWN)
			continue;
		TD_TRY(td_sleep_read_stack(history, &preemption));
		if (!td_reclaim_of_stack(&preemption) ||
		    td_time_sub(*ts, preemption.state.end) >
			    td_time_sub(sleep->state.end, sleep->state.ts) / 10)
			break;
		*ts = preemption.state.ts;
	}
	return NULL;
}

/* A pause for memory.high comes after the rounds of reclaim that failed. */
static struct td_error *reach_back_to_reclaim(struct td_history *history, const struct td_sleep *sleep,
					      struct td_delay *delay)
{
	const td_chores *all;
	TD_TRY(td_history_reclaims(history, &all));
	struct td_chore first = { sleep->utid, delay->ts };
	size_t next = td_chores_after(all, sleep->utid, delay->ts);
	if (next < all->count && all->at[next].utid == sleep->utid && all->at[next].ts < delay->ts)
		first = all->at[next];
	int64_t end = td_max(first.end, td_delay_end(delay));
	for (; next && retries(&all->at[next - 1], &first) && all->at[next - 1].ts >= sleep->run_ts; next--)
		first = all->at[next - 1];
	if (!all->count && sleep->stack)
		TD_TRY(reach_back_by_stacks(history, sleep, &first.ts));
	return try_whole(history, delay, "reclaim", first.ts, end);
}

/* A client measures from the call that sends its request to the end of the one that takes the reply. */
static struct td_error *try_request(struct td_history *history, struct td_sleep *sleep,
				    struct td_delay *delay)
{
	enum td_lock_sign lock;
	TD_TRY(td_sleep_lock_sign(history, sleep, &lock));
	if (lock || sleep->waker == TD_UNKNOWN || sleep->call.dur == TD_UNKNOWN ||
	    sleep->call.quality == TD_CUT)
		return NULL;
	int64_t asked;
	struct td_span_row request = { .dur = TD_UNKNOWN };
	TD_TRY(td_sleep_find_request(history, sleep, &asked));
	if (asked != INT64_MAX)
		TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, sleep->utid, asked, &request));
	// Time between the two calls is the thread's own work.
	if (request.dur == TD_UNKNOWN || td_time_sub(sleep->call.ts, request.end) > delay->dur / LEAST_GAIN)
		return NULL;
	int64_t dur = td_time_sub(sleep->call.end, request.ts), more = td_time_sub(dur, delay->dur);
	if (more > delay->dur / LEAST_GAIN && more < delay->dur)
		*delay = (struct td_delay){ TD_DELAY_SAMPLE, delay->utid,    request.ts,	 dur,
					    delay->cpu,	     delay->stalled, .sample = "request" };
	return NULL;
}

/* Outside system calls, every uninterruptible sleep belongs to the last page fault. */
static struct td_error *try_fault(struct td_history *history, struct td_delay *delay)
{
	struct td_clue fault, later;
	TD_TRY(td_thread_clue(history, TD_EVENT_PAGE_FAULT, delay->utid,
			      td_time_sub(delay->ts, LONGEST_FAULT), delay->ts, &fault));
	if (fault.ts == TD_UNKNOWN)
		return NULL;
	TD_TRY(td_thread_clue(history, TD_EVENT_SYS_ENTER, delay->utid, fault.ts, delay->ts, &later));
	if (later.ts != TD_UNKNOWN)
		return NULL;
	int64_t end = td_delay_end(delay);
	struct td_state state = { .end = end };
	for (int step = 0; step < MOST_STATES && later.ts == TD_UNKNOWN && !state.open; step++) {
		TD_TRY(td_history_state(history, delay->utid, state.end, &state));
		if (td_is_d_state(&state))
			end = state.end;
		else if (state.activity != TD_RUNNING && state.activity != TD_RUNNABLE)
			break;
		TD_TRY(td_thread_clue(history, TD_EVENT_PAGE_FAULT, delay->utid, state.ts, state.end,
				      &later));
		if (later.ts == TD_UNKNOWN)
			TD_TRY(td_thread_clue(history, TD_EVENT_SYS_ENTER, delay->utid, state.ts, state.end,
					      &later));
	}
	return try_whole(history, delay, "fault", fault.ts, end);
}

static struct td_error *widen_sleep(struct td_history *history, struct td_delay *delay)
{
	struct td_state state;
	struct td_sleep sleep;
	struct td_claim claim;
	enum td_cause cause;
	TD_TRY(td_history_state(history, delay->utid, delay->ts, &state));
	TD_TRY(td_sleep_read(history, delay->utid, &state, &sleep));
	TD_TRY(td_cause_of_sleep(history, &sleep, &cause, &claim));
	TD_TRY(td_sleep_look(history, &sleep));
	if (cause == TD_CAUSE_STOPPED || cause == TD_CAUSE_FROZEN)
		return start_at_timer(history, &claim, delay);
	if (td_is_d_state(&state) && sleep.call.dur != TD_UNKNOWN && sleep.call.quality != TD_CUT)
		return try_whole(history, delay, "syscall", sleep.call.ts, sleep.call.end);
	if (cause == TD_CAUSE_PAGE_FAULT)
		TD_TRY(try_cycle(history, delay, false));
	if (td_is_d_state(&state) && sleep.outside_calls && delay->kind == TD_DELAY_SLEEP)
		TD_TRY(try_fault(history, delay));
	if (delay->kind != TD_DELAY_SLEEP)
		return NULL;
	return cause == TD_CAUSE_RECLAIM ? reach_back_to_reclaim(history, &sleep, delay)
					 : try_request(history, &sleep, delay);
}

/* A thread that an interrupt's handler throttles has been held up since that interrupt came. */
static struct td_error *reach_back_to_interrupt(struct td_history *history, const struct td_wait *wait,
						struct td_delay *delay)
{
	static const enum td_span_kind kinds[] = { TD_SPAN_IRQ, TD_SPAN_TIMER };
	struct td_state run;
	TD_TRY(td_history_state(history, delay->utid, td_time_sub(wait->ts, 1), &run));
	int64_t ts = delay->ts;
	for (size_t kind = 0; kind < td_countof(kinds) && run.activity == TD_RUNNING; kind++) {
		td_scoped(vec) td_span_list spans = { 0 };
		TD_TRY(td_cpu_spans(history, kinds[kind], td_time_sub(ts, delay->dur), ts, run.cpu, &spans));
		for (size_t i = spans.count; i-- && spans.at[i].ts >= run.ts &&
					     td_time_sub(ts, spans.at[i].end) <= HANDLER_TO_SWITCH;)
			ts = spans.at[i].ts;
	}
	if (td_time_sub(delay->ts, ts) > delay->dur / LEAST_GAIN)
		set_ends(delay, ts, td_delay_end(delay));
	return NULL;
}

/* A plain wait for a CPU is left alone, unless the other waits of its cycle add half as much again. */
static struct td_error *widen_wait(struct td_history *history, struct td_delay *delay)
{
	struct td_state state;
	struct td_wait wait;
	struct td_claim claim = { 0 };
	TD_TRY(td_history_state(history, delay->utid, td_delay_end(delay) - 1, &state));
	TD_TRY(td_history_wait(history, delay->utid, state.ts, &wait));
	if (wait.utid != TD_UNKNOWN)
		TD_TRY(td_was_throttled(history, &wait, &claim));
	if (claim.end > claim.ts) {
		TD_TRY(try_cycle(history, delay, false));
		return delay->kind == TD_DELAY_WAIT && wait.preempted
			       ? reach_back_to_interrupt(history, &wait, delay)
			       : NULL;
	}
	struct td_delay cycle = *delay;
	TD_TRY(try_cycle(history, &cycle, true));
	if (cycle.stalled - delay->stalled >= delay->stalled / 2 && cycle.stalled >= cycle.dur / 2)
		*delay = cycle;
	return NULL;
}

struct td_error *td_delay_widen(struct td_history *history, struct td_delay *delay)
{
	if (delay->unfinished || delay->dur <= 0)
		return NULL;
	if (delay->kind == TD_DELAY_SLEEP)
		return widen_sleep(history, delay);
	if (delay->kind == TD_DELAY_WAIT)
		return widen_wait(history, delay);
	struct td_span_row call;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, delay->utid, delay->ts, &call));
	if (delay->kind != TD_DELAY_SAMPLE)
		return NULL;
	if (call.dur != TD_UNKNOWN)
		return try_whole(history, delay, "syscall", call.ts, call.end);
	return strcmp(delay->sample, td_cause_name(TD_CAUSE_PAGE_FAULT)) == 0
		       ? try_cycle(history, delay, false)
		       : NULL;
}
