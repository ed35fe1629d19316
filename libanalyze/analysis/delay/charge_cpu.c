/* Charging time on one CPU: each instant goes to the innermost thing that had it. */
#include "analysis/delay/ledger.h"

/* A CPU may have entered its idle state this long ago. */
static const int64_t LONGEST_IDLE = 60 * TD_NS_PER_SECOND;

static const char unexplained_noise[] = "no interrupt or thread accounts for it";

static bool is_noise(const struct td_ledger *ledger)
{
	const struct td_delay *delay = &ledger->explanation->delay;
	return delay->kind == TD_DELAY_CPU && delay->utid != TD_UNKNOWN;
}

static enum td_cause cause_of(const struct td_interrupt *interrupt)
{
	if (interrupt->kind == TD_SPAN_NMI)
		return TD_CAUSE_NMI;
	return interrupt->kind == TD_SPAN_IRQ ? TD_CAUSE_IRQ : TD_CAUSE_SOFTIRQ;
}

static struct td_error *charge_interrupts(struct td_ledger *ledger, int64_t until, int64_t holder,
					  const struct td_part *like)
{
	if (until <= ledger->at)
		return NULL;
	td_interrupts *pieces = &ledger->interrupts;
	if (!ledger->interrupts_read)
		TD_TRY(td_interrupts_read(ledger->history, TD_UNKNOWN, ledger->at,
					  td_delay_end(&ledger->explanation->delay), pieces));
	ledger->interrupts_read = true;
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

/* The deeper the state, the longer it takes to leave. */
static struct td_error *name_idle_state(struct td_ledger *ledger, const struct td_slice *slice,
					struct td_part *part)
{
	struct td_history *history = ledger->history;
	struct td_clue entry;
	int64_t at = td_max(slice->ts, ledger->at);
	TD_TRY(td_cpu_clue(history, TD_EVENT_IDLE, part->cpu,
			   td_max(slice->ts, td_time_sub(at, LONGEST_IDLE)), at, &entry));

	part->idle_state = entry.first;
	return NULL;
}

/*
 * The priority that the holder of @slice had at @ts. Inheritance has an event, but a thread that makes itself
 * real-time shows that only as it leaves the CPU. It is taken to have done so by @ts, unless an event says
 * later.
 */
static struct td_error *find_priority(struct td_history *history, const struct td_slice *slice, int64_t pid,
				      int64_t ts, struct td_part *part)
{
	part->priority = slice->priority;
	if ((ts <= slice->ts && !slice->is_opening) || slice->priority == TD_UNKNOWN)
		return NULL;
	const td_boosts *boosts;
	TD_TRY(td_history_boosts(history, &boosts));
	size_t next =
		td_vec_bisect(boost, boosts, boost->pid < pid || (boost->pid == pid && boost->ts <= ts));
	if (next && boosts->at[next - 1].pid == pid && boosts->at[next - 1].ts > slice->ts) {
		part->priority = boosts->at[next - 1].after;
		return NULL;
	}

	struct td_boost shown = { pid, slice->end }; // the next event that shows the priority
	if (next < boosts->count && boosts->at[next].pid == pid && boosts->at[next].ts <= slice->end)
		shown = boosts->at[next];
	else
		TD_TRY(td_history_leaving_priority(history, part->cpu, slice->end, &shown.before));
	if (slice->is_opening && shown.before != TD_UNKNOWN)
		part->priority = shown.before;
	if (!td_is_realtime(shown.before) || shown.before >= part->priority)
		return NULL;
	const td_chores *calls;
	TD_TRY(td_history_policy_calls(history, &calls));
	next = td_chores_after(calls, slice->utid, ts);
	if (next == calls->count || calls->at[next].utid != slice->utid || calls->at[next].ts > shown.ts)
		part->priority = shown.before;
	return NULL;
}

static struct td_error *part_of_slice(struct td_ledger *ledger, const struct td_slice *slice, int64_t waiter,
				      struct td_part *part)
{
	const struct td_who *who;
	TD_TRY(td_ledger_who(ledger, slice->utid, &who));
	if (slice->cut) {
		*part = td_part_unknown(td_events_lost, part->cpu, part->via);
	} else if (part->cause == TD_CAUSE_THREAD && slice->utid == waiter) {
		*part = td_part_unknown(is_noise(ledger) ? unexplained_noise
							 : "the events contradict each other",
					part->cpu, part->via);
	} else if (part->cause == TD_CAUSE_THREAD && who->is_idle) {
		part->cause = TD_CAUSE_IDLE;
	} else {
		part->utid = slice->utid;
		if (!who->is_idle)
			TD_TRY(find_priority(ledger->history, slice, who->pid, ledger->at, part));
	}
	return who->is_idle && !slice->cut && waiter != TD_UNKNOWN ? name_idle_state(ledger, slice, part)
								   : NULL;
}

struct td_error *td_charge_holders(struct td_ledger *ledger, int64_t until, int64_t waiter,
				   const struct td_part *like)
{
	if (until <= ledger->at)
		return NULL;
	struct td_part between = *like;
	if (like->cause == TD_CAUSE_THREAD)
		between = td_part_unknown(is_noise(ledger) ? unexplained_noise
							   : "no event tells who had the CPU",
					  like->cpu, like->via);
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
