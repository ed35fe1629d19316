/* Judging a trace by budgets. A breach is a breach; short of one, any doubt keeps a budget from being met. */
#include "analysis/budget/trial.h"
#include "analysis/delay/explanation.h"

enum {
	MILLION = 1000000,
};

static int64_t measure(struct td_trial *trial)
{
	const struct td_budget *budget = trial->budget;
	int64_t count = (int64_t)trial->durations.count;
	// To an upper bound, no samples means a wrong selector. A lower bound is there to catch just that.
	if (!count)
		return budget->is_lower && trial->is_measured && !td_limits_samples(budget) ? 0 : TD_UNKNOWN;
	switch (budget->statistic) {
	case TD_STATISTIC_PERCENTILE:
		return td_nearest_rank(trial->durations.at, count, budget->millionths);
	case TD_STATISTIC_MEAN: // rounded so that the comparison with the limit stays exact
		return trial->total / count + (budget->inclusive != budget->is_lower && trial->total % count);
	case TD_STATISTIC_TOTAL:
		return trial->total;
	default:
		return count;
	}
}

static enum td_outcome outcome_of(const struct td_trial *trial, int64_t value)
{
	const struct td_budget *budget = trial->budget;
	if (!td_breaks_limit(budget, value))
		return trial->doubts.size ? TD_BUDGET_UNKNOWN : TD_BUDGET_MET;
	// The samples that are missing could make up for a count, a total or a maximum that is too low.
	bool only_grows = !td_limits_samples(budget) || budget->millionths == MILLION;
	return budget->is_lower && only_grows && trial->may_lack_samples ? TD_BUDGET_UNKNOWN
									 : TD_BUDGET_EXCEEDED;
}

static void describe_measure(const struct td_trial *trial, const struct td_verdict *verdict,
			     struct td_buf *text)
{
	const struct td_budget *budget = trial->budget;
	if (budget->statistic == TD_STATISTIC_COUNT) {
		td_buf_printf(text, " The count is %s.", td_count_text(verdict->value).text);
		return;
	}
	struct td_short_text value = td_duration_text(verdict->value, false);
	td_buf_printf(text, " The %s of %s sample%s is %s", budget->statistic_name,
		      td_count_text(verdict->count).text, verdict->count == 1 ? "" : "s", value.text);
	if (strcmp(value.text, td_duration_text(budget->limit, false).text) == 0)
		td_buf_printf(text, " (%s ns)", td_count_text(verdict->value).text);
	if (trial->beyond)
		td_buf_printf(text, ", with %s %s the limit", td_count_text(trial->beyond).text,
			      budget->is_lower ? "under" : "over");
	td_buf_putc(text, '.');
	int64_t share_above = MILLION - budget->millionths;
	if (budget->statistic == TD_STATISTIC_PERCENTILE && share_above &&
	    verdict->count * share_above < MILLION && budget->millionths > MILLION / 2 && !budget->is_lower)
		td_buf_printf(text,
			      " So few samples tell only their maximum; to require enough, add count>=%lld.",
			      (long long)((MILLION + share_above - 1) / share_above));
}

static struct td_error *describe(const struct td_trial *trial, const struct td_verdict *verdict,
				 struct td_buf *text)
{
	if (verdict->value != TD_UNKNOWN)
		describe_measure(trial, verdict, text);
	td_buf_puts(text, td_buf_text(&trial->doubts));
	if (trial->open && !trial->overdue)
		td_buf_printf(text, " Unfinished at the end%s: %s.",
			      trial->budget->is_lower ? ", and not counted" : ", and within the limit so far",
			      td_count_text(trial->open).text);
	if (trial->unmatched)
		td_buf_printf(text, " Starts that another start followed before any end: %s.",
			      td_count_text(trial->unmatched).text);
	if (trial->inferred)
		td_buf_printf(text, " Inferred where an event is missing: %s.",
			      td_count_text(trial->inferred).text);
	if (trial->db->selection)
		td_buf_printf(text, " Only a part of the trace was imported (%s).", trial->db->selection);
	if (trial->complete_from > trial->scope.from)
		td_buf_printf(text, " The buffer wrapped: judged from %s, when every CPU has data.",
			      td_time_text(trial->complete_from, trial->db->ticks).text);
	if (trial->early)
		td_buf_printf(text, " Begun earlier, and left out as cut: %s.",
			      td_count_text(trial->early).text);
	return td_buf_check(text);
}

