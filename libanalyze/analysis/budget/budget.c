/* Judging a trace by budgets. A breach is a breach; short of one, any doubt keeps a budget from being met. */
#include "analysis/budget/budget.h"

#include "analysis/why/sample_cause.h"
#include "base/times.h"

#include <inttypes.h>

enum {
	STARVING = 100000000, // ns; on any busy machine, some thread is between two turns when the trace ends
};

/** One budget's case. */
struct trial {
	struct td_db *db;
	const struct td_budget *budget;
	struct td_scope scope;
	int64_t complete_from; // nothing before this is judged
	TD_VEC(int64_t) durations;
	int64_t total, over, cut, inferred, open;
	int64_t overdue; // the longest unfinished sample, if it is over the limit; else 0
	int64_t open_time; // of the unfinished samples, so far
	int64_t early_over, early_unended; // of the samples that began before complete_from
	struct td_map tick_buffers; // the ids of those whose durations cannot be held against the limit
	bool in_ticks; // a sample was from one of them
	struct td_samples worst;
	struct td_buf doubts;
	struct td_buf imported; // the selection that the import made, if any
};

static void td_drop_trial(struct trial *trial)
{
	td_scope_free(&trial->scope);
	td_vec_free(&trial->durations);
	td_map_free(&trial->tick_buffers);
	td_samples_free(&trial->worst);
	td_buf_free(&trial->doubts);
	td_buf_free(&trial->imported);
}

static bool is_over(const struct td_budget *budget, int64_t value)
{
	return value > budget->limit || (value == budget->limit && !budget->inclusive);
}

/** Whether it means anything to compare one sample with the limit. */
static bool limits_samples(const struct td_budget *budget)
{
	return budget->statistic == TD_STATISTIC_PERCENTILE || budget->statistic == TD_STATISTIC_MEAN;
}

static struct td_error *weigh_sample(void *context, const struct td_sample *sample)
{
	struct trial *trial = context;
	if (td_map_get(&trial->tick_buffers, sample->buffer_id)) {
		trial->in_ticks = true;
		return NULL;
	}
	bool over = limits_samples(trial->budget) && is_over(trial->budget, sample->dur);
	if (sample->ts < trial->complete_from) {
		bool cut = sample->quality == TD_SAMPLE_CUT;
		trial->early_over += over && !cut;
		trial->early_unended += td_time_add(sample->ts, sample->dur) > trial->complete_from;
		return NULL;
	}
	if (sample->quality == TD_SAMPLE_CUT) {
		trial->cut++;
		return NULL;
	}
	if (sample->open) {
		trial->open++;
		trial->open_time = td_time_add(trial->open_time, sample->dur);
		if (trial->budget->statistic != TD_STATISTIC_COUNT && is_over(trial->budget, sample->dur))
			trial->overdue = td_max(trial->overdue, sample->dur);
		// A wait has surely lasted this long. A span may have ended unseen, with its thread.
		if (!over || trial->budget->kind->source == TD_FROM_SPANS)
			return NULL;
	}
	trial->inferred += sample->quality == TD_SAMPLE_INFERRED;
	trial->over += over;
	trial->total = td_time_add(trial->total, sample->dur);
	TD_TRY(td_samples_offer(&trial->worst, sample, TD_MAX_OFFENDERS));
	return td_vec_push(&trial->durations, sample->dur);
}

static struct td_error *set_scope(struct trial *trial, const struct td_selection *shared)
{
	const struct td_selection *own = &trial->budget->selection;
	struct td_selection selection = {
		own->from ?: shared->from, own->to ?: shared->to,     own->pids ?: shared->pids,
		own->cpus ?: shared->cpus, own->comm ?: shared->comm, own->buffer ?: shared->buffer,
	};
	TD_TRY(td_scope_resolve(trial->db, &selection, &trial->scope));
	TD_TRY(td_sql_text(trial->db->sqlite, &trial->imported,
			   "SELECT value FROM meta WHERE key = 'selection'"));
	int64_t wrapped;
	TD_TRY(td_sql_integer(trial->db->sqlite, &wrapped,
			      "SELECT count(*) FROM lost WHERE kind = 'overwritten'"));
	// Whoever names a start wants all from there judged, and is told if some of it is gone.
	trial->complete_from = wrapped && !selection.from ? trial->db->complete_from_ts : TD_UNKNOWN;
	return NULL;
}

