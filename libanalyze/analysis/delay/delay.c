/* The delay that a wait, a time or a window stands for. */
#include "analysis/delay/delay.h"

#include "analysis/delay/stall.h"

#include <inttypes.h>

struct td_delay td_delay_from_wait(const struct td_wait *wait)
{
	int64_t dur = td_time_sub(wait->end, wait->due);
	return (struct td_delay){
		.kind = TD_DELAY_WAIT,
		.utid = wait->utid,
		.ts = wait->due,
		.dur = dur,
		.cpu = wait->cpu,
		.stalled = dur,
		.unfinished = wait->open,
	};
}

int td_longest_delay_first(const void *left, const void *right)
{
	const struct td_delay *a = left, *b = right;
	return td_compare(b->dur, a->dur) ?: td_compare(a->ts, b->ts) ?: td_compare(a->utid, b->utid);
}

/* "name (pid) @what time" */
static struct td_error *not_found(struct td_history *history, int64_t utid, const char *what, int64_t ts)
{
	struct td_who who;
	TD_TRY(td_history_who(history, utid, ts, &who));
	return td_error_new(TD_E_NOT_FOUND, "%s (%" PRId64 ") %s %s", who.comm, who.pid, what,
			    td_time_text(ts, history->ticks).text);
}

static bool is_off_cpu(const struct td_state *state)
{
	return state->activity == TD_ASLEEP || state->activity == TD_RUNNABLE;
}

/* Move @state on, or back, to the last one that is still off the CPU. */
static struct td_error *find_edge(struct td_history *history, int64_t utid, bool forward,
				  struct td_state *state)
{
	while (forward ? !state->open : state->ts > history->first_ts) {
		struct td_state next;
		TD_TRY(td_history_state(history, utid, forward ? state->end : state->ts - 1, &next));
		if (!is_off_cpu(&next) || (forward ? next.end <= state->end : next.ts >= state->ts))
			break;
		*state = next;
	}
	return NULL;
}

struct td_error *td_delay_at(struct td_history *history, int64_t utid, int64_t ts, struct td_delay *delay)
{
	struct td_state first;
	TD_TRY(td_history_state(history, utid, ts, &first));
	if (first.activity == TD_RUNNING)
		return not_found(history, utid, "was running at", ts);
	if (!is_off_cpu(&first))
		return not_found(history, utid, "is not known to be asleep or waiting at", ts);
	struct td_state last = first;
	TD_TRY(find_edge(history, utid, false, &first));
	TD_TRY(find_edge(history, utid, true, &last));
	*delay = (struct td_delay){
		.kind = first.activity == TD_ASLEEP ? TD_DELAY_SLEEP : TD_DELAY_WAIT,
		.utid = utid,
		.ts = first.ts,
		.dur = td_time_sub(last.end, first.ts),
		.cpu = last.cpu,
		.unfinished = last.open,
	};
	if (last.activity == TD_RUNNABLE)
		delay->stalled = td_time_sub(last.end, last.ts);
	if (first.activity != TD_ASLEEP)
		return NULL;
	td_scoped(stalls) struct td_stalls stalls = { history, TD_STALL_ALL };
	struct td_sleep sleep;
	int64_t stalled;
	TD_TRY(td_sleep_read(history, utid, &first, &sleep));
	TD_TRY(td_sleep_stall(&stalls, &sleep, &stalled));
	// As in a ranking, the wait counts from when its timer was due, and the greater of the two stands for
	// both.
	if (last.activity == TD_RUNNABLE && sleep.wait.by_timer)
		delay->stalled = td_time_sub(last.end, td_max(sleep.wait.due, first.ts));
	delay->stalled = td_max(delay->stalled, stalled);
	return NULL;
}

struct td_error *td_delay_of_window(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				    struct td_delay *delay)
{
	from = td_max(from, history->first_ts);
	to = td_min(to, history->last_ts);
	td_scoped(vec) td_states states = { 0 };
	if (from < to)
		TD_TRY(td_history_states(history, utid, from, to, &states));
	*delay = (struct td_delay){ .kind = TD_DELAY_WINDOW, .utid = utid, .ts = from, .cpu = TD_UNKNOWN };
	bool alive = false;
	td_vec_each(state, &states) {
		int64_t ts = td_max(state->ts, from), end = td_min(state->end, to);
		if (state->activity == TD_UNBORN)
			delay->ts = end;
		if (state->activity == TD_RUNNABLE)
			delay->stalled += end - ts;
		if (state->activity == TD_RUNNING || is_off_cpu(state)) {
			delay->dur = td_time_sub(end, delay->ts);
			alive = true;
		}
	}
	return alive ? NULL : not_found(history, utid, "has no known state in the window from", from);
}

const char *td_delay_kind_name(const struct td_delay *delay)
{
	static const char *const names[] = {
		[TD_DELAY_WAIT] = "wait",     [TD_DELAY_SLEEP] = "sleep", [TD_DELAY_TIMERLAT] = "timerlat",
		[TD_DELAY_WINDOW] = "window", [TD_DELAY_CPU] = "cpu",
	};
	return delay->kind == TD_DELAY_SAMPLE ? delay->sample : names[delay->kind];
}
