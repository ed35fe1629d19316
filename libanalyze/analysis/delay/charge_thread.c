/* Charging a thread's time: its runs, its waits for a CPU, and its sleeps, through the chain of wakers. */
#include "analysis/delay/ledger.h"
#include "analysis/delay/stall.h"
#include "analysis/delay/timerlat.h"
#include "model/evidence.h"
#include "model/route.h"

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
	ledger->runnable += td_time_sub(until, ledger->at);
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

static enum td_span_kind context_of(const struct td_wait *wait)
{
	if (strcmp(wait->waker_context, "irq") == 0)
		return TD_SPAN_IRQ;
	return strcmp(wait->waker_context, "nmi") == 0 ? TD_SPAN_NMI : TD_SPAN_SOFTIRQ;
}

static struct td_error *woke_by_timer(const struct step *step, const struct td_state *sleep,
				      const struct td_wait *wait, bool *by_timer)
{
	struct td_history *history = step->ledger->history;
	bool has_timers = td_history_has_spans(history, TD_SPAN_TIMER);
	struct td_span_row span;
	if (has_timers)
		TD_TRY(td_model_span_at(history->model, TD_SPAN_TIMER, wait->waker_cpu, wait->ts, &span));
	else
		TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, step->utid, sleep->ts, &span));
	const char *place = span.name ? span.name : sleep->blocked_function;
	*by_timer = has_timers ? span.ts != TD_UNKNOWN : place && strstr(place, "nanosleep");
	return NULL;
}

/* What an interrupt was doing when it woke the thread: running a timer, completing a request, or else. */
static struct td_error *name_interrupt(const struct step *step, const struct td_state *sleep,
				       const struct td_wait *wait, struct td_part *part)
{
	static const char *const unnamed[] = { [TD_SPAN_NMI] = "an NMI",
					       [TD_SPAN_IRQ] = "an interrupt",
					       [TD_SPAN_SOFTIRQ] = "a soft interrupt" };
	struct td_history *history = step->ledger->history;
	bool by_timer, by_disk = false;
	TD_TRY(woke_by_timer(step, sleep, wait, &by_timer));
	if (by_timer) {
		part->cause = TD_CAUSE_TIMER;
		return NULL;
	}
	struct td_span_row handler;
	TD_TRY(td_model_span_at(history->model, context_of(wait), wait->waker_cpu, wait->ts, &handler));
	if (handler.ts == TD_UNKNOWN && sleep->name && sleep->name[0] == 'D')
		handler.ts = td_time_sub(wait->ts, COMPLETION_TO_WAKEUP);
	if (handler.ts != TD_UNKNOWN)
		TD_TRY(td_history_has_completion(history, wait->waker_cpu, handler.ts, wait->ts, &by_disk));
	if (by_disk)
		part->cause = TD_CAUSE_DISK;
	else
		part->detail = handler.name ? handler.name : unnamed[context_of(wait)];
	return NULL;
}

/* The timer is late until its function starts, and what follows is the wake path. */
static struct td_error *charge_late_timer(const struct step *step, int64_t until, const struct td_wait *wait)
{
	struct td_span_row function;
	TD_TRY(td_model_span_at(step->ledger->history->model, TD_SPAN_TIMER, wait->waker_cpu, wait->ts,
				&function));
	struct td_part late = td_part_of(TD_CAUSE_TIMER_LATE, wait->waker_cpu, step->via);
	if (wait->waker_context && strcmp(wait->waker_context, "irq") != 0)
		late.detail = "a soft timer";
	TD_TRY(td_charge_holders(step->ledger, function.ts == TD_UNKNOWN ? until : td_min(function.ts, until),
				 step->utid, &late));
	struct td_part wake_path = td_part_of(TD_CAUSE_WAKE_PATH, wait->waker_cpu, step->via);
	return td_charge_unless_interrupted(step->ledger, until, &wake_path);
}

static struct td_error *charge_sleep(const struct step *step, int64_t until, const struct td_state *state)
{
	struct td_ledger *ledger = step->ledger;
	struct td_wait wait;
	TD_TRY(td_history_wait(ledger->history, step->utid, state->end, &wait));
	TD_TRY(td_timerlat_date(ledger->history, &wait));
	if (!step->via)
		TD_TRY(td_vec_push(&ledger->sleeps, (struct td_sleep){ *state, wait.priority }));
	struct td_part asleep = td_part_of(TD_CAUSE_SLEEP, TD_UNKNOWN, step->via);
	asleep.utid = step->utid;
	if (wait.by_timer) {
		asleep.cause = TD_CAUSE_TIMER;
		TD_TRY(td_ledger_charge(ledger, td_min(wait.due, until), &asleep));
		return charge_late_timer(step, until, &wait);
	}
	if (state->waker != TD_UNKNOWN)
		return charge_waker(step, until, state->waker);
	if (state->open)
		return charge_unknown(step, until, "still asleep when the trace ends");
	if (!wait.waker_context || strcmp(wait.waker_context, "task") == 0)
		return charge_unknown(step, until, "asleep, and its waker was not recorded");
	TD_TRY(name_interrupt(step, state, &wait, &asleep));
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