static struct td_error *find_tick_buffers(struct trial *trial)
{
	enum td_latency_source source = trial->budget->kind->source;
	// These tracers measure nanoseconds on any clock.
	if (trial->budget->statistic == TD_STATISTIC_COUNT || source == TD_FROM_TIMERLAT ||
	    source == TD_FROM_OSNOISE)
		return NULL;
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(trial->db->sqlite, &rows,
			      "SELECT buffer_id FROM buffer WHERE ts_unit = 'ticks'"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(td_map_put(&trial->tick_buffers, sqlite3_column_int64(rows, 0), trial));
	return error;
}

/** An interrupt is seen whole by its own CPU. What follows a thread needs the events of all. */
static bool stays_on_its_cpu(const struct td_latency_kind *kind)
{
	return strcmp(kind->name, "irq") == 0 || strcmp(kind->name, "softirq") == 0 ||
	       strcmp(kind->name, "nmi") == 0;
}

static struct td_error *doubt_losses(struct trial *trial)
{
	td_scoped(buf) struct td_buf cpus = { 0 };
	if (stays_on_its_cpu(trial->budget->kind))
		td_scope_where(&trial->scope, &(struct td_scope_columns){ .cpu = "cpu" }, &cpus);
	int64_t gaps, dropped;
	TD_TRY(td_sql_integer(trial->db->sqlite, &gaps,
			      "SELECT count(*) FROM lost WHERE coalesce(end_ts > %lld, 1)"
			      " AND coalesce(start_ts < %lld, 1)%s",
			      td_max(trial->scope.from, trial->complete_from), trial->scope.to,
			      td_buf_text(&cpus)));
	TD_TRY(td_db_unmarked_losses(trial->db->sqlite, td_buf_text(&cpus), &dropped));
	if (gaps)
		td_buf_printf(&trial->doubts, " Lost events could hide a breach: the trace has %s gap%s.",
			      td_count_text(gaps).text, gaps == 1 ? "" : "s");
	else if (dropped > 0)
		td_buf_printf(&trial->doubts,
			      " The kernel dropped %s events for want of room, at unknown times.",
			      td_count_text(dropped).text);
	else if (trial->db->partial)
		td_buf_puts(&trial->doubts, " The file is damaged, and what is missing could hide a breach.");
	return td_buf_check(&cpus);
}

/** A thread that was preempted and never ran again has no more wakeups by which to fail a budget. */
static struct td_error *doubt_starvation(struct trial *trial)
{
	const struct td_budget *budget = trial->budget;
	if (!limits_samples(budget) || trial->in_ticks ||
	    (strcmp(budget->kind->name, "wakeup") != 0 && budget->kind->source != TD_FROM_TIMER_WAITS))
		return NULL;
	struct td_latency_kind unfinished = { "preempt", .source = TD_FROM_WAITS,
					      .condition = "dur IS NULL AND kind = 'preempt'" };
	td_scoped(groups) struct td_groups waits = { 0 };
	TD_TRY(td_groups_collect(trial->db, &(struct td_latency_query){ &unfinished, &trial->scope }, 0,
				 &waits));
	const struct td_sample *wait = waits.open.all.at;
	if (waits.open.all.count && wait->dur >= STARVING && is_over(budget, wait->dur))
		td_buf_printf(&trial->doubts,
			      " %s (%" PRId64 ") was preempted and had not run again at the end, after %s.",
			      wait->comm ?: "<...>", wait->pid, td_duration_text(wait->dur, false).text);
	return NULL;
}

static struct td_error *gather(struct trial *trial)
{
	const struct td_budget *budget = trial->budget;
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_kind_advice(trial->db, budget->kind, &advice));
	if (advice.size) {
		td_buf_printf(&trial->doubts, " Nothing to measure: %s", advice.data);
		return td_buf_check(&advice);
	}
	TD_TRY(find_tick_buffers(trial));
	struct td_latency_query query = { .kind = budget->kind,
					  .scope = &trial->scope,
					  .name = budget->name };
	TD_TRY(td_samples_visit(trial->db, &query, weigh_sample, trial));
	if (trial->in_ticks)
		td_buf_puts(&trial->doubts,
			    " The trace's clock counts ticks, not time: import it with --clock-hz.");
	else if (!trial->durations.count)
		td_buf_puts(&trial->doubts, trial->cut || trial->open ? " No sample that matches is whole."
								      : " Nothing matches.");
	if (trial->overdue)
		td_buf_printf(&trial->doubts, " One was still unfinished at the end, after %s.",
			      td_duration_text(trial->overdue, false).text);
	else if (budget->statistic == TD_STATISTIC_TOTAL && !is_over(budget, trial->total) &&
		 is_over(budget, td_time_add(trial->total, trial->open_time)))
		td_buf_printf(&trial->doubts,
			      " With the %s of those that are unfinished, it is over the limit.",
			      td_duration_text(trial->open_time, false).text);
	if (trial->cut)
		td_buf_printf(&trial->doubts, " Left out as cut by missing events: %s.",
			      td_count_text(trial->cut).text);
	return doubt_starvation(trial) ?: doubt_losses(trial);
}

