/* An explanation in words: what happened, what took the time, and what the trace cannot tell. */
#include "analysis/why/why.h"

#include "analysis/causes/wording.h"
#include "analysis/delay/explanation.h"
#include "analysis/delay/ledger.h"
#include "analysis/delay/sentences.h"
#include "analysis/findings/finders.h"
#include "analysis/findings/search.h"
#include "analysis/stacks/running.h"

enum {
	STANDS_OUT = 30, // percent of the delay
	WORTH_A_WORD = 15, // likewise
	MOST_CPUS_TO_SHOW = 8,
};

struct verdict {
	struct td_history *history;
	const struct td_explanation *explanation;
	struct td_buf *out;
};

static bool reaches(const struct verdict *verdict, int64_t dur, int percent)
{
	return (double)dur * 100 >= (double)verdict->explanation->delay.dur * percent;
}

/* Where the time is spread over many threads, their number is the news. */
static void put_crowd(struct verdict *verdict)
{
	size_t threads = 0;
	int64_t dur = 0;
	td_vec_each(culprit, &verdict->explanation->culprits) {
		if (culprit->part->cause == TD_CAUSE_THREAD) {
			threads++;
			dur += culprit->dur;
		}
	}
	td_buf_puts(verdict->out, "No single cause stands out");
	if (threads > 1 && reaches(verdict, dur, STANDS_OUT))
		td_buf_printf(verdict->out, ": %zu threads took turns on the CPU for %s (%s) in all", threads,
			      td_dur_of(verdict->history, dur),
			      td_share_text(dur, verdict->explanation->delay.dur).text);
	td_buf_putc(verdict->out, '.');
}

static struct td_error *put_doubt(struct verdict *verdict, const struct td_culprit *culprit)
{
	const struct td_part *part = culprit->part;
	if (part->on_host)
		return NULL;
	if (part->cause == TD_CAUSE_THROTTLED)
		td_buf_puts(verdict->out, " Whatever ran meanwhile is not to blame.");
	if ((part->cause == TD_CAUSE_STOPPED || part->cause == TD_CAUSE_FROZEN) && part->by == TD_UNKNOWN)
		td_buf_puts(verdict->out,
			    " To see who did that, record with -e signal -e cgroup -e raw_syscalls.");
	if (part->cause == TD_CAUSE_DISK && part->detail)
		td_buf_puts(
			verdict->out,
			" To see who dirtied those pages, record with -e 'writeback_dirty_*' -e writeback_single_inode_start.");
	if (part->cause == TD_CAUSE_UNKNOWN && verdict->explanation->delay.kind == TD_DELAY_CPU &&
	    verdict->explanation->comm)
		td_buf_puts(verdict->out, " That leaves hardware, firmware or a hypervisor.");
	if (part->cause == TD_CAUSE_TIMER_LATE) {
		td_buf_putc(verdict->out, ' ');
		return td_put_late_timer_reason(verdict->out, verdict->history, verdict->explanation, part);
	}
	if (part->cause == TD_CAUSE_THREAD && td_is_realtime(part->waiter_priority) &&
	    part->priority > part->waiter_priority)
		td_buf_puts(verdict->out,
			    " Yet that thread was less urgent, so it could not be preempted, a priority "
			    "changed meanwhile, or the CPU stalled.");
	if (part->cause == TD_CAUSE_IDLE && verdict->explanation->delay.kind != TD_DELAY_CPU)
		td_buf_puts(
			verdict->out,
			" The trace cannot tell a slow exit from idle from a stall by hardware, firmware or a hypervisor.");
	return NULL;
}

/* The events that would tell what a sleep was for, of those that the trace lacks. */
static void put_advice(struct verdict *verdict, const struct td_part *part)
{
	const struct td_history *history = verdict->history;
	bool uninterruptible = false;
	td_vec_each(sleep, &verdict->explanation->sleeps)
		uninterruptible |= td_is_d_state(&sleep->state);
	bool asleep = part->cause == TD_CAUSE_SLEEP || part->via ||
		      (part->cause == TD_CAUSE_UNKNOWN && verdict->explanation->sleeps.count);
	const struct {
		bool lacks;
		const char *options;
	} wishes[] = {
		{ !history->has_wakeups || !history->has_slices, "-e sched" },
		{ !td_history_has_spans(history, TD_SPAN_IRQ), "-e irq -e irq_vectors" },
		{ verdict->explanation->delay.kind != TD_DELAY_CPU &&
			  !td_history_has_spans(history, TD_SPAN_TIMER),
		  "-e 'hrtimer_*'" },
		{ part->cause == TD_CAUSE_IDLE && !history->tables[TD_EVENT_IDLE], "-e cpu_idle" },
		{ asleep && !td_history_has_spans(history, TD_SPAN_SYSCALL), "-e raw_syscalls" },
		{ uninterruptible && !history->tables[TD_EVENT_BLOCK_COMPLETE], "-e 'block_rq_*'" },
		{ (uninterruptible || !asleep) && part->cause != TD_CAUSE_IDLE &&
			  part->cause != TD_CAUSE_WAKE_PATH && !history->tables[TD_EVENT_PAGE_FAULT],
		  "-e page_fault_user" },
		{ uninterruptible && !history->reclaims.count, "-e vmscan" },
		{ uninterruptible && !history->tables[TD_EVENT_DIRTY_PAUSE], "-e balance_dirty_pages" },
		{ (asleep && !verdict->explanation->kernel_stack) || part->cause == TD_CAUSE_RUNNING, "-T" },
	};
	if (part->via && part->reason == TD_REASON_UNKNOWN && part->cause != TD_CAUSE_SLEEP &&
	    part->cause != TD_CAUSE_UNKNOWN)
		td_buf_puts(
			verdict->out,
			" The trace does not tell whether it waited for a lock or a peer, or was frozen.");
	size_t count = 0;
	for (size_t i = 0; i < td_countof(wishes); i++)
		if (wishes[i].lacks)
			td_buf_printf(verdict->out, "%s %s", count++ ? "" : " To learn more, record with",
				      wishes[i].options);
	if (count)
		td_buf_putc(verdict->out, '.');
	else if (!history->host)
		td_buf_puts(
			verdict->out,
			asleep ? " To learn more, record the events of the driver or subsystem that woke it."
			       : " To learn more, record with -p hwlat, or record the host of a virtual machine too.");
}

