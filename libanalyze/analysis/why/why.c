/* From a question to the delays that answer it. */
#include "analysis/why/why.h"

#include "analysis/delay/worst.h"
#include "analysis/findings/finders.h"
#include "model/suspects.h"

struct question {
	const struct td_why_options *options;
	const struct td_scope *scope;
	struct td_history *history;
	struct td_findings *notes;
};

/* An interval's comm is the name at its end. */
static struct td_error *keep_if_named(const struct question *question, const struct td_delay *delay,
				      td_delays *delays)
{
	struct td_who who;
	TD_TRY(td_history_who(question->history, delay->utid, td_delay_end(delay), &who));
	return td_scope_has_comm(question->scope, who.comm) ? td_vec_push(delays, *delay) : NULL;
}

static int most_stalled_first(const void *left, const void *right)
{
	const struct td_delay *a = left, *b = right;
	return a->stalled != b->stalled ? td_compare(b->stalled, a->stalled) : td_compare(a->utid, b->utid);
}

/* Each selected thread's time off the CPU at @from, if @at; otherwise its life from @from to @to. */
static struct td_error *ask_threads(const struct question *question, bool at, int64_t from, int64_t to,
				    td_delays *delays)
{
	td_scoped(vec) td_utids utids = { 0 };
	TD_TRY(td_history_threads(question->history, question->scope, from, to, &utids));
	td_vec_each(utid, &utids) {
		struct td_delay delay;
		td_scoped(error) struct td_error *error =
			at ? td_delay_at(question->history, *utid, from, &delay)
			   : td_delay_of_window(question->history, *utid, from, to, &delay);
		if (!error)
			TD_TRY(keep_if_named(question, &delay, delays));
		else if (td_error_code(error) != TD_E_NOT_FOUND || (at && utids.count == 1))
			return td_take(error);
	}
	td_vec_sort(delays, most_stalled_first);
	return NULL;
}

static struct td_error *ask_at(const struct question *question, td_delays *delays)
{
	const struct td_why_options *options = question->options;
	if (options->selection.from || options->selection.to)
		return td_error_new(TD_E_INVALID, "give a time or a window, not both");
	if (!td_scope_names_threads(question->scope))
		return td_error_new(TD_E_INVALID, "a time needs a thread: select one by pid or by name");
	td_scoped(scope) struct td_scope moment = { 0 };
	TD_TRY(td_scope_resolve(
		question->history->db,
		&(struct td_selection){ .from = options->at, .buffer = options->selection.buffer }, &moment));
	const struct td_history *history = question->history;
	if (moment.from < history->first_ts || moment.from > history->last_ts)
		return td_error_new(TD_E_NOT_FOUND, "%s is outside the trace, which runs from %s to %s",
				    td_time_of(history, moment.from), td_time_of(history, history->first_ts),
				    td_time_of(history, history->last_ts));
	TD_TRY(ask_threads(question, true, moment.from, moment.from, delays));
	if (!delays->count)
		return td_error_new(TD_E_NOT_FOUND, "no selected thread was asleep or waiting at %s",
				    td_time_of(history, moment.from));
	size_t most = td_max(options->worst, 1);
	if (delays->count <= most)
		return NULL;
	TD_TRY(td_findings_note(
		question->notes,
		"%zu selected threads were off the CPU at that time; --worst N explains more.",
		delays->count));
	delays->count = most;
	return NULL;
}

static struct td_error *explain_absence(const struct question *question)
{
	const struct td_history *history = question->history;
	if (!history->has_slices)
		return td_error_new(TD_E_NOT_FOUND,
				    "no scheduling events to explain a delay with; record them with "
				    "trace-cmd record -e sched -e irq -e timer");
	if (question->scope->buffer_id != TD_UNKNOWN && question->scope->buffer_id != history->buffer_id)
		return td_error_new(TD_E_NOT_FOUND,
				    "scheduling was taken from another buffer; leave --buffer out");
	td_scoped(vec) td_utids utids = { 0 };
	TD_TRY(td_history_threads(question->history, question->scope, INT64_MIN, INT64_MAX, &utids));
	if (!utids.count)
		return td_error_new(TD_E_NOT_FOUND,
				    "no thread has that pid or name; tdlat lists those that waited");
	if (!history->has_wakeups)
		return td_error_new(TD_E_NOT_FOUND,
				    "no selected thread was preempted, and wakeups were not recorded; "
				    "add -e sched_waking -e sched_wakeup to trace-cmd record");
	return td_error_new(TD_E_NOT_FOUND,
			    "no selected thread waited for a CPU%s; select more, or give a time",
			    history->losses.count ? " outside the gaps of lost events" : "");
}

