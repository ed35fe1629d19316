#include "analysis/delay/charge.h"

#include "analysis/delay/host.h"
#include "analysis/delay/reason.h"

struct td_error *td_charge_delay(struct td_history *history, const struct td_delay *delay,
				 struct td_explanation *explanation, struct td_ledger *ledger)
{
	TD_TRY(td_ledger_start(history, delay, explanation, ledger));
	if (delay->kind == TD_DELAY_TIMERLAT)
		TD_TRY(td_charge_timerlat(ledger));
	else if (delay->kind == TD_DELAY_CPU)
		TD_TRY(td_charge_cpu(ledger));
	else
		TD_TRY(td_charge_life(ledger, td_delay_end(delay), delay->utid, NULL));
	if (ledger->waits.count)
		explanation->priority = ledger->waits.at[ledger->waits.count - 1].priority;
	else if (ledger->sleeps.count)
		explanation->priority = ledger->sleeps.at[ledger->sleeps.count - 1].priority;
	TD_TRY(td_charge_host(ledger));
	TD_TRY(td_ledger_close(ledger));
	TD_TRY(td_explanation_conclude(explanation));
	if (ledger->guessed_route && explanation->reason == TD_REASON_CPU)
		explanation->inferred_from = "the CPU that the thread was first queued on";
	return NULL;
}

struct td_error *td_explain_parts(struct td_history *history, const struct td_delay *delay,
				  struct td_explanation *explanation)
{
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	return td_charge_delay(history, delay, explanation, &ledger);
}
