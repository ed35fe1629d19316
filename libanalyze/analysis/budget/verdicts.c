/* Reading the verdicts on budgets. */
#include "analysis/budget/budget.h"

void td_verdicts_free(struct td_verdicts *verdicts)
{
	if (!verdicts)
		return;
	td_vec_each(verdict, &verdicts->list)
		td_samples_free(&verdict->offenders);
	td_vec_free(&verdicts->list);
	td_inputs_free(&verdicts->inputs);
	td_arena_free(&verdicts->arena);
	free(verdicts);
}

const char *td_outcome_name(enum td_outcome outcome)
{
	static const char *const names[] = {
		[TD_BUDGET_MET] = "met",
		[TD_BUDGET_UNKNOWN] = "unknown",
		[TD_BUDGET_EXCEEDED] = "exceeded",
	};
	return names[outcome];
}

enum td_outcome td_verdicts_outcome(const struct td_verdicts *verdicts)
{
	enum td_outcome worst = TD_BUDGET_MET;
	td_vec_each(verdict, &verdicts->list)
		worst = td_max(worst, verdict->outcome);
	return worst;
}

struct td_error *td_verdict_offenders(const struct td_verdict *verdict, struct td_table **table)
{
	static const struct td_column columns[] = {
		{ "ts", TD_COLUMN_TIME },
		{ "dur", TD_COLUMN_DURATION },
		{ "pid" },
		{ "comm" },
		{ "cpu" },
		{ "name" },
		{ "cause" },
	};
	TD_TRY(td_table_new(columns, td_countof(columns), verdict->ticks, table));
	for (size_t i = 0; i < verdict->offenders.all.count; i++) {
		const struct td_sample *sample = &verdict->offenders.all.at[i];
		TD_TRY(td_table_add_row(*table,
					TD_ROW(td_integer(sample->ts), td_integer(sample->dur),
					       td_integer_if_known(sample->pid), td_text(sample->comm),
					       td_integer_if_known(sample->cpu), td_text(sample->name),
					       td_text(verdict->causes[i]))));
	}
	return NULL;
}
