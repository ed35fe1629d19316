/* Charging a thread's time: its runs, its waits for a CPU, and its sleeps, through the chain of wakers. */
#include "analysis/causes/cause.h"
#include "analysis/delay/ledger.h"
#include "analysis/delay/stall.h"
#include "model/history.h"
#include "model/timerlat.h"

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

static struct td_error *charge_rest(const struct step *step, int64_t until)
{
	struct td_part part = td_part_of(TD_CAUSE_TIMER, TD_UNKNOWN, step->via);
	part.utid = step->utid;
	return td_ledger_charge(step->ledger, until, &part);
}

static struct td_part claimed_part(const struct step *step, enum td_cause cause, const struct td_claim *claim,
				   int64_t cpu)
{
	struct td_part part = td_part_of(cause, cpu, step->via);
	part.name = claim->name;
	part.utid = claim->name ? TD_UNKNOWN : step->utid;
	part.detail = claim->detail;
	part.by = claim->by;
	part.inferred_from = claim->inferred_from;
	return part;
}

/* The causes from @first on claim what they can of a run, and the rest is the thread's own. */
static struct td_error *charge_run(const struct step *step, int64_t until, int64_t cpu, enum td_cause first)
{
	struct td_ledger *ledger = step->ledger;
	while (first < TD_CAUSE_COUNT && !td_causes[first].in_run)
		first++;
	if (until <= ledger->at)
		return NULL;
	if (first == TD_CAUSE_COUNT) {
		struct td_part part = td_part_of(TD_CAUSE_RUNNING, cpu, step->via);
		part.utid = step->utid;
		return td_charge_unless_interrupted(ledger, until, &part);
	}
	td_scoped(vec) td_claims claims = { 0 };
	TD_TRY(td_causes[first].in_run(ledger->history, step->utid, ledger->at, until, &claims));
	td_vec_each(claim, &claims) {
		struct td_part part = claimed_part(step, first, claim, cpu);
		TD_TRY(charge_run(step, td_min(claim->ts, until), cpu, first + 1));
		TD_TRY(td_charge_unless_interrupted(ledger, td_min(claim->end, until), &part));
	}
	return charge_run(step, until, cpu, first + 1);
}

static struct td_error *charge_wait(const struct step *step, int64_t until, const struct td_state *state)
{
	struct td_ledger *ledger = step->ledger;
	struct td_wait wait;
	TD_TRY(td_history_wait(ledger->history, step->utid, state->ts, &wait));
	if (wait.utid == TD_UNKNOWN)
		return charge_unknown(step, until, "runnable, with no switch that ends the wait");
	if (!step->via)
		TD_TRY(td_vec_push(&ledger->explanation->waits, wait));
	enum td_cause cause;
	struct td_claim claim;
	TD_TRY(td_cause_of_wait(ledger->history, &wait, &cause, &claim));
	td_scoped(vec) td_route route = { 0 };
	TD_TRY(td_history_route(ledger->history, &wait, &route));
	td_vec_each(leg, &route) {
		int64_t end = td_min(leg->end, until);
		struct td_part wake_path = td_part_of(TD_CAUSE_WAKE_PATH, leg->cpu, step->via);
		struct td_part holder = td_part_of(TD_CAUSE_THREAD, leg->cpu, step->via);
		holder.waiter_priority = wait.priority;
		ledger->explanation->guessed_route |= leg->guessed;
		TD_TRY(td_charge_unless_interrupted(ledger, td_min(wait.queued, end), &wake_path));
		if (claim.end > claim.ts) {
			struct td_part claimed = claimed_part(step, cause, &claim, leg->cpu);
			TD_TRY(td_charge_holders(ledger, td_min(claim.ts, end), step->utid, &holder));
			TD_TRY(td_ledger_charge(ledger, td_min(claim.end, end), &claimed));
		}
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

/* Without the timer's due time, a timer shows in the handler that woke the thread, or in where it slept. */
static struct td_error *woke_by_timer(struct td_history *history, struct td_sleep *sleep, bool *by_timer)
{
	if (td_history_has_spans(history, TD_SPAN_TIMER)) {
		struct td_span_row span;
		TD_TRY(td_model_span_at(history->model, TD_SPAN_TIMER, sleep->wait.waker_cpu, sleep->wait.ts,
					&span));
		*by_timer = span.ts != TD_UNKNOWN;
		return NULL;
	}
	TD_TRY(td_sleep_look(history, sleep));
	const char *place = sleep->call.name ?: sleep->state.blocked_function;
	*by_timer = place && strstr(place, "nanosleep");
	return NULL;
}

/* A timer may fire anywhere within its slack. After that it is late until its function starts. */
static struct td_error *charge_timer(const struct step *step, int64_t until, struct td_sleep *sleep)
{
	struct td_ledger *ledger = step->ledger;
	struct td_history *history = ledger->history;
	const struct td_wait *wait = &sleep->wait;
	TD_TRY(charge_rest(step, td_min(wait->due, until)));
	if (until <= ledger->at)
		return NULL;
	struct td_span_row function;
	int64_t slack;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_TIMER, wait->waker_cpu, wait->ts, &function));
	TD_TRY(td_sleep_slack(history, sleep, &slack));
	int64_t fired = function.ts == TD_UNKNOWN ? until : td_min(function.ts, until);
	struct td_part asleep = td_part_of(TD_CAUSE_TIMER_SLACK, TD_UNKNOWN, step->via);
	asleep.utid = step->utid;
	TD_TRY(td_ledger_charge(ledger, td_min(td_time_add(wait->due, slack), fired), &asleep));
	struct td_part late = td_part_of(TD_CAUSE_TIMER_LATE, wait->waker_cpu, step->via);
	if (wait->waker_context && strcmp(wait->waker_context, "irq") != 0)
		late.detail = "a soft timer";
	TD_TRY(td_charge_holders(ledger, fired, step->utid, &late));
	struct td_part wake_path = td_part_of(TD_CAUSE_WAKE_PATH, wait->waker_cpu, step->via);
	return td_charge_unless_interrupted(ledger, until, &wake_path);
}