static struct td_error *ask_worst(const struct question *question, td_delays *delays)
{
	int64_t unranked = 0;
	const struct td_delay_query query = {
		.scope = question->scope,
		.count = td_max(question->options->worst, 1),
		.realtime = question->options->realtime,
		.waits_only = question->options->waits_only,
		.unranked = &unranked,
	};
	TD_TRY(td_delays_worst(question->history, &query, delays));
	if (!delays->count)
		return explain_absence(question);
	if (delays->at[0].kind == TD_DELAY_TIMERLAT && !td_scope_names_threads(question->scope))
		TD_TRY(td_findings_note(
			question->notes,
			"Only timerlat's samples were ranked; select another thread, or add --waits, for other delays."));
	if (delays->at[0].kind != TD_DELAY_TIMERLAT && !question->history->has_wakeups)
		TD_TRY(td_findings_note(question->notes,
					"Wakeups were not recorded, so only preemptions were ranked."));
	if (question->history->losses.count)
		TD_TRY(td_findings_note(
			question->notes,
			"Delays that overlap lost events were not ranked, and may be worse."));
	if (unranked)
		TD_TRY(td_findings_note(question->notes,
					"Sleeps of %s or less were not all ranked, and may be worse; "
					"select a thread or a window to rank them.",
					td_dur_of(question->history, unranked)));
	return NULL;
}

static struct td_error *ask(const struct question *question, td_delays *delays)
{
	const struct td_why_options *options = question->options;
	if (options->at)
		return question->history->has_slices ? ask_at(question, delays) : explain_absence(question);
	if ((options->selection.from || options->selection.to) && td_scope_names_threads(question->scope) &&
	    !options->worst) {
		TD_TRY(ask_threads(question, false, question->scope->from, question->scope->to, delays));
		if (delays->count == 1)
			return NULL;
		if (delays->count)
			TD_TRY(td_findings_note(question->notes,
						"Several threads are selected, so this is their worst delay "
						"in the window; select one to explain all of the window."));
		delays->count = 0;
	}
	return ask_worst(question, delays);
}

static struct td_error *answer(struct td_db *db, const struct td_why_options *options,
			       const struct td_scope *scope, struct td_why *why)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(db, &history));
	why->ticks = history->ticks;
	td_scoped(vec) td_delays delays = { 0 };
	TD_TRY(ask(&(struct question){ options, scope, history, &why->findings }, &delays));
	TD_TRY(td_vec_extend(&why->explanations, delays.count));
	TD_TRY(td_vec_extend(&why->bearing, delays.count));
	for (size_t i = 0; i < delays.count; i++)
		TD_TRY(td_explain(history, &delays.at[i], &why->explanations.at[i], &why->bearing.at[i]));
	return NULL;
}

struct td_error *td_why_explain(struct td_db *db, const struct td_why_options *options, struct td_why **why)
{
	struct td_why_options ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	td_scoped(why) struct td_why *new = calloc(1, sizeof(*new));
	if (!new)
		return td_error_nomem();
	td_scoped(scope) struct td_scope scope = { 0 };
	TD_TRY(td_scope_resolve(db, &ours.selection, &scope));
	TD_TRY(td_error_wrap(answer(db, &ours, &scope, new), "%s", db->name));
	*why = td_take(new);
	return NULL;
}

struct td_error *td_why_find(struct td_db *db, const struct td_selection *selection, struct td_why **why)
{
	td_scoped(why) struct td_why *new = calloc(1, sizeof(*new));
	if (!new)
		return td_error_nomem();
	new->ticks = db->ticks;
	td_scoped(scope) struct td_scope scope = { 0 };
	TD_TRY(td_scope_resolve(db, selection, &scope));
	TD_TRY(td_error_wrap(td_findings_search(db, &scope, &new->findings), "%s", db->name));
	*why = td_take(new);
	return NULL;
}

const char *td_why_note(const struct td_why *why, size_t note)
{
	return note < why->findings.notes.count ? why->findings.notes.at[note] : NULL;
}

void td_why_free(struct td_why *why)
{
	if (!why)
		return;
	td_vec_each(explanation, &why->explanations)
		td_explanation_free(explanation);
	td_vec_free(&why->explanations);
	td_vec_each(findings, &why->bearing)
		td_findings_free(findings);
	td_vec_free(&why->bearing);
	td_findings_free(&why->findings);
	free(why);
}
