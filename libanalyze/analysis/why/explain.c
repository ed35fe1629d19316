#include "analysis/why/explain.h"

#include "analysis/causes/wording.h"
#include "analysis/delay/charge.h"
#include "analysis/delay/reason.h"
#include "analysis/findings/search.h"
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
		TD_TRY(add_cpu(&cpus, part->on_host ? explanation->cpu : part->cpu));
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

struct td_error *td_explain(struct td_history *history, const struct td_delay *delay,
			    struct td_explanation *explanation, struct td_findings *findings)
{
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	TD_TRY(td_charge_delay(history, delay, explanation, &ledger));
	TD_TRY(write_command(&ledger));
	TD_TRY(td_findings_of_delay(&ledger, findings));
	if (delay->kind != TD_DELAY_CPU)
		TD_TRY(td_explanation_place(history, explanation));
	return td_write_verdict(&ledger, findings);
}
