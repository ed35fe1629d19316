#include "analysis/why/verdict.h"

#include "analysis/delay/stall.h"
#include "analysis/findings/finders.h"

/* Percentages of the delay. */
enum {
	STANDS_OUT = 30,
	WORTH_A_WORD = 15,
};

enum {
	LONGEST_CHAIN_TOLD = 3,
};

struct verdict {
	const struct td_ledger *ledger;
	const struct td_history *history;
	const struct td_explanation *explanation;
	td_culprits culprits;
	struct td_buf text;
};

static void td_drop_verdict(struct verdict *verdict)
{
	td_vec_free(&verdict->culprits);
	td_buf_free(&verdict->text);
}

static bool reaches(const struct verdict *verdict, int64_t dur, int percent)
{
	return (double)dur * 100 >= (double)verdict->explanation->delay.dur * percent;
}

static bool stays_on_one_cpu(const struct td_explanation *explanation)
{
	td_vec_each(part, &explanation->parts)
		if (part->cpu != TD_UNKNOWN && part->cpu != explanation->cpu)
			return false;
	return explanation->cpu != TD_UNKNOWN;
}

/* Whether the delay is a wait that counts from a timer's due time. */
static bool starts_when_due(const struct td_ledger *ledger)
{
	const struct td_delay *delay = &ledger->explanation->delay;
	return delay->kind == TD_DELAY_WAIT && ledger->waits.count &&
	       ledger->waits.at[ledger->waits.count - 1].due == delay->ts &&
	       ledger->waits.at[ledger->waits.count - 1].ts > delay->ts;
}

static void put_headline(struct verdict *verdict)
{
	const struct td_delay *delay = &verdict->explanation->delay;
	const struct td_ledger *ledger = verdict->ledger;
	struct td_buf *out = &verdict->text;
	struct td_short_text dur = td_duration_text(delay->dur, verdict->history->ticks);
	if (delay->kind == TD_DELAY_TIMERLAT && delay->unfinished) {
		td_buf_printf(out, "timerlat's interrupt on CPU %" PRId64 " came %s after its timer was due",
			      delay->cpu, dur.text);
		return;
	}
	td_buf_printf(out, TD_WHO, td_who_of(verdict->explanation));
	if (delay->kind == TD_DELAY_WINDOW)
		td_buf_printf(out, ": a window of %s", dur.text);
	else if (delay->kind == TD_DELAY_SLEEP)
		td_buf_printf(out, " was off the CPU for %s", dur.text);
	else if (delay->kind == TD_DELAY_TIMERLAT || (starts_when_due(ledger) && !delay->unfinished))
		td_buf_printf(out, " ran on CPU %" PRId64 " %s after its timer was due", delay->cpu,
			      dur.text);
	else if (stays_on_one_cpu(verdict->explanation))
		td_buf_printf(out, " waited %s for CPU %" PRId64, dur.text, delay->cpu);
	else
		td_buf_printf(out, " waited %s for a CPU", dur.text);
	if (delay->unfinished)
		td_buf_puts(out, ", until the trace ended");
}

/* "waited for b (2), which waited for c (3), which" */
static void put_chain(struct td_buf *out, const struct td_link *last)
{
	size_t length = 0;
	const struct td_link *chain[TD_LONGEST_CHAIN];
	for (const struct td_link *link = last; link; link = link->woke)
		chain[length++] = link;
	if (length > LONGEST_CHAIN_TOLD) {
		td_buf_printf(out, "waited for " TD_WHO " and, through %zu more, for " TD_WHO ", which ",
			      td_who_of(chain[length - 1]), length - 2, td_who_of(last));
		return;
	}
	while (length--)
		td_buf_printf(out, "waited for " TD_WHO ", which ", td_who_of(chain[length]));
}

static void put_cpu(struct td_buf *out, const struct td_culprit *culprit)
{
	if (culprit->one_cpu && culprit->part->cpu != TD_UNKNOWN)
		td_buf_printf(out, "CPU %" PRId64, culprit->part->cpu);
	else
		td_buf_puts(out, "a CPU");
}

static void put_holder(struct td_buf *out, const struct td_part *part)
{
	td_buf_printf(out, TD_WHO, part->name, part->pid);
	if (part->priority != TD_UNKNOWN) {
		td_buf_puts(out, ", priority ");
		td_put_priority(out, part->priority);
		td_buf_putc(out, ',');
	}
}

