#include "analysis/budget/trial.h"

#include "analysis/latency/request.h"
#include "base/times.h"
#include "model/model.h"
#include "model/samples/recorded.h"

#include <inttypes.h>

enum {
	STARVING = 100000000, // ns; on any busy machine, some thread is between two turns when the trace ends
};

bool td_breaks_limit(const struct td_budget *budget, int64_t value)
{
	if (value == TD_UNKNOWN)
		return false;
	if (value == budget->limit)
		return !budget->inclusive;
	return budget->is_lower ? value < budget->limit : value > budget->limit;
}

static bool is_too_long(const struct td_budget *budget, int64_t dur)
{
	return !budget->is_lower && budget->statistic != TD_STATISTIC_COUNT && td_breaks_limit(budget, dur);
}

/* Other measurements would dilute a figure, but any of them can break a maximum. */
static const char *name_to_judge(const struct td_budget *budget)
{
	bool is_maximum = strcmp(budget->statistic_name, "max") == 0 && !budget->is_lower;
	return budget->name || is_maximum ? budget->name : budget->kind->main_name;
}

static struct td_error *weigh_cut(struct td_trial *trial, const struct td_sample *sample)
{
	if (sample->ts >= trial->complete_from) {
		trial->cut++;
		return NULL;
	}
	trial->early++;
	if (sample->open || !is_too_long(trial->budget, sample->dur))
		return NULL;
	trial->early_over++;
	trial->early_end = td_max(trial->early_end, td_time_add(sample->ts, sample->dur));
	return td_samples_offer(&trial->early_worst, sample, 1);
}

/* Whether an unfinished sample counts, with its time so far. */
static bool weigh_open(struct td_trial *trial, const struct td_sample *sample)
{
	const struct td_budget *budget = trial->budget;
	trial->open++;
	trial->open_time = td_time_add(trial->open_time, sample->dur);
	if (!is_too_long(budget, sample->dur))
		return false;
	if (sample->dur > trial->overdue) {
		trial->overdue = sample->dur;
		trial->overdue_ts = sample->ts;
		trial->overdue_pid = sample->pid;
	}
	// A wait has surely lasted this long. Anything else may have ended unseen, or never been meant to.
	return td_limits_samples(budget) && budget->kind->traits & TD_KIND_OF_SCHEDULER;
}

static struct td_error *weigh_sample(void *context, const struct td_sample *sample)
{
	struct td_trial *trial = context;
	const struct td_latency_kind *kind = trial->budget->kind;
	if (!trial->budget->name && kind->is_rest && kind->is_rest(sample->name))
		return NULL;
	const struct td_buffer_row *buffer = td_model_buffer(trial->model, sample->buffer_id);
	bool needs_time =
		trial->budget->statistic != TD_STATISTIC_COUNT && !(kind->traits & TD_KIND_MEASURED);
	if (needs_time && buffer && buffer->ticks) {
		trial->in_ticks = true;
		return NULL;
	}
	if (!td_sample_is_interval(sample)) {
		trial->unmatched += sample->match == TD_LONE_START;
		return NULL;
	}
	if (sample->quality == TD_CUT ||
	    (sample->quality == TD_INFERRED && trial->misses_runs && is_too_long(trial->budget, sample->dur)))
		return weigh_cut(trial, sample);
	if (sample->open && !weigh_open(trial, sample))
		return NULL;
	trial->inferred += sample->quality == TD_INFERRED;
	trial->beyond += td_limits_samples(trial->budget) && td_breaks_limit(trial->budget, sample->dur);
	trial->total = td_time_add(trial->total, sample->dur);
	TD_TRY(td_samples_offer(&trial->worst, sample, TD_MAX_OFFENDERS));
	return td_vec_push(&trial->durations, sample->dur);
}

