/* Charging a thread's time: its runs, its waits for a CPU, and its sleeps, through the chain of wakers. */
#include "analysis/ledger.h"
#include "base/times.h"

/* Without interrupt events, a completion this soon before a wakeup from an interrupt is taken as its cause.
 */
static const int64_t COMPLETION_TO_WAKEUP = 200000;

/* One thread of a chain. */
struct step {
	struct td_ledger *ledger;
	int64_t utid;
	const struct td_link *via;
};

static struct td_error *charge_unknown(const struct step *step, int64_t until, const char *reason)
{
	struct td_part part = td_part_unknown(reason, TD_UNKNOWN, step->via);
	return td_ledger_charge(step->ledger, until, &part);
}

static struct td_error *charge_run(const struct step *step, int64_t until, const struct td_state *state)
{
	struct td_part part = td_part_of(TD_CAUSE_RUNNING, state->cpu, step->via);
	part.utid = step->utid;
	return td_charge_unless_interrupted(step->ledger, until, &part);
}

static struct td_error *charge_wait(const struct step *step, int64_t until, const struct td_state *state)
{
	struct td_ledger *ledger = step->ledger;
	struct td_wait wait;
	TD_TRY(td_history_wait(ledger->history, step->utid, state->ts, &wait));
	if (wait.utid == TD_UNKNOWN)
		return charge_unknown(step, until, "runnable, with no switch that ends the wait");
	if (!step->via)
		TD_TRY(td_vec_push(&ledger->waits, wait));
	td_scoped(vec) td_route route = { 0 };
	TD_TRY(td_history_route(ledger->history, &wait, &route));
	td_vec_each(leg, &route) {
		int64_t end = td_min(leg->end, until);
		struct td_part wake_path = td_part_of(TD_CAUSE_WAKE_PATH, leg->cpu, step->via);
		struct td_part holder = td_part_of(TD_CAUSE_THREAD, leg->cpu, step->via);
		holder.waiter_priority = wait.priority;
		ledger->guessed_route |= leg->guessed;
		TD_TRY(td_charge_unless_interrupted(ledger, td_min(wait.queued, end), &wake_path));
		TD_TRY(td_charge_holders(ledger, end, step->utid, &holder));
	}
	return charge_unknown(step, until, "runnable, with no switch that ends the wait");
}

static struct td_error *charge_waker(const struct step *step, int64_t until, int64_t waker)
{
	size_t length = 0;
	bool cycle = waker == step->ledger->explanation->delay.utid;
	for (const struct td_link *link = step->via; link; link = link->woke, length++)
		cycle |= link->utid == waker;
	if (cycle)
		return charge_unknown(step, until, "the chain of wakers comes back to itself");
	if (length == TD_LONGEST_CHAIN)
		return charge_unknown(step, until, "the chain of wakers is too long to follow");
	const struct td_link *link;
	TD_TRY(td_ledger_link(step->ledger, step->via, waker, &link));
	return td_charge_life(step->ledger, until, waker, link);
}

static struct td_error *find_handler(struct td_history *history, const struct td_wait *wait,
				     struct td_span *handler)
{
	enum td_span_kind kind = TD_SPAN_IRQ;
	if (strcmp(wait->waker_context, "irq") != 0)
		kind = strcmp(wait->waker_context, "nmi") == 0 ? TD_SPAN_NMI : TD_SPAN_SOFTIRQ;
	return td_history_span(history, kind, wait->waker_cpu, wait->ts, handler);
}

/* What an interrupt was doing when it woke the thread: running a timer, completing a request, or else. */
static struct td_error *name_interrupt(struct td_history *history, const struct td_state *sleep,
				       const struct td_wait *wait, struct td_part *part)
{
	struct td_span timer, handler;
	TD_TRY(td_history_span(history, TD_SPAN_TIMER, wait->waker_cpu, wait->ts, &timer));
	if (timer.ts != TD_UNKNOWN) {
		part->cause = TD_CAUSE_TIMER;
		return NULL;
	}
	TD_TRY(find_handler(history, wait, &handler));
	if (handler.ts == TD_UNKNOWN && sleep->name && sleep->name[0] == 'D')
		handler.ts = td_time_sub(wait->ts, COMPLETION_TO_WAKEUP);
	bool completed = false;
	if (handler.ts != TD_UNKNOWN)
		TD_TRY(td_history_has_completion(history, wait->waker_cpu, handler.ts, wait->ts, &completed));
	if (completed)
		part->cause = TD_CAUSE_DISK;
	else
		part->detail = handler.name ? handler.name : wait->waker_context;
	return NULL;
}

static struct td_error *charge_sleep(const struct step *step, int64_t until, const struct td_state *state)
{
	struct td_ledger *ledger = step->ledger;
	struct td_wait wait;
	TD_TRY(td_history_wait(ledger->history, step->utid, state->end, &wait));
	if (!step->via)
		TD_TRY(td_vec_push(&ledger->sleeps, (struct td_sleep){ *state, wait.priority }));
	struct td_part asleep = td_part_of(TD_CAUSE_SLEEP, TD_UNKNOWN, step->via);
	asleep.utid = step->utid;
	if (wait.by_timer) {
		struct td_part late = td_part_of(TD_CAUSE_TIMER_LATE, wait.waker_cpu, step->via);
		asleep.cause = TD_CAUSE_TIMER;
		TD_TRY(td_ledger_charge(ledger, td_min(wait.due, until), &asleep));
		return td_charge_holders(ledger, until, step->utid, &late);
	}
	if (state->waker != TD_UNKNOWN)
		return charge_waker(step, until, state->waker);
	if (state->open)
		return charge_unknown(step, until, "still asleep when the trace ends");
	if (!wait.waker_context || strcmp(wait.waker_context, "task") == 0)
		return charge_unknown(step, until, "asleep, and its waker was not recorded");
	TD_TRY(name_interrupt(ledger->history, state, &wait, &asleep));
	return td_ledger_charge(ledger, until, &asleep);
}

static struct td_error *charge_state(const struct step *step, int64_t until, const struct td_state *state)
{
	if (state->cut)
		return charge_unknown(step, until,
				      td_history_has_loss(step->ledger->history, state->ts, state->end)
					      ? td_events_lost
					      : "the recording leaves this thread's events out");
	step->ledger->inferred |= state->inferred && state->activity != TD_RUNNING;
	if (state->activity == TD_RUNNING)
		return charge_run(step, until, state);
	if (state->activity == TD_RUNNABLE)
		return charge_wait(step, until, state);
	if (state->activity == TD_ASLEEP)
		return charge_sleep(step, until, state);
	if (state->activity == TD_UNBORN && state->waker != TD_UNKNOWN)
		return charge_waker(step, until, state->waker);
	return charge_unknown(step, until, "no event tells what the thread was doing");
}

struct td_error *td_charge_life(struct td_ledger *ledger, int64_t until, int64_t utid,
				const struct td_link *via)
{
	if (until <= ledger->at)
		return NULL;
	const struct step step = { ledger, utid, via };
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(ledger->history, utid, ledger->at, until, &states));
	td_vec_each(state, &states)
		TD_TRY(charge_state(&step, td_min(state->end, until), state));
	return NULL;
}