static int64_t measure(struct trial *trial)
{
	int64_t count = trial->durations.count;
	if (!count)
		return TD_UNKNOWN;
	switch (trial->budget->statistic) {
	case TD_STATISTIC_PERCENTILE:
		return td_nearest_rank(trial->durations.at, count, trial->budget->millionths);
	case TD_STATISTIC_MEAN: // rounded so that the comparison with the limit stays exact
		return trial->total / count + (trial->budget->inclusive && trial->total % count);
	case TD_STATISTIC_TOTAL:
		return trial->total;
	default:
		return count;
	}
}

static void describe_measure(const struct trial *trial, const struct td_verdict *verdict, struct td_buf *text)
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
	if (trial->over)
		td_buf_printf(text, ", with %s over the limit", td_count_text(trial->over).text);
	td_buf_putc(text, '.');
}

static void describe(const struct trial *trial, const struct td_verdict *verdict, struct td_buf *text)
{
	if (verdict->value != TD_UNKNOWN)
		describe_measure(trial, verdict, text);
	td_buf_puts(text, td_buf_text(&trial->doubts));
	if (trial->open && !trial->overdue)
		td_buf_printf(text, " Unfinished at the end, and within the limit so far: %s.",
			      td_count_text(trial->open).text);
	if (trial->inferred)
		td_buf_printf(text, " Inferred where an event is missing: %s.",
			      td_count_text(trial->inferred).text);
	if (trial->imported.size)
		td_buf_printf(text, " Only a part of the trace was imported (%s).", trial->imported.data);
	if (trial->complete_from != TD_UNKNOWN)
		td_buf_printf(text, " The buffer wrapped: judged from %s, when every CPU has data.",
			      td_time_text(trial->complete_from, trial->db->ticks).text);
	if (trial->early_unended)
		td_buf_printf(text, " Begun before then and not seen to end by then: %s.",
			      td_count_text(trial->early_unended).text);
	if (trial->early_over)
		td_buf_printf(text, " Over the limit before then: %s.",
			      td_count_text(trial->early_over).text);
}

static struct td_error *list_offenders(struct trial *trial, struct td_verdict *verdict,
				       struct td_arena *arena)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(trial->db, &history));
	td_samples_keep_longest(&trial->worst, TD_MAX_OFFENDERS);
	for (size_t i = 0; i < trial->worst.all.count; i++) {
		const struct td_sample *sample = &trial->worst.all.at[i];
		if (i && limits_samples(trial->budget) && !is_over(trial->budget, sample->dur))
			break;
		TD_TRY(td_samples_add(&verdict->offenders, sample));
		TD_TRY(td_sample_cause(history, trial->budget->kind, sample, arena, &verdict->causes[i]));
	}
	return NULL;
}

static struct td_error *judge(struct td_db *db, const struct td_budget *budget,
			      const struct td_selection *shared, struct td_verdict *verdict,
			      struct td_arena *arena)
{
	td_scoped(trial) struct trial trial = { db, budget };
	TD_TRY(set_scope(&trial, shared));
	TD_TRY(gather(&trial));
	TD_TRY(td_buf_check(&trial.doubts));

	verdict->value = measure(&trial);
	verdict->limit = budget->limit;
	verdict->ticks = db->ticks;
	verdict->count = trial.durations.count;
	verdict->over = limits_samples(budget) ? trial.over : TD_UNKNOWN;
	verdict->outcome = is_over(budget, verdict->value) ? TD_BUDGET_EXCEEDED
			   : trial.doubts.size		   ? TD_BUDGET_UNKNOWN
							   : TD_BUDGET_MET;
	td_scoped(buf) struct td_buf text = { 0 };
	describe(&trial, verdict, &text);
	TD_TRY(td_buf_check(&text));
	verdict->budget = td_arena_printf(arena, "%s", budget->text);
	verdict->text =
		td_arena_printf(arena, "%s", text.data + 1); // each sentence came with a blank before it
	if (!verdict->budget || !verdict->text)
		return td_error_nomem();
	return verdict->outcome == TD_BUDGET_EXCEEDED ? list_offenders(&trial, verdict, arena) : NULL;
}

struct td_error *td_budgets_judge(const struct td_budgets *budgets, struct td_db *db,
				  const struct td_selection *selection, struct td_verdicts **verdicts)
{
	td_scoped(verdicts) struct td_verdicts *made = calloc(1, sizeof(*made));
	if (!made || !(made->trace = td_arena_printf(&made->arena, "%s", db->name)))
		return td_error_nomem();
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
