#include "analysis/delay/sentences.h"

#include "analysis/causes/wording.h"
#include "analysis/delay/stall.h"

enum {
	LONGEST_CHAIN_TOLD = 3,
};

static bool stays_on_one_cpu(const struct td_explanation *explanation)
{
	td_vec_each(part, &explanation->parts)
		if (part->cpu != TD_UNKNOWN && !part->on_host && part->cpu != explanation->cpu)
			return false;
	return explanation->cpu != TD_UNKNOWN;
}

bool td_starts_when_due(const struct td_explanation *explanation)
{
	const struct td_delay *delay = &explanation->delay;
	const td_waits *waits = &explanation->waits;
	const struct td_wait *last = waits->count ? &waits->at[waits->count - 1] : NULL;
	return delay->kind == TD_DELAY_WAIT && last && last->due == delay->ts && last->ts > delay->ts;
}

static void put_sample(struct td_buf *out, const struct td_delay *delay, const char *dur)
{
	static const struct {
		const char *sample, *before, *after;
	} words[] = {
		{ "cycle", "took", "for one cycle" },	      { "syscall", "took", "for one system call" },
		{ "reclaim", "spent", "finding memory" },     { "page_fault", "spent", "in page faults" },
		{ "fault", "took", "for one page fault" },    { "request", "took", "for one request" },
		{ "stolen", "lost", "to the host" },	      { "spin", "spent", "spinning on a lock" },
		{ "interrupt", "spent", "under interrupts" },
	};
	size_t i = 0;
	while (i < td_countof(words) && strcmp(words[i].sample, delay->sample) != 0)
		i++;
	if (i < td_countof(words))
		td_buf_printf(out, " %s %s %s", words[i].before, dur, words[i].after);
	else
		td_buf_printf(out, ": a sample of %s that lasted %s", delay->sample, dur);
}