static void put_certainty(struct verdict *verdict)
{
	const struct td_explanation *explanation = verdict->explanation;
	const struct td_culprit *main = explanation->main;
	if (explanation->inferred_from)
		td_buf_printf(verdict->out, " The reason is inferred from %s.", explanation->inferred_from);
	bool is_idle_time = explanation->delay.kind == TD_DELAY_CPU && main->part->cause == TD_CAUSE_IDLE;
	if (explanation->reason == TD_REASON_UNKNOWN && main->part->detail &&
	    strcmp(main->part->detail, td_events_lost) == 0)
		td_buf_puts(verdict->out, " Record with a larger buffer (-b), or fewer events.");
	else if (explanation->reason == TD_REASON_UNKNOWN &&
		 (main->part->cause != TD_CAUSE_TIMER || main->part->via) && !is_idle_time)
		put_advice(verdict, main->part);
}

/* Where perf took samples, they show what the thread that had the CPU was running. */
static struct td_error *put_running_code(struct verdict *verdict, const struct td_part *part)
{
	const struct td_delay *delay = &verdict->explanation->delay;
	if (part->on_host || (part->cause != TD_CAUSE_THREAD && part->cause != TD_CAUSE_RUNNING))
		return NULL;
	struct td_running_code code;
	TD_TRY(td_running_code(verdict->history->db, verdict->history->model, part->utid, delay->ts,
			       td_delay_end(delay), &code));
	if (code.function)
		td_buf_printf(verdict->out, " Samples show " TD_WHO " in %s (%" PRId64 " of %" PRId64 ").",
			      part->name, part->pid, code.function, code.count, code.samples);
	return NULL;
}

static struct td_error *put_causes(struct verdict *verdict)
{
	const struct td_explanation *explanation = verdict->explanation;
	const struct td_culprit *first = explanation->main;
	const struct td_culprit *second =
		first == explanation->culprits.at ? first + 1 : explanation->culprits.at;
	bool stands_out = reaches(verdict, explanation->culprits.at[0].dur, STANDS_OUT);
	if (!stands_out)
		put_crowd(verdict);
	TD_TRY(td_put_sentence(verdict->out, verdict->history, explanation, first,
			       stands_out ? NULL : " The largest part is that "));
	TD_TRY(put_running_code(verdict, first->part));
	TD_TRY(put_doubt(verdict, first));
	put_certainty(verdict);
	if (!stands_out || explanation->culprits.count < 2 || !reaches(verdict, second->dur, WORTH_A_WORD))
		return NULL;
	TD_TRY(td_put_sentence(verdict->out, verdict->history, explanation, second, " Besides, "));
	return second->part->cause != first->part->cause ? put_doubt(verdict, second) : NULL;
}

/* How much of a sleep is delay is judged for its own thread, even where it was ranked among all threads. */
static struct td_error *put_stall(struct verdict *verdict)
{
	struct td_history *history = verdict->history;
	const struct td_delay *delay = &verdict->explanation->delay;
	if (delay->kind != TD_DELAY_SLEEP)
		return NULL;
	struct td_delay own = *delay;
	if (delay->is_among_all)
		TD_TRY(td_delay_at(history, delay->utid, delay->ts, &own));
	if (own.stalled && !reaches(verdict, own.stalled, STANDS_OUT))
		td_buf_printf(verdict->out,
			      " Only %s (%s) of it counts as delay; it may have waited for work.",
			      td_dur_of(history, own.stalled), td_share_text(own.stalled, delay->dur).text);
	if (own.stalled != delay->stalled &&
	    !reaches(verdict, td_min(own.stalled, delay->stalled), STANDS_OUT))
		td_buf_printf(
			verdict->out,
			" Among all threads, it is ranked by the %s in which its wakers waited for a CPU.",
			td_dur_of(history, delay->stalled));
	return NULL;
}

