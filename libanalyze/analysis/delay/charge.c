/* Charging a whole delay, by its kind. */
#include "analysis/delay/ledger.h"
#include "model/timerlat.h"

/* A sample of the timerlat tracer needs no scheduler events. */
static struct td_error *charge_timerlat(struct td_ledger *ledger)
{
	const struct td_delay *delay = &ledger->explanation->delay;
	int64_t end = td_delay_end(delay);
	struct td_part late = td_part_of(TD_CAUSE_TIMER_LATE, delay->cpu, NULL);
	struct td_timerlat_row interrupt;
	TD_TRY(td_timerlat_of_interrupt(ledger->history, delay->cpu, delay->ts, end, &interrupt));
	int64_t sampled = interrupt.ts;
	late.utid = interrupt.utid;
	if (ledger->history->has_slices)
		TD_TRY(td_charge_holders(ledger, sampled, delay->utid, &late));
	TD_TRY(td_charge_unless_interrupted(ledger, sampled, &late));

	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(ledger->history, delay->utid, ledger->at, end, &states));
	td_vec_each(state, &states) {
		if (state->activity != TD_RUNNABLE)
			continue;
		struct td_part wake_path = td_part_of(TD_CAUSE_WAKE_PATH, delay->cpu, NULL);
		if (sampled != TD_UNKNOWN)
			TD_TRY(td_charge_unless_interrupted(ledger, state->ts, &wake_path));
		return td_charge_life(ledger, end, delay->utid, NULL);
	}
	// No wakeup was recorded, but the tracer's thread never leaves its CPU's run queue.
	const struct td_state *last = states.count ? &states.at[states.count - 1] : NULL;
	struct td_part holder = td_part_of(TD_CAUSE_THREAD, delay->cpu, NULL);
	TD_TRY(td_charge_holders(ledger, last && last->activity == TD_RUNNING ? last->ts : end, delay->utid,
				 &holder));
	return td_charge_life(ledger, end, delay->utid, NULL);
}

struct td_error *td_explain_parts(struct td_history *history, const struct td_delay *delay,
				  struct td_explanation *explanation)
{
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	TD_TRY(td_ledger_start(history, delay, explanation, &ledger));
	const struct td_part holder = td_part_of(TD_CAUSE_THREAD, delay->cpu, NULL);
	if (delay->kind == TD_DELAY_TIMERLAT)
		TD_TRY(charge_timerlat(&ledger));
	else if (delay->kind == TD_DELAY_CPU)
		TD_TRY(td_charge_holders(&ledger, td_delay_end(delay), delay->utid, &holder));
	else
		TD_TRY(td_charge_life(&ledger, td_delay_end(delay), delay->utid, NULL));

	if (explanation->waits.count)
		explanation->priority = explanation->waits.at[explanation->waits.count - 1].priority;
	else if (explanation->sleeps.count)
		explanation->priority = explanation->sleeps.at[explanation->sleeps.count - 1].priority;
	TD_TRY(td_charge_host(&ledger));
	TD_TRY(td_ledger_close(&ledger));
	return td_explanation_conclude(explanation);
}