/** Whether @sample is a stretch of its thread's life, in which something else may have taken the time. */
static bool has_cause(const struct td_latency_kind *kind, const struct td_sample *sample)
{
	if (strcmp(kind->name, "timerlat") == 0 && (!sample->name || strcmp(sample->name, "irq") == 0))
		return false;
	return kind->traits & TD_KIND_OF_THREAD && sample->utid != TD_UNKNOWN;
}

/* Set *@cause to what took most of @sample, kept in @arena; or leave it, if the trace cannot tell. */
static struct td_error *find_cause(struct td_history *history, const struct td_latency_kind *kind,
				   const struct td_sample *sample, struct td_arena *arena, const char **cause)
{
	if (!has_cause(kind, sample) || !td_history_shares_clock(history, sample->buffer_id))
		return NULL;
	struct td_delay delay;
	td_scoped(error) struct td_error *error = td_delay_of_window(
		history, sample->utid, sample->ts, td_time_add(sample->ts, sample->dur), &delay);
	if (error)
		return td_error_code(error) == TD_E_NOT_FOUND ? NULL : td_take(error);
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	TD_TRY(td_explain_parts(history, &delay, &explanation));
	const struct td_culprit *longest = explanation.culprits.at;
	if (longest)
		*cause = TD_NEED(td_arena_printf(arena, "%s: %s",
						 td_duration_text(longest->dur, explanation.ticks).text,
						 longest->part->label));
	return NULL;
}

static struct td_error *list_offenders(struct td_trial *trial, struct td_verdict *verdict,
				       struct td_arena *arena)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(trial->db, &history));
	td_samples_keep_longest(&trial->worst, TD_MAX_OFFENDERS);
	for (size_t i = 0; i < trial->worst.all.count; i++) {
		const struct td_sample *sample = &trial->worst.all.at[i];
		if (i && td_limits_samples(trial->budget) && !td_breaks_limit(trial->budget, sample->dur))
			break;
		TD_TRY(td_samples_add(&verdict->offenders, sample));
		TD_TRY(find_cause(history, trial->budget->kind, sample, arena, &verdict->causes[i]));
	}
	return NULL;
}

static struct td_error *judge(struct td_db *db, const struct td_budget *budget,
			      const struct td_selection *shared, struct td_verdict *verdict,
			      struct td_arena *arena)
{
	td_scoped(trial) struct td_trial trial = { db, budget };
	TD_TRY(td_trial_hold(&trial, shared));
	verdict->value = measure(&trial);
	verdict->limit = budget->limit;
	verdict->ticks = db->ticks;
	verdict->count = trial.durations.count;
	verdict->over = td_limits_samples(budget) ? trial.beyond : TD_UNKNOWN;
	verdict->outcome = outcome_of(&trial, verdict->value);
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(describe(&trial, verdict, &text));
	verdict->budget = TD_NEED(td_arena_printf(arena, "%s", budget->text));
	verdict->text = TD_NEED(td_arena_printf(arena, "%s", text.data + 1)); // without its first blank
	return verdict->outcome == TD_BUDGET_EXCEEDED && !budget->is_lower
		       ? list_offenders(&trial, verdict, arena)
		       : NULL;
}

struct td_error *td_budgets_judge(const struct td_budgets *budgets, struct td_db *db,
				  const struct td_selection *selection, struct td_verdicts **verdicts)
{
	td_scoped(verdicts) struct td_verdicts *made = TD_NEED(calloc(1, sizeof(*made)));
	made->trace = TD_NEED(td_arena_printf(&made->arena, "%s", db->name));
	TD_TRY(td_db_add_to_inputs(db, &made->inputs));
	TD_TRY(td_vec_extend(&made->list, budgets->list.count));
	const struct td_selection everything = { 0 };
	for (size_t i = 0; i < budgets->list.count; i++) {
		const struct td_budget *budget = &budgets->list.at[i];
		TD_TRY(td_error_wrap(
			judge(db, budget, selection ?: &everything, &made->list.at[i], &made->arena),
			"budget '%s'", budget->text));
	}
	*verdicts = td_take(made);
	return NULL;
}