static struct td_error *set_scope(struct td_trial *trial, const struct td_selection *shared)
{
	const struct td_selection *own = &trial->budget->selection;
	struct td_selection selection = {
		own->from ?: shared->from, own->to ?: shared->to,     own->pids ?: shared->pids,
		own->cpus ?: shared->cpus, own->comm ?: shared->comm, own->buffer ?: shared->buffer,
	};
	TD_TRY(td_scope_resolve(trial->db, &selection, &trial->scope));
	struct td_loss_count losses;
	TD_TRY(td_recorded_losses(trial->db, &trial->scope, true, &losses));
	// Whoever names an earlier start wants all from there judged, and is told that some of it is gone.
	int64_t complete_from = trial->db->complete_from_ts;
	bool is_wanted = !selection.from || trial->scope.from >= complete_from;
	trial->complete_from = losses.wrapped && is_wanted ? complete_from : TD_UNKNOWN;
	return NULL;
}

static struct td_error *doubt_losses(struct td_trial *trial)
{
	struct td_scope judged = trial->scope;
	judged.from = td_max(judged.from, trial->complete_from);
	struct td_loss_count losses;
	TD_TRY(td_recorded_losses(trial->db, &judged, !(trial->budget->kind->traits & TD_KIND_OF_CPU),
				  &losses));
	size_t before = trial->doubts.size;
	if (losses.gaps)
		td_buf_printf(&trial->doubts, " Lost events could hide a breach: the trace has %s gap%s.",
			      td_count_text(losses.gaps).text, losses.gaps == 1 ? "" : "s");
	else if (losses.unplaced > 0)
		td_buf_printf(&trial->doubts,
			      " The kernel dropped %s events for want of room, at unknown times.",
			      td_count_text(losses.unplaced).text);
	else if (trial->db->partial)
		td_buf_puts(&trial->doubts, " The file is damaged, and what is missing could hide a breach.");
	if (trial->cut)
		td_buf_printf(&trial->doubts, " Left out as cut by missing events: %s.",
			      td_count_text(trial->cut).text);
	td_scoped(buf) struct td_buf blind_spot = { 0 };
	TD_TRY(td_latency_kind_blind_spot(trial->db, trial->budget->kind, &blind_spot));
	// A budget on one interrupt that was timed does not depend on those that were not.
	const char *name = trial->budget->name;
	bool names_its_own = trial->budget->kind->traits & TD_KIND_SPAN && name && !strchr("*?[", *name);
	if (blind_spot.size && !names_its_own)
		td_buf_printf(&trial->doubts, " %s", blind_spot.data);
	trial->may_lack_samples = trial->doubts.size > before || trial->early;
	return NULL;
}

/* With another CPU's events gone, its two ends may belong to different samples. It is no breach, and no pass.
 */
static void doubt_early(struct td_trial *trial)
{
	td_samples_keep_longest(&trial->early_worst, 1);
	const struct td_sample *worst = trial->early_worst.all.at;
	if (!trial->early_over || !worst)
		return;
	bool ticks = trial->db->ticks;
	td_buf_printf(&trial->doubts, " Before every CPU has data, %s sample%s over the limit: %s at %s",
		      td_count_text(trial->early_over).text, trial->early_over == 1 ? " is" : "s are",
		      td_duration_text(worst->dur, false).text, td_time_text(worst->ts, ticks).text);
	if (worst->pid != TD_UNKNOWN)
		td_buf_printf(&trial->doubts, ", of %s (%" PRId64 ")", worst->comm ?: "<...>", worst->pid);
	td_buf_printf(
		&trial->doubts,
		"%s. The missing events may explain that; to judge only what follows, add from=%s.",
		trial->early_over == 1 ? "" : ", is the longest",
		td_time_text(td_max(td_time_add(trial->early_end, 1), trial->complete_from), ticks).text);
}