static void put_predicate(struct td_buf *out, const struct td_culprit *culprit)
{
	const struct td_part *part = culprit->part;
	switch (part->cause) {
	case TD_CAUSE_THREAD:
		td_buf_puts(out, "was kept off ");
		put_cpu(out, culprit);
		td_buf_puts(out, " by ");
		return put_holder(out, part);
	case TD_CAUSE_IRQ:
	case TD_CAUSE_SOFTIRQ:
	case TD_CAUSE_NMI:
		td_buf_printf(out, "was held up by the %s on ", part->label);
		return put_cpu(out, culprit);
	case TD_CAUSE_IDLE:
		td_buf_puts(out, "waited for ");
		put_cpu(out, culprit);
		return td_buf_puts(out, " to leave idle");
	case TD_CAUSE_WAKE_PATH:
		return td_buf_puts(out, "was on its way to a run queue");
	case TD_CAUSE_TIMER_LATE:
		td_buf_puts(out, part->detail ? "waited for its timer to fire"
					      : "waited for its timer's interrupt");
		if (part->pid == 0)
			td_buf_puts(out, ", on an idle CPU,");
		else if (part->name)
			td_buf_printf(out, ", while " TD_WHO " was running,", part->name, part->pid);
		return;
	case TD_CAUSE_RUNNING:
		return td_buf_puts(out, "ran");
	case TD_CAUSE_TIMER:
		return td_buf_puts(out, "slept on a timer");
	case TD_CAUSE_DISK:
		return td_buf_puts(out, "waited for a disk");
	case TD_CAUSE_SLEEP:
		return td_buf_printf(out, "slept, until %s woke it,", part->detail);
	case TD_CAUSE_UNKNOWN:
		return td_buf_printf(out, "cannot be followed (%s)", part->detail);
	}
}

/* The first sentence goes through the chain; a later one names only its end. */
static void put_sentence(struct verdict *verdict, const struct td_culprit *culprit, const char *opening)
{
	struct td_buf *out = &verdict->text;
	const struct td_part *part = culprit->part;
	bool own_time = part->cause == TD_CAUSE_RUNNING || part->cause >= TD_CAUSE_TIMER;
	td_buf_puts(out, opening ? opening : "It ");
	if (!culprit->one_chain && !(own_time && part->via && part->name))
		td_buf_puts(out, opening ? "it or a waker " : "or one of its wakers ");
	else if (!opening && !culprit->one_chain)
		td_buf_printf(out, "waited, by several chains, for " TD_WHO ", which ", td_who_of(part->via));
	else if (!opening)
		put_chain(out, part->via);
	else if (part->via)
		td_buf_printf(out, "its waker " TD_WHO " ", td_who_of(part->via));
	else
		td_buf_puts(out, "it ");
	put_predicate(out, culprit);
	td_buf_printf(out, " for %s (%s).", td_dur_of(verdict->history, culprit->dur),
		      td_share_text(culprit->dur, verdict->explanation->delay.dur).text);
}

/* Where the time is spread over many threads, their number is the news. */
static void put_crowd(struct verdict *verdict)
{
	size_t threads = 0;
	int64_t dur = 0;
	td_vec_each(culprit, &verdict->culprits) {
		if (culprit->part->cause == TD_CAUSE_THREAD) {
			threads++;
			dur += culprit->dur;
		}
	}
	td_buf_puts(&verdict->text, "No single cause stands out");
	if (threads > 1 && reaches(verdict, dur, STANDS_OUT))
		td_buf_printf(&verdict->text, ": %zu threads took turns on the CPU for %s (%s) in all",
			      threads, td_dur_of(verdict->history, dur),
			      td_share_text(dur, verdict->explanation->delay.dur).text);
	td_buf_putc(&verdict->text, '.');
}

static struct td_error *put_doubt(struct verdict *verdict, const struct td_culprit *culprit)
{
	const struct td_part *part = culprit->part;
	if (part->cause == TD_CAUSE_TIMER_LATE) {
		td_buf_putc(&verdict->text, ' ');
		return td_put_late_timer_reason(&verdict->text, verdict->ledger, part);
	}
	if (part->cause == TD_CAUSE_THREAD && td_is_realtime(part->waiter_priority) &&
	    part->priority > part->waiter_priority)
		td_buf_puts(&verdict->text,
			    " Yet that thread was less urgent, so it could not be preempted, a priority "
			    "changed meanwhile, or there was throttling or a stall.");
	if (part->cause == TD_CAUSE_IDLE)
		td_buf_puts(&verdict->text,
			    " The trace cannot tell a slow exit from idle from throttling or a stall.");
	return NULL;
}

