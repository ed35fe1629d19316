/* Putting an explanation together: its parts, their labels, its findings and its words. */
#include "analysis/findings/finders.h"

enum {
	MOST_CPUS_TO_SHOW = 8,
};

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

const char *td_delay_kind_name(enum td_delay_kind kind)
{
	static const char *const names[] = {
		[TD_DELAY_WAIT] = "wait",
		[TD_DELAY_SLEEP] = "sleep",
		[TD_DELAY_TIMERLAT] = "timerlat",
		[TD_DELAY_WINDOW] = "window",
	};
	return names[kind];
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
	return td_ledger_close(ledger);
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

static int lowest_first(const void *left, const void *right)
{
	return td_compare(((const struct td_range *)left)->first, ((const struct td_range *)right)->first);
}

static struct td_error *add_cpu(td_ranges *cpus, int64_t cpu)
{
	if (cpu == TD_UNKNOWN || (cpus->count && td_ranges_hold(cpus, cpu)))
		return NULL;
	return td_vec_push(cpus, (struct td_range){ cpu, cpu });
}

/* The CPUs that have a part, and those on which the thread was woken. */
static struct td_error *write_command(const struct td_ledger *ledger)
{
	struct td_explanation *explanation = ledger->explanation;
	td_scoped(vec) td_ranges cpus = { 0 };
	td_vec_each(part, &explanation->parts)
		TD_TRY(add_cpu(&cpus, part->cpu));
	td_vec_each(wait, &ledger->waits)
		TD_TRY(add_cpu(&cpus, wait->waker_cpu));
	td_vec_each(sleep, &ledger->sleeps)
		TD_TRY(add_cpu(&cpus, sleep->state.cpu));
	td_vec_sort(&cpus, lowest_first);
	td_scoped(buf) struct td_buf text = { 0 };
	td_put_show_command(&text, ledger->history, explanation->delay.ts, td_delay_end(&explanation->delay));
	if (cpus.count < ledger->history->cpus.count && cpus.count <= MOST_CPUS_TO_SHOW)
		td_vec_each(cpu, &cpus)
			td_buf_printf(&text, "%s%" PRId64, cpu == cpus.at ? " --cpu " : ",", cpu->first);
	return td_keep_words(&explanation->arena, &text, &explanation->command);
}

/* Interrupts are searched on the CPUs where they took a tenth of the delay, and losses if they hid any. */
static struct td_error *find_on_cpus(const struct td_ledger *ledger, struct td_search search)
{
	const struct td_explanation *explanation = ledger->explanation;
	td_scoped(scope) struct td_scope scope = *search.scope;
	search.scope = &scope;
	bool lost = false;
	td_vec_each(part, &explanation->parts)
		lost |= part->cause == TD_CAUSE_UNKNOWN && strcmp(part->detail, td_events_lost) == 0;
	if (lost)
		TD_TRY(td_find_losses(&search));
	td_vec_each(part, &explanation->parts)
		if (td_is_interrupt(part->cause) && part->dur >= explanation->delay.dur / 10)
			TD_TRY(add_cpu(&scope.cpus, part->cpu));
	return scope.cpus.count && !explanation->ticks ? td_find_in_interrupts(&search) : NULL;
}

static struct td_error *find_trouble(const struct td_ledger *ledger)
{
	struct td_explanation *explanation = ledger->explanation;
	const struct td_scope window = { .from = explanation->delay.ts,
					 .to = td_delay_end(&explanation->delay),
					 .buffer_id = TD_UNKNOWN };
	const struct td_search search = { ledger->history, &window, &explanation->findings };
	TD_TRY(td_find_inversions(&search, ledger));
	TD_TRY(find_on_cpus(ledger, search));
	if (!explanation->ticks) {
		TD_TRY(td_find_late_timer(&search, ledger));
		TD_TRY(td_find_in_waits(&search, &ledger->waits));
		td_vec_each(sleep, &ledger->sleeps)
			if (ledger->history->has_wakeups)
				TD_TRY(td_find_long_d_state(&search, explanation->delay.utid, &sleep->state));
	}
	return td_findings_close(&explanation->findings, explanation->delay.dur / 10);
}

struct td_error *td_explain(struct td_history *history, const struct td_delay *delay,
			    struct td_explanation *explanation)
{
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	TD_TRY(td_charge_delay(history, delay, explanation, &ledger));
	TD_TRY(write_labels(explanation));
	TD_TRY(write_command(&ledger));
	TD_TRY(find_trouble(&ledger));
	return td_write_verdict(&ledger);
}

void td_explanation_free(struct td_explanation *explanation)
{
	td_vec_free(&explanation->parts);
	td_vec_free(&explanation->segments);
	td_findings_free(&explanation->findings);
	td_arena_free(&explanation->arena);
}