static struct td_error *charge_interrupt(const struct step *step, int64_t until, struct td_sleep *sleep)
{
	bool by_timer;
	TD_TRY(woke_by_timer(step->ledger->history, sleep, &by_timer));
	struct td_part part = td_part_of(by_timer ? TD_CAUSE_TIMER : TD_CAUSE_SLEEP, TD_UNKNOWN, step->via);
	part.utid = step->utid;
	const char *context = sleep->wait.waker_context;
	if (!by_timer)
		part.detail = sleep->handler.name	    ? sleep->handler.name
			      : strcmp(context, "irq") == 0 ? "an interrupt"
			      : strcmp(context, "nmi") == 0 ? "an NMI"
							    : "a soft interrupt";
	return td_ledger_charge(step->ledger, until, &part);
}

static struct td_error *charge_sleep(const struct step *step, int64_t until, const struct td_state *state)
{
	struct td_ledger *ledger = step->ledger;
	struct td_history *history = ledger->history;
	struct td_sleep sleep;
	TD_TRY(td_sleep_read(history, step->utid, state, &sleep));
	TD_TRY(td_timerlat_date(history, &sleep.wait));
	sleep.from = ledger->at;
	sleep.delayed = ledger->explanation->delay.utid;
	if (!step->via)
		TD_TRY(td_vec_push(&ledger->explanation->sleeps,
				   (struct td_own_sleep){ *state, sleep.wait.priority }));
	if (state->name && state->name[0] == 'Y')
		return charge_rest(step, until);
	if (!sleep.wait.by_timer || td_is_d_state(state)) {
		enum td_cause cause;
		struct td_claim claim;
		TD_TRY(td_cause_of_sleep(history, &sleep, &cause, &claim));
		struct td_part part = claimed_part(step, cause, &claim, TD_UNKNOWN);
		if (claim.end > claim.ts) {
			TD_TRY(charge_rest(step, td_min(claim.ts, until)));
			TD_TRY(td_ledger_charge(ledger, td_min(claim.end, until), &part));
		}
	}
	if (until <= ledger->at)
		return NULL;
	if (sleep.wait.by_timer)
		return charge_timer(step, until, &sleep);
	if (!step->via)
		TD_TRY(td_sleep_side(history, &sleep, &ledger->side));
	if (sleep.waker != TD_UNKNOWN)
		return charge_waker(step, until, sleep.waker);
	if (td_sleep_ended_by_interrupt(&sleep))
		return charge_interrupt(step, until, &sleep);
	return charge_unknown(step, until,
			      state->open ? "still asleep when the trace ends"
					  : "asleep, and its waker was not recorded");
}

static struct td_error *charge_state(const struct step *step, int64_t until, const struct td_state *state)
{
	struct td_ledger *ledger = step->ledger;
	if (until <= ledger->at)
		return NULL;
	if (!step->via)
		ledger->side = (struct td_side_of_sleep){ 0 };
	if (state->cut)
		return charge_unknown(step, until,
				      td_history_has_loss(ledger->history, state->ts, state->end)
					      ? td_events_lost
					      : "the recording leaves this thread's events out");
	ledger->explanation->assumed_event |= state->inferred && state->activity != TD_RUNNING;
	if (state->activity == TD_RUNNING)
		return charge_run(step, until, state->cpu, 0);
	if (state->activity == TD_RUNNABLE)
		return charge_wait(step, until, state);
	if (state->activity == TD_ASLEEP)
		return charge_sleep(step, until, state);
	if (state->activity == TD_UNBORN && state->waker != TD_UNKNOWN)
		return charge_waker(step, until, state->waker);
	return charge_unknown(step, until, "no event tells what the thread was doing");
}

/*
 * A workqueue's worker serves everyone, so its earlier jobs have nothing to do with the thread that it woke.
 * All that time goes to whatever gave it its last job.
 */
static const struct td_state *skip_earlier_jobs(const struct step *step, td_states *states, int64_t until)
{
	if (!step->via || !td_name_is_among(step->via->comm, "kworker/*"))
		return states->at;
	for (size_t i = states->count; i--;) {
		struct td_state *state = &states->at[i];
		if (state->name && state->name[0] == 'I' && !state->cut && state->end <= until) {
			state->ts = td_min(state->ts, step->ledger->at);
			return state;
		}
	}
	return states->at;
}

struct td_error *td_charge_life(struct td_ledger *ledger, int64_t until, int64_t utid,
				const struct td_link *via)
{
	if (until <= ledger->at)
		return NULL;
	const struct step step = { ledger, utid, via };
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(ledger->history, utid, ledger->at, until, &states));
	const struct td_state *first = skip_earlier_jobs(&step, &states, until);
	td_vec_each(state, &states)
		if (state >= first)
			TD_TRY(charge_state(&step, td_min(state->end, until), state));
	return NULL;
}