static struct td_error *put_causes(struct verdict *verdict)
{
	const struct td_culprit *first = verdict->culprits.at;
	bool stands_out = reaches(verdict, first->dur, STANDS_OUT);
	if (!stands_out)
		put_crowd(verdict);
	put_sentence(verdict, first, stands_out ? NULL : " The largest part is that ");
	TD_TRY(put_doubt(verdict, first));
	if (!stands_out || verdict->culprits.count < 2 || !reaches(verdict, first[1].dur, WORTH_A_WORD))
		return NULL;
	put_sentence(verdict, &first[1], " Besides, ");
	return first[1].part->cause != first->part->cause ? put_doubt(verdict, &first[1]) : NULL;
}

/* A sleep is ranked by its stall, so say how small that is where something else took most of the time. */
static void put_stall(struct verdict *verdict)
{
	const struct td_delay *delay = &verdict->explanation->delay;
	int64_t stalled = verdict->ledger->runnable;
	if (delay->kind == TD_DELAY_SLEEP && stalled && !reaches(verdict, stalled, STANDS_OUT))
		td_buf_printf(&verdict->text, " Only %s (%s) was spent waiting for a CPU.",
			      td_dur_of(verdict->history, stalled), td_share_text(stalled, delay->dur).text);
}

/* A periodic thread that overruns asks for a time that has passed, and the timer is not to blame for that. */
static void put_overrun(struct verdict *verdict)
{
	const struct td_ledger *ledger = verdict->ledger;
	if (!starts_when_due(ledger))
		return;
	int64_t left = ledger->waits.at[ledger->waits.count - 1].ts;
	if (ledger->sleeps.count && ledger->sleeps.at[ledger->sleeps.count - 1].state.end == left)
		left = ledger->sleeps.at[ledger->sleeps.count - 1].state.ts;
	int64_t behind = td_time_sub(left, verdict->explanation->delay.ts);
	if (behind > 0 && reaches(verdict, behind, WORTH_A_WORD))
		td_buf_printf(&verdict->text,
			      " It had fallen behind: the timer was %s overdue when it went to sleep on it.",
			      td_dur_of(verdict->history, behind));
}

static void put_inversion(struct verdict *verdict, const struct td_finding *inversion)
{
	struct td_buf *out = &verdict->text;
	bool sure = inversion->severity == TD_SEVERITY_CRITICAL;
	td_buf_puts(out, sure ? " " : " Unless it waited for work, ");
	if (reaches(verdict, inversion->dur, WORTH_A_WORD))
		td_buf_printf(out, "%s is a priority inversion.", sure ? "This" : "this");
	else
		td_buf_printf(out, "%s priority inversion took %s (%s).", sure ? "A" : "a",
			      td_dur_of(verdict->history, inversion->dur),
			      td_share_text(inversion->dur, verdict->explanation->delay.dur).text);
}

static void put_caveats(struct verdict *verdict)
{
	struct td_buf *out = &verdict->text;
	if (!verdict->history->has_wakeups && verdict->explanation->delay.kind != TD_DELAY_TIMERLAT &&
	    verdict->ledger->sleeps.count)
		td_buf_puts(out, " Wakeups were not recorded, so sleep cannot be told from waiting.");
	else if (!verdict->history->has_wakings && verdict->culprits.count &&
		 verdict->culprits.at[0].part->cause == TD_CAUSE_SLEEP)
		td_buf_puts(out,
			    " Without sched_waking, a wakeup from another CPU looks like an interrupt's.");
	if (!td_history_has_spans(verdict->history, TD_SPAN_IRQ))
		td_buf_puts(
			out,
			" The trace has no hard interrupts, so any time that they took is within other parts.");
	if (verdict->ledger->guessed_route)
		td_buf_puts(out, " A migration was not recorded, so its time is a guess.");
	else if (verdict->ledger->inferred)
		td_buf_puts(out, " A missing event had to be assumed.");
}

struct td_error *td_write_verdict(const struct td_ledger *ledger, const struct td_findings *findings)
{
	struct td_explanation *explanation = ledger->explanation;
	td_scoped(verdict) struct verdict verdict = { ledger, ledger->history, explanation, { 0 }, { 0 } };
	put_headline(&verdict);
	TD_TRY(td_keep_words(&explanation->arena, &verdict.text, &explanation->headline));

	TD_TRY(td_explanation_culprits(explanation, &verdict.culprits, NULL));
	if (verdict.culprits.count)
		TD_TRY(put_causes(&verdict));
	else
		td_buf_puts(&verdict.text, "It took no time.");
	td_vec_each(finding, &findings->list)
		if (finding->kind == TD_FINDING_PRIORITY_INVERSION)
			put_inversion(&verdict, finding);
	put_overrun(&verdict);
	put_stall(&verdict);
	put_caveats(&verdict);
	return td_keep_words(&explanation->arena, &verdict.text, &explanation->verdict);
}
