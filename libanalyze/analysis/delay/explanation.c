/* Charging a whole delay, and naming its parts. */
#include "analysis/causes/wording.h"
#include "analysis/delay/ledger.h"

const char *td_cause_name(enum td_cause cause)
{
	static const char *const names[] = {
		[TD_CAUSE_THREAD] = "thread",
		[TD_CAUSE_IRQ] = "irq",
		[TD_CAUSE_SOFTIRQ] = "softirq",
		[TD_CAUSE_NMI] = "nmi",
		[TD_CAUSE_IDLE] = "idle",
		[TD_CAUSE_WAKE_PATH] = "wake_path",
		[TD_CAUSE_TIMER_LATE] = "timer_late",
		[TD_CAUSE_RUNNING] = "running",
		[TD_CAUSE_TIMER] = "timer",
		[TD_CAUSE_DISK] = "disk",
		[TD_CAUSE_SLEEP] = "sleep",
		[TD_CAUSE_UNKNOWN] = "unknown",
	};
	return names[cause];
}

static void put_label(struct td_buf *out, const struct td_part *part)
{
	if (part->cause == TD_CAUSE_TIMER_LATE)
		td_buf_puts(out, part->detail ? "soft timer late" : "timer late");
	if (part->cause == TD_CAUSE_TIMER_LATE && part->name)
		td_buf_puts(out, part->pid ? ", under " : ", CPU idle");
	if (part->utid != TD_UNKNOWN && part->pid)
		td_buf_printf(out, TD_WHO, part->name, part->pid);
	static const char *const words[] = {
		[TD_CAUSE_THREAD] = " held the CPU",
		[TD_CAUSE_IRQ] = "interrupt ",
		[TD_CAUSE_SOFTIRQ] = "soft interrupt ",
		[TD_CAUSE_NMI] = "NMI ",
		[TD_CAUSE_IDLE] = "leaving idle",
		[TD_CAUSE_WAKE_PATH] = "wake path",
		[TD_CAUSE_TIMER_LATE] = "",
		[TD_CAUSE_RUNNING] = " ran",
		[TD_CAUSE_TIMER] = " slept on a timer",
		[TD_CAUSE_DISK] = " waited for a disk",
		[TD_CAUSE_SLEEP] = " slept, woken by ",
		[TD_CAUSE_UNKNOWN] = "unknown: ",
	};
	td_buf_puts(out, words[part->cause]);
	if (part->utid == TD_UNKNOWN && part->name)
		td_buf_puts(out, part->name);
	if (part->detail && part->cause != TD_CAUSE_TIMER_LATE)
		td_buf_puts(out, part->detail);
}

static void put_chain(struct td_buf *out, const struct td_link *link)
{
	if (link->woke) {
		put_chain(out, link->woke);
		td_buf_puts(out, " <- ");
	}
	td_buf_printf(out, TD_WHO, td_who_of(link));
}

static struct td_error *write_labels(struct td_explanation *explanation)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_vec_each(part, &explanation->parts) {
		put_label(&text, part);
		TD_TRY(td_keep_words(&explanation->arena, &text, &part->label));
		if (part->via)
			put_chain(&text, part->via);
		TD_TRY(td_keep_words(&explanation->arena, &text, &part->via_text));
	}
	return NULL;
}

struct td_error *td_charge_delay(struct td_history *history, const struct td_delay *delay,
				 struct td_explanation *explanation, struct td_ledger *ledger)
{
	*explanation = (struct td_explanation){
		.delay = *delay, .priority = TD_UNKNOWN, .cpu = delay->cpu, .ticks = history->ticks
	};
	TD_TRY(td_ledger_start(history, explanation, ledger));
	const struct td_who *who;
	TD_TRY(td_ledger_who(ledger, delay->utid, &who));
	explanation->pid = who->pid;
	explanation->comm = who->comm;
	if (delay->kind == TD_DELAY_TIMERLAT)
		TD_TRY(td_charge_timerlat(ledger));
	else
		TD_TRY(td_charge_life(ledger, td_delay_end(delay), delay->utid, NULL));
	if (ledger->waits.count)
		explanation->priority = ledger->waits.at[ledger->waits.count - 1].priority;
	else if (ledger->sleeps.count)
		explanation->priority = ledger->sleeps.at[ledger->sleeps.count - 1].priority;
	TD_TRY(td_ledger_close(ledger));
	return write_labels(explanation);
}

struct td_error *td_explain_parts(struct td_history *history, const struct td_delay *delay,
				  struct td_explanation *explanation)
{
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	return td_charge_delay(history, delay, explanation, &ledger);
}

void td_explanation_free(struct td_explanation *explanation)
{
	td_vec_free(&explanation->parts);
	td_vec_free(&explanation->segments);
	td_arena_free(&explanation->arena);
}