/* A periodic thread that overruns asks for a time that has passed, and the timer is not to blame for that. */
static void put_overrun(struct verdict *verdict)
{
	const struct td_explanation *explanation = verdict->explanation;
	enum td_reason reason = explanation->reason;
	if (!td_starts_when_due(explanation) || reason == TD_REASON_STOPPED || reason == TD_REASON_FROZEN)
		return;
	int64_t left = explanation->waits.at[explanation->waits.count - 1].ts;
	if (explanation->sleeps.count &&
	    explanation->sleeps.at[explanation->sleeps.count - 1].state.end == left)
		left = explanation->sleeps.at[explanation->sleeps.count - 1].state.ts;
	int64_t behind = td_time_sub(left, verdict->explanation->delay.ts);
	if (behind > 0 && reaches(verdict, behind, WORTH_A_WORD))
		td_buf_printf(verdict->out,
			      " It had fallen behind: the timer was %s overdue when it went to sleep on it.",
			      td_dur_of(verdict->history, behind));
}

static void put_inversion(struct verdict *verdict, const struct td_finding *inversion)
{
	struct td_buf *out = verdict->out;
	bool sure = !inversion->doubtful;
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
	struct td_buf *out = verdict->out;
	if (!verdict->history->has_wakeups && verdict->explanation->delay.kind != TD_DELAY_TIMERLAT &&
	    verdict->explanation->sleeps.count)
		td_buf_puts(out, " Wakeups were not recorded, so sleep cannot be told from waiting.");
	else if (!verdict->history->has_wakings && verdict->explanation->culprits.count &&
		 verdict->explanation->culprits.at[0].part->cause == TD_CAUSE_SLEEP)
		td_buf_puts(out,
			    " Without sched_waking, a wakeup from another CPU looks like an interrupt's.");
	if (!td_history_has_spans(verdict->history, TD_SPAN_IRQ))
		td_buf_printf(
			out,
			" The %strace has no hard interrupts, so any time that they took is within other parts.",
			verdict->history->host ? "guest's " : "");
	if (verdict->explanation->guessed_route)
		td_buf_puts(out, " A migration was not recorded, so its time is a guess.");
	else if (verdict->explanation->assumed_event)
		td_buf_puts(out, " A missing event had to be assumed.");
}

static struct td_error *write_verdict(struct td_history *history, struct td_explanation *explanation,
				      const struct td_findings *findings)
{
	td_scoped(buf) struct td_buf text = { 0 };
	struct verdict verdict = { history, explanation, &text };
	td_put_headline(&text, explanation);
	TD_TRY(td_keep_words(&explanation->arena, &text, &explanation->headline));
	if (explanation->main)
		TD_TRY(put_causes(&verdict));
	else
		td_buf_puts(&text, "It took no time.");
	td_vec_each(finding, &findings->list)
		if (finding->kind == &td_inversion_kind)
			put_inversion(&verdict, finding);
	put_overrun(&verdict);
	TD_TRY(put_stall(&verdict));
	put_caveats(&verdict);
	return td_keep_words(&explanation->arena, &text, &explanation->verdict);
}

TD_DEFINE_ORDER(lowest_first, struct td_range, td_compare(a->first, b->first));

static struct td_error *add_cpu(td_ranges *cpus, int64_t cpu)
{
	if (cpu == TD_UNKNOWN || (cpus->count && td_ranges_hold(cpus, cpu)))
		return NULL;
	return td_vec_push(cpus, (struct td_range){ cpu, cpu });
}

/* The CPUs that have a part, and those on which the thread was woken. */
static struct td_error *write_command(const struct td_history *history, struct td_explanation *explanation)
{
	td_scoped(vec) td_ranges cpus = { 0 };
	td_vec_each(part, &explanation->parts)
		TD_TRY(add_cpu(&cpus, part->on_host ? explanation->cpu : part->cpu));
	td_vec_each(wait, &explanation->waits)
		TD_TRY(add_cpu(&cpus, wait->waker_cpu));
	td_vec_each(sleep, &explanation->sleeps)
		TD_TRY(add_cpu(&cpus, sleep->state.cpu));
	td_vec_sort(&cpus, lowest_first);
	td_scoped(buf) struct td_buf text = { 0 };
	td_put_show_command(&text, history, explanation->delay.ts, td_delay_end(&explanation->delay));
	if (cpus.count < history->cpus.count && cpus.count <= MOST_CPUS_TO_SHOW)
		td_vec_each(cpu, &cpus)
			td_buf_printf(&text, "%s%" PRId64, cpu == cpus.at ? " --cpu " : ",", cpu->first);
	return td_keep_words(&explanation->arena, &text, &explanation->command);
}

struct td_error *td_explain(struct td_history *history, const struct td_delay *delay,
			    struct td_explanation *explanation, struct td_findings *findings)
{
	TD_TRY(td_explain_parts(history, delay, explanation));
	TD_TRY(write_command(history, explanation));
	TD_TRY(td_findings_of_delay(history, explanation, findings));
	if (delay->kind != TD_DELAY_CPU)
		TD_TRY(td_explanation_place(history, explanation));
	return write_verdict(history, explanation, findings);
}
