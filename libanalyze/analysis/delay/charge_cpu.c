/* Charging time on one CPU: each instant goes to the innermost thing that had it. */
#include "analysis/delay/ledger.h"

static enum td_cause cause_of(const struct td_interrupt *interrupt)
{
	if (interrupt->kind == TD_SPAN_NMI)
		return TD_CAUSE_NMI;
	return interrupt->kind == TD_SPAN_IRQ ? TD_CAUSE_IRQ : TD_CAUSE_SOFTIRQ;
}

static struct td_error *charge_interrupts(struct td_ledger *ledger, int64_t until, int64_t holder,
					  const struct td_part *like)
{
	const td_interrupts *pieces = &ledger->interrupts;
	const struct td_stretch held = { like->cpu, holder, ledger->at, until };
	for (const struct td_interrupt *piece = NULL; (piece = td_interrupts_next(pieces, &held, piece));) {
		struct td_part part = td_part_of(cause_of(piece), like->cpu, like->via);
		part.name = piece->name;
		TD_TRY(td_ledger_charge(ledger, piece->ts, like));
		TD_TRY(td_ledger_charge(ledger, td_min(piece->end, until), &part));
	}
	return td_ledger_charge(ledger, until, like);
}

static struct td_error *charge_under(struct td_ledger *ledger, int64_t until, int64_t holder,
				     const struct td_part *like)
{
	td_vec_each(loss, &ledger->history->losses) {
		if (loss->ts >= until)
			break;
		if (loss->cpu != like->cpu || loss->end <= ledger->at)
			continue;
		struct td_part lost = td_part_unknown(td_events_lost, like->cpu, like->via);
		TD_TRY(charge_interrupts(ledger, loss->ts, holder, like));
		TD_TRY(td_ledger_charge(ledger, td_min(loss->end, until), &lost));
	}
	return charge_interrupts(ledger, until, holder, like);
}

struct td_error *td_charge_unless_interrupted(struct td_ledger *ledger, int64_t until,
					      const struct td_part *like)
{
	return charge_under(ledger, until, like->utid, like);
}

static struct td_error *part_of_slice(struct td_ledger *ledger, const struct td_slice *slice, int64_t waiter,
				      struct td_part *part)
{
	const struct td_who *who;
	TD_TRY(td_ledger_who(ledger, slice->utid, &who));
	if (slice->cut) {
		*part = td_part_unknown(td_events_lost, part->cpu, part->via);
	} else if (part->cause == TD_CAUSE_THREAD && slice->utid == waiter) {
		*part = td_part_unknown("the events contradict each other", part->cpu, part->via);
	} else if (part->cause == TD_CAUSE_THREAD && who->is_idle) {
		part->cause = TD_CAUSE_IDLE;
	} else {
		part->utid = slice->utid;
		part->priority = who->is_idle ? TD_UNKNOWN : slice->priority;
	}
	return NULL;
}

struct td_error *td_charge_holders(struct td_ledger *ledger, int64_t until, int64_t waiter,
				   const struct td_part *like)
{
	if (until <= ledger->at)
		return NULL;
	struct td_part between = *like;
	if (like->cause == TD_CAUSE_THREAD)
		between = td_part_unknown("no event tells who had the CPU", like->cpu, like->via);
	td_scoped(vec) td_slices slices = { 0 };
	TD_TRY(td_history_slices(ledger->history, like->cpu, ledger->at, until, &slices));
	td_vec_each(slice, &slices) {
		struct td_part part = *like;
		TD_TRY(part_of_slice(ledger, slice, waiter, &part));
		if (slice->ts > ledger->at)
			TD_TRY(charge_under(ledger, slice->ts, TD_UNKNOWN, &between));
		TD_TRY(charge_under(ledger, td_min(slice->end, until), slice->utid, &part));
	}
	return charge_under(ledger, until, TD_UNKNOWN, &between);
}