/* A thread that was preempted and never ran again has no more wakeups by which to fail a budget. */
static struct td_error *doubt_starvation(struct td_trial *trial, struct td_latency_query query)
{
	const struct td_budget *budget = trial->budget;
	unsigned traits = budget->kind->traits;
	if (!td_limits_samples(budget) || !(traits & TD_KIND_WAIT) || traits & TD_KIND_REPEATS ||
	    !(traits & (TD_KIND_FROM_WAKEUP | TD_KIND_FROM_TIMER)))
		return NULL;
	TD_TRY(td_latency_kind_named(td_latency_kinds_of(NULL), "preempt", &query.kind));
	query.only_open = true;
	query.worst = 1;
	query.name = NULL;
	td_scoped(groups) struct td_groups waits = { 0 };
	TD_TRY(td_groups_collect(trial->db, &query, 0, &waits));
	const struct td_sample *wait = waits.worst.all.at;
	if (waits.worst.all.count && wait->dur >= STARVING && is_too_long(budget, wait->dur))
		td_buf_printf(&trial->doubts,
			      " %s (%" PRId64 ") was preempted and had not run again at the end, after %s.",
			      wait->comm ?: "<...>", wait->pid, td_duration_text(wait->dur, false).text);
	return NULL;
}

static void doubt_unfinished(struct td_trial *trial)
{
	const struct td_budget *budget = trial->budget;
	if (trial->overdue) {
		td_buf_printf(&trial->doubts,
			      " One was still unfinished at the end, after %s; it began at %s",
			      td_duration_text(trial->overdue, false).text,
			      td_time_text(trial->overdue_ts, trial->db->ticks).text);
		if (trial->overdue_pid != TD_UNKNOWN)
			td_buf_printf(&trial->doubts, " in thread %" PRId64, trial->overdue_pid);
		td_buf_putc(&trial->doubts, '.');
	} else if (budget->statistic == TD_STATISTIC_TOTAL && !is_too_long(budget, trial->total) &&
		   is_too_long(budget, td_time_add(trial->total, trial->open_time))) {
		td_buf_printf(&trial->doubts,
			      " With the %s of those that are unfinished, it is over the limit.",
			      td_duration_text(trial->open_time, false).text);
	}
}

static struct td_error *hear_samples(struct td_trial *trial)
{
	const struct td_budget *budget = trial->budget;
	td_scoped(vec) td_ranges priorities = { 0 };
	struct td_latency_query query = { budget->kind, &trial->scope, name_to_judge(budget),
					  .unwanted = TD_BY_STACK };
	if (budget->priorities) {
		TD_TRY(td_priorities_parse(budget->priorities, budget->kind, &priorities));
		query.priorities = &priorities;
	}
	TD_TRY(td_model_borrow(trial->db, &trial->model));
	if (budget->kind->traits & TD_KIND_OF_SCHEDULER)
		TD_TRY(td_recorded_some_switches(trial->db, &trial->misses_runs));
	TD_TRY(td_samples_visit(trial->db, &query, weigh_sample, trial));
	trial->is_measured = !trial->in_ticks;
	if (trial->in_ticks)
		td_buf_puts(&trial->doubts,
			    " The trace's clock counts ticks, not time: import it with --clock-hz.");
	else if (!trial->durations.count)
		td_buf_puts(&trial->doubts, trial->cut || trial->open || trial->early
						    ? " No sample that matches is whole."
						    : " Nothing matches.");
	doubt_unfinished(trial);
	doubt_early(trial);
	return trial->in_ticks ? NULL : doubt_starvation(trial, query);
}

struct td_error *td_trial_hold(struct td_trial *trial, const struct td_selection *shared)
{
	TD_TRY(set_scope(trial, shared));
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_kind_advice(trial->db, trial->budget->kind, &advice));
	if (advice.size)
		td_buf_printf(&trial->doubts, " Nothing to measure: %s", advice.data);
	else
		TD_TRY(hear_samples(trial) ?: doubt_losses(trial));
	return td_buf_check(&trial->doubts);
}

void td_trial_free(struct td_trial *trial)
{
	td_model_close(trial->model);
	td_scope_free(&trial->scope);
	td_vec_free(&trial->durations);
	td_samples_free(&trial->worst);
	td_samples_free(&trial->early_worst);
	td_buf_free(&trial->doubts);
}
