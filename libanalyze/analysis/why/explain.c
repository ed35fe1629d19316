#include "analysis/why/explain.h"

#include "analysis/findings/finders.h"
#include "analysis/why/verdict.h"

enum {
	MOST_CPUS_TO_SHOW = 8,
};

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
static struct td_error *find_on_cpus(const struct td_ledger *ledger, struct td_finder_search search)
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

static struct td_error *find_trouble(const struct td_ledger *ledger, struct td_findings *findings)
{
	struct td_explanation *explanation = ledger->explanation;
	const struct td_scope window = { .from = explanation->delay.ts,
					 .to = td_delay_end(&explanation->delay),
					 .buffer_id = TD_UNKNOWN };
	const struct td_finder_search search = { ledger->history, &window, findings };
	TD_TRY(td_find_inversions(&search, ledger));
	TD_TRY(find_on_cpus(ledger, search));
	if (!explanation->ticks) {
		TD_TRY(td_find_late_timer(&search, ledger));
		TD_TRY(td_find_in_waits(&search, &ledger->waits));
		td_vec_each(sleep, &ledger->sleeps)
			if (ledger->history->has_wakeups)
				TD_TRY(td_find_long_d_state(&search, explanation->delay.utid, &sleep->state));
	}
	return td_findings_close(findings, explanation->delay.dur / 10);
}

struct td_error *td_explain(struct td_history *history, const struct td_delay *delay,
			    struct td_explanation *explanation, struct td_findings *findings)
{
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	TD_TRY(td_charge_delay(history, delay, explanation, &ledger));
	TD_TRY(write_command(&ledger));
	TD_TRY(find_trouble(&ledger, findings));
	return td_write_verdict(&ledger, findings);
}
