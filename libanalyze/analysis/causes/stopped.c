/* Stopped by a signal or a debugger, or frozen. The import lists most of these in td_stop. */
#include "analysis/causes/cause.h"

/* A thread takes a signal, or enters the freezer, this soon after it is asked to. */
static const int64_t ASKED_TO_STOPPED = 50000000;
/* A timer's wakeup may lose a race with another one, but not by this much. */
static const int64_t FIRED_TO_WOKEN = 1000000;

/* Whether the thread that ended @sleep had also ended the one before, and so brought the sleeper to this one.
 */
static struct td_error *was_kicked(struct td_history *history, const struct td_sleep *sleep, bool *kicked)
{
	struct td_state before;
	TD_TRY(td_history_state(history, sleep->utid, td_time_sub(sleep->run_ts, 1), &before));
	*kicked = before.activity == TD_ASLEEP && before.waker == sleep->waker &&
		  td_time_sub(sleep->state.ts, before.end) <= ASKED_TO_STOPPED;
	return NULL;
}

/* Whoever lets a thread go on need not have stopped it, and is blamed only if it did something at that time
 * too. */
static struct td_error *blame_waker(struct td_history *history, struct td_sleep *sleep, const char *calls,
				    int64_t until, struct td_claim *claim)
{
	if (claim->by != TD_UNKNOWN || sleep->waker == TD_UNKNOWN)
		return NULL;
	bool acted;
	TD_TRY(td_sleep_look(history, sleep));
	TD_TRY(was_kicked(history, sleep, &acted));
	td_scoped(vec) td_span_list spans = { 0 };
	TD_TRY(td_thread_spans(history, TD_SPAN_SYSCALL, td_time_sub(sleep->state.ts, ASKED_TO_STOPPED),
			       until, sleep->waker, &spans));
	td_vec_each(call, &spans)
		acted |= td_name_is_among(call->name, calls);
	claim->by = acted ? sleep->waker : TD_UNKNOWN;
	return NULL;
}

struct td_error *td_was_stopped(struct td_history *history, struct td_sleep *sleep, struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	if (!state->name || (state->name[0] != 'T' && state->name[0] != 't'))
		return NULL;
	struct td_stop_row stop;
	TD_TRY(td_history_stop(history, sleep->utid, state->ts, &stop));
	*claim = td_claim_of(state->ts, state->end, NULL, NULL);
	claim->by = state->name[0] == 't' && !stop.reason ? sleep->waker : stop.by_utid;
	return blame_waker(history, sleep, "kill tkill tgkill pidfd_send_signal rt_*sigqueueinfo", state->ts,
			   claim);
}

/*
 * A frozen thread sleeps on its way back to user space, until a write to a cgroup's file wakes it. A writer
 * that holds a lock which a page fault needs would have been in its call all along.
 */
static struct td_error *thawed_by_write(struct td_history *history, const struct td_sleep *sleep,
					struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	struct td_span_row call;
	bool rested;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, sleep->waker, state->end, &call));
	if (!td_name_is_among(call.name, "write*") || call.ts < state->ts || sleep->lock.ts != TD_UNKNOWN)
		return NULL;
	TD_TRY(td_waker_rested(history, sleep, &rested));
	if (rested || !td_is_d_state(state))
		*claim = td_claim_of(state->ts, state->end, NULL,
				     "a sleep outside any system call, which another thread's write ended");
	return NULL;
}

/*
 * The freezer of cgroup v2 breaks off a sleep on a timer, and the thread goes back to that same timer when it
 * is thawed. Since Linux 6.1 that of v1 leaves the thread asleep, and its timer then wakes nobody.
 */
static struct td_error *judge_by_timer(struct td_history *history, const struct td_sleep *sleep,
				       struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	struct td_timer_sleep_row timer;
	TD_TRY(td_history_timer_sleep(history, sleep->utid, state->ts, &timer));
	bool kicked = false;
	if (timer.ts >= sleep->run_ts && timer.fired_ts > state->ts &&
	    td_time_sub(state->end, timer.fired_ts) > FIRED_TO_WOKEN &&
	    !td_history_has_loss(history, state->ts, state->end))
		*claim = td_claim_of(timer.due_ts == TD_UNKNOWN ? timer.fired_ts
								: td_max(timer.due_ts, state->ts),
				     state->end, NULL, "a timer of its own that fired without waking it");
	else if (!sleep->call.name && !sleep->stack && timer.ts != TD_UNKNOWN && timer.ts < sleep->run_ts &&
		 timer.run_ts > state->end)
		TD_TRY(was_kicked(history, sleep, &kicked));
	if (kicked)
		*claim = td_claim_of(
			state->ts, state->end, NULL,
			"a sleep on a timer that another thread broke off and let go on; record -e cgroup to see it");
	return NULL;
}

struct td_error *td_was_frozen(struct td_history *history, struct td_sleep *sleep, struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	struct td_stop_row stop;
	TD_TRY(td_history_stop(history, sleep->utid, state->ts, &stop));
	if (!stop.reason && sleep->utid != sleep->delayed && state->kernel_stack_id == TD_UNKNOWN)
		return NULL;
	TD_TRY(td_sleep_look(history, sleep));
	// The compiler may put do_freezer_trap() within its caller, in which nothing else sleeps in state S.
	if (td_sleep_is_under(sleep, "do_freezer_trap __refrigerator") ||
	    (td_name_is_among(state->blocked_function, "get_signal") && state->name[0] == 'S'))
		*claim = td_claim_of(state->ts, state->end, NULL, NULL);
	else if (stop.reason)
		*claim = td_claim_of(state->ts, state->end, NULL,
				     stop.quality == TD_EXACT ? NULL
							      : "how the thread left the CPU and was woken");
	else if (sleep->waker != TD_UNKNOWN && sleep->outside_calls && !sleep->stack)
		TD_TRY(thawed_by_write(history, sleep, claim));
	else if (sleep->waker != TD_UNKNOWN && !td_is_d_state(state))
		TD_TRY(judge_by_timer(history, sleep, claim));
	if (claim->end <= claim->ts)
		return NULL;
	claim->by = stop.by_utid;
	return blame_waker(history, sleep, "write*",
			   td_min(td_time_add(claim->ts, ASKED_TO_STOPPED),
				  claim->ts + td_time_sub(claim->end, claim->ts) / 2),
			   claim);
}