void td_put_headline(struct td_buf *out, const struct td_explanation *explanation)
{
	const struct td_delay *delay = &explanation->delay;
	struct td_short_text dur = td_duration_text(delay->dur, explanation->ticks);
	if (delay->kind == TD_DELAY_TIMERLAT && delay->unfinished) {
		td_buf_printf(out, "timerlat's interrupt on CPU %" PRId64 " came %s after its timer was due",
			      delay->cpu, dur.text);
		return;
	}
	if (delay->kind == TD_DELAY_CPU) {
		td_buf_printf(out, "CPU %" PRId64 ": a %s of %s", delay->cpu,
			      delay->utid == TD_UNKNOWN ? "window" : "noise", dur.text);
		return;
	}
	td_buf_printf(out, TD_WHO, td_who_of(explanation));
	if (delay->kind == TD_DELAY_WINDOW)
		td_buf_printf(out, ": a window of %s", dur.text);
	else if (delay->kind == TD_DELAY_SAMPLE)
		put_sample(out, delay, dur.text);
	else if (delay->kind == TD_DELAY_SLEEP)
		td_buf_printf(out, " was off the CPU for %s", dur.text);
	else if (delay->kind == TD_DELAY_TIMERLAT || (td_starts_when_due(explanation) && !delay->unfinished))
		td_buf_printf(out, " ran on CPU %" PRId64 " %s after its timer was due", delay->cpu,
			      dur.text);
	else if (stays_on_one_cpu(explanation))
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

static void put_late_timer(struct td_buf *out, const struct td_part *part)
{
	td_buf_puts(out, part->detail ? "waited for its timer to fire" : "waited for its timer's interrupt");
	if (part->pid == 0)
		td_buf_puts(out, ", on an idle CPU,");
	else if (part->name)
		td_buf_printf(out, ", while " TD_WHO " was running,", part->name, part->pid);
}

/* A cause that has no words of its own here is told as in its label. */
static struct td_error *put_predicate(struct td_buf *out, struct td_history *history,
				      const struct td_explanation *explanation,
				      const struct td_culprit *culprit)
{
	const struct td_part *part = culprit->part;
	if (part->on_host) {
		td_buf_printf(out, "lost its virtual CPU (%s)", part->label);
	} else if (part->cause == TD_CAUSE_THREAD) {
		td_buf_puts(out, "was kept off ");
		put_cpu(out, culprit);
		td_buf_printf(out, " by " TD_WHO, part->name, part->pid);
		if (part->priority != TD_UNKNOWN)
			td_buf_printf(out, ", priority %s,", td_priority_text(part->priority).text);
	} else if (td_is_interrupt(part->cause)) {
		td_buf_printf(out, "was held up by the %s on ", part->label);
		put_cpu(out, culprit);
	} else if (part->cause == TD_CAUSE_IDLE) {
		td_buf_puts(out, "waited for ");
		put_cpu(out, culprit);
		td_buf_puts(out, " to leave idle");
		if (part->idle_state != TD_UNKNOWN)
			td_buf_printf(out, " state %" PRId64, part->idle_state);
	} else if (part->cause == TD_CAUSE_WAKE_PATH) {
		td_buf_puts(out, "was on its way to a run queue");
	} else if (part->cause == TD_CAUSE_TIMER_LATE) {
		put_late_timer(out, part);
	} else if (part->cause == TD_CAUSE_SLEEP) {
		td_buf_printf(out, "slept, until %s woke it,", part->detail);
	} else if (part->cause == TD_CAUSE_UNKNOWN) {
		td_buf_printf(out, "cannot be followed (%s)", part->detail);
	} else {
		td_buf_puts(out, part->cause == TD_CAUSE_THROTTLED ? "was " : "");
		return td_put_cause(out, history, part, td_delay_end(&explanation->delay));
	}
	return NULL;
}

static void put_subject(struct td_buf *out, const struct td_culprit *culprit, const char *opening)
{
	const struct td_part *part = culprit->part;
	bool own_time = part->via && part->utid == part->via->utid;
	td_buf_puts(out, opening ?: "It ");
	if (!culprit->one_chain && !own_time)
		td_buf_puts(out, opening ? "it or a waker " : "or one of its wakers ");
	else if (!opening && !culprit->one_chain)
		td_buf_printf(out, "waited, by several chains, for " TD_WHO ", which ", td_who_of(part->via));
	else if (!opening)
		put_chain(out, part->via);
	else if (part->via)
		td_buf_printf(out, "its waker " TD_WHO " ", td_who_of(part->via));
	else
		td_buf_puts(out, "it ");
}

static void put_use_of_cpu(struct td_buf *out, const struct td_part *part, bool first)
{
	td_buf_puts(out, first ? "The CPU " : "it ");
	if (part->cause == TD_CAUSE_THREAD && !part->on_host)
		td_buf_printf(out, "ran " TD_WHO, part->name, part->pid);
	else if (part->on_host)
		td_buf_printf(out, "was not running (%s)", part->label);
	else
		td_buf_printf(out, "%s %s", td_is_interrupt(part->cause) ? "ran the" : "was", part->label);
}

struct td_error *td_put_sentence(struct td_buf *out, struct td_history *history,
				 const struct td_explanation *explanation, const struct td_culprit *culprit,
				 const char *opening)
{
	const struct td_delay *delay = &explanation->delay;
	if (delay->kind == TD_DELAY_CPU && culprit->part->cause == TD_CAUSE_UNKNOWN) {
		td_buf_printf(out, "%s%s in the trace accounts", opening ?: "",
			      opening ? "nothing" : "Nothing");
	} else if (delay->kind == TD_DELAY_CPU) {
		td_buf_puts(out, opening ?: "");
		put_use_of_cpu(out, culprit->part, !opening);
	} else {
		put_subject(out, culprit, opening);
		TD_TRY(put_predicate(out, history, explanation, culprit));
	}
	td_buf_printf(out, " for %s (%s).", td_dur_of(history, culprit->dur),
		      td_share_text(culprit->dur, delay->dur).text);
	return NULL;
}

void td_put_delay_command(struct td_buf *out, const struct td_history *history,
			  const struct td_explanation *explanation)
{
	const struct td_delay *delay = &explanation->delay;
	td_put_tdwhy(out, history);
	if (delay->kind == TD_DELAY_CPU)
		td_buf_printf(out, " --on-cpu %" PRId64, delay->cpu);
	else
		td_buf_printf(out, "%s --pid %" PRId64, delay->kind == TD_DELAY_TIMERLAT ? " --worst 1" : "",
			      explanation->pid);
	td_buf_printf(out, " --from %s --to %s", td_time_of(history, delay->ts),
		      td_time_of(history, td_delay_end(delay)));
}
