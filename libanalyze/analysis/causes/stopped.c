/* Stopped by a signal or a debugger, or frozen. The import lists most of these in td_stop. */
#include "analysis/causes/cause.h"

static struct td_claim claim_stop(const struct td_sleep *sleep, const struct td_stop_row *stop)
{
	struct td_claim claim = td_claim_of(sleep->state.ts, sleep->state.end, NULL, NULL);
	claim.by = stop->by_utid;
	return claim;
}

struct td_error *td_was_stopped(struct td_history *history, struct td_sleep *sleep, struct td_claim *claim)
{
	const char *state = sleep->state.name;
	if (!state || (state[0] != 'T' && state[0] != 't'))
		return NULL;
	struct td_stop_row stop;
	TD_TRY(td_history_stop(history, sleep->utid, sleep->state.ts, &stop));
	*claim = claim_stop(sleep, &stop);
	if (!stop.reason)
		claim->by = sleep->waker;
	// Only its tracer can end a ptrace stop, but anyone can send SIGCONT.
	if (state[0] == 'T' && claim->by != TD_UNKNOWN && (!stop.reason || stop.quality != TD_EXACT))
		claim->inferred_from = "who let it go on, since the signal that stopped it was not recorded";
	return NULL;
}

/* A frozen thread sleeps on its way back to user space, until a write to cgroup.freeze wakes it. */
static struct td_error *looks_frozen(struct td_history *history, struct td_sleep *sleep, bool *frozen)
{
	struct td_span_row call;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, sleep->waker, sleep->state.end, &call));
	*frozen =
		sleep->outside_calls && sleep->state.name[0] == 'S' && td_name_is_among(call.name, "write*");
	return NULL;
}

/* Freezing breaks off a sleep on a timer, and the thread goes back to that same timer when it is thawed. */
static struct td_error *broke_off_a_timer(struct td_history *history, const struct td_sleep *sleep,
					  bool *frozen)
{
	struct td_timer_sleep_row timer;
	TD_TRY(td_history_timer_sleep(history, sleep->utid, sleep->state.ts, &timer));
	*frozen = timer.ts != TD_UNKNOWN && timer.ts < sleep->run_ts && timer.run_ts > sleep->state.end;
	if (!*frozen)
		return NULL;
	struct td_state before;
	TD_TRY(td_history_state(history, sleep->utid, td_time_sub(sleep->run_ts, 1), &before));
	*frozen = before.waker == sleep->waker && before.ts >= timer.ts;
	return NULL;
}

struct td_error *td_was_frozen(struct td_history *history, struct td_sleep *sleep, struct td_claim *claim)
{
	struct td_stop_row stop;
	TD_TRY(td_history_stop(history, sleep->utid, sleep->state.ts, &stop));
	if (stop.reason) {
		*claim = claim_stop(sleep, &stop);
		if (stop.quality != TD_EXACT)
			claim->inferred_from =
				"how the thread left the CPU and was woken; record -e cgroup to see it";
		return NULL;
	}
	if (sleep->utid != sleep->delayed && sleep->state.kernel_stack_id == TD_UNKNOWN)
		return NULL;
	TD_TRY(td_sleep_look(history, sleep));
	bool shown = td_sleep_is_under(sleep, "do_freezer_trap __refrigerator"), frozen = shown;
	// The compiler may put do_freezer_trap() within its caller, in which nothing else sleeps in state S.
	shown |= td_name_is_among(sleep->state.blocked_function, "get_signal") && sleep->state.name[0] == 'S';
	if (!shown && sleep->outside_calls)
		TD_TRY(looks_frozen(history, sleep, &frozen));
	else if (!shown && !sleep->call.name && !sleep->stack && sleep->waker != TD_UNKNOWN &&
		 !td_is_d_state(&sleep->state))
		TD_TRY(broke_off_a_timer(history, sleep, &frozen));
	if (!shown && !frozen)
		return NULL;
	*claim = claim_stop(sleep, &(struct td_stop_row){ .by_utid = sleep->waker });
	if (!shown)
		claim->inferred_from =
			sleep->outside_calls
				? "a sleep outside any system call, which another thread's write ended"
				: "a sleep on a timer that another thread broke off and let go on; record -e cgroup to see it";
	return NULL;
}
