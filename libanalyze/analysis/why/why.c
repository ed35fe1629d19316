/* From a question to the delays that answer it. */
#include "analysis/why/why.h"

#include "analysis/delay/delay.h"
#include "analysis/delay/ranking.h"
#include "analysis/findings/finders.h"
#include "analysis/findings/search.h"
#include "model/host.h"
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

TD_DEFINE_ORDER(most_stalled_first, struct td_delay,
		td_compare(b->stalled, a->stalled) ?: td_compare(a->utid, b->utid));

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

static struct td_error *resolve_time(const struct question *question, int64_t *at)
{
	const struct td_why_options *options = question->options;
	if (options->selection.from || options->selection.to)
		return td_error_new(TD_E_INVALID, "give a time or a window, not both");
	td_scoped(scope) struct td_scope moment = { 0 };
	TD_TRY(td_scope_resolve(
		question->history->db,
		&(struct td_selection){ .from = options->at, .buffer = options->selection.buffer }, &moment));
	const struct td_history *history = question->history;
	if (moment.from < history->first_ts || moment.from > history->last_ts)
		return td_error_new(TD_E_NOT_FOUND, "%s is outside the trace, which runs from %s to %s",
				    td_time_of(history, moment.from), td_time_of(history, history->first_ts),
				    td_time_of(history, history->last_ts));
	*at = moment.from;
	return NULL;
}

static struct td_error *ask_at(const struct question *question, td_delays *delays)
{
	const struct td_why_options *options = question->options;
	if (!td_scope_names_threads(question->scope))
		return td_error_new(TD_E_INVALID, "a time needs a thread: select one by pid or by name");
	int64_t at;
	TD_TRY(resolve_time(question, &at));
	const struct td_history *history = question->history;
	TD_TRY(ask_threads(question, true, at, at, delays));
	if (!delays->count)
		return td_error_new(TD_E_NOT_FOUND, "no selected thread was asleep or waiting at %s",
				    td_time_of(history, at));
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
		return td_error_new(
			TD_E_NOT_FOUND,
			"no scheduling events to explain a delay with; record them with "
			"trace-cmd record -C mono -e sched -e task -e irq -e irq_vectors -e 'hrtimer_*' "
			"-e signal -e cgroup");
	if (question->scope->buffer_id != TD_UNKNOWN && question->scope->buffer_id != history->buffer_id)
		return td_error_new(TD_E_NOT_FOUND,
				    "scheduling was taken from another buffer; leave --buffer out");
	td_scoped(vec) td_utids utids = { 0 };
	TD_TRY(td_history_threads(question->history, question->scope, INT64_MIN, INT64_MAX, &utids));
	if (!utids.count)
		return td_error_new(
			TD_E_NOT_FOUND,
			"no thread has that pid or name; --comm must match the whole name, as 'audio*' does, "
			"and tdlat lists the threads that waited");
	if (!history->has_wakeups)
		return td_error_new(TD_E_NOT_FOUND,
				    "no selected thread was preempted, and wakeups were not recorded; "
				    "add -e sched_waking -e sched_wakeup to trace-cmd record");
	return td_error_new(TD_E_NOT_FOUND,
			    "nothing held up a selected thread%s; select more, or give a time",
			    history->losses.count ? " outside the gaps of lost events" : "");
}

static struct td_error *note_doubtful(const struct question *question, const struct td_delay *sleep)
{
	struct td_history *history = question->history;
	struct td_who who;
	TD_TRY(td_history_who(history, sleep->utid, td_delay_end(sleep), &who));
	return td_findings_note(
		question->notes,
		"%s (%lld) also slept for %s until a thread woke it, which was taken as a wait for work; --at %s explains it.%s",
		who.comm, (long long)who.pid, td_dur_of(history, sleep->dur), td_time_of(history, sleep->ts),
		history->tables[TD_EVENT_SYS_ENTER]
			? ""
			: " Record -e raw_syscalls to tell a lock or the freezer from that.");
}

static struct td_error *ask_worst(const struct question *question, td_delays *delays)
{
	int64_t unranked = 0;
	struct td_delay doubtful = { 0 };
	const struct td_delay_query query = {
		.scope = question->scope,
		.count = td_max(question->options->worst, 1),
		.realtime = question->options->realtime,
		.waits_only = question->options->waits_only,
		.unranked = &unranked,
		.doubtful = &doubtful,
		.rule = td_scope_names_threads(question->scope) ? TD_STALL_ALL : TD_STALL_STARVED,
		.widened = td_scope_names_threads(question->scope) && !question->options->waits_only,
	};
	const char *kind = question->options->kind;
	// Those of timerlat are explained in more detail by default, wherever a trace has any.
	if (kind && (strcmp(kind, "timerlat") != 0 || !question->history->tables[TD_EVENT_TIMERLAT]))
		return td_delays_of_kind(question->history, kind, &query, delays);
	TD_TRY(td_delays_worst(question->history, &query, delays));
	if (!delays->count)
		return explain_absence(question);
	if (!kind && delays->at[0].kind == TD_DELAY_TIMERLAT && !td_scope_names_threads(question->scope))
		TD_TRY(td_findings_note(
			question->notes,
			"Only timerlat's samples were ranked; select another thread, or add --waits, for other delays."));
	if (delays->at[0].kind != TD_DELAY_TIMERLAT && !question->history->has_wakeups)
		TD_TRY(td_findings_note(
			question->notes,
			"Wakeups were not recorded, so only preemptions, stops and uninterruptible sleeps were ranked."));
	if (question->history->losses.count)
		TD_TRY(td_findings_note(
			question->notes,
			"Delays that overlap lost events were not ranked, and may be worse."));
	if (doubtful.dur > delays->at[0].dur)
		TD_TRY(note_doubtful(question, &doubtful));
	if (unranked)
		TD_TRY(td_findings_note(question->notes,
					"Sleeps of %s or less were not all ranked, and may be worse; "
					"select a thread or a window to rank them.",
					td_dur_of(question->history, unranked)));
	return NULL;
}

static struct td_error *ask_cpu(const struct question *question, td_delays *delays)
{
	const struct td_why_options *options = question->options;
	td_scoped(vec) td_ranges cpus = { 0 };
	TD_TRY(td_ranges_parse(options->on_cpu, "CPU", &cpus));
	if (cpus.count != 1 || cpus.at[0].first != cpus.at[0].last)
		return td_error_new(TD_E_INVALID, "ask about one CPU at a time");
	struct td_history *history = question->history;
	if (!history->has_slices && !history->tables[TD_EVENT_NOISE] &&
	    !td_history_has_spans(history, TD_SPAN_IRQ))
		return explain_absence(question);
	struct td_delay delay;
	int64_t at, cpu = cpus.at[0].first;
	if (options->at) {
		TD_TRY(resolve_time(question, &at));
		TD_TRY(td_delay_of_cpu_at(history, cpu, at, &delay));
	} else {
		TD_TRY(td_delay_of_cpu(history, cpu, question->scope->from, question->scope->to, &delay));
	}
	return td_vec_push(delays, delay);
}

static struct td_error *ask(const struct question *question, td_delays *delays)
{
	const struct td_why_options *options = question->options;
	if ((options->at || options->on_cpu) && options->kind)
		return td_error_new(TD_E_INVALID,
				    "a kind of sample does not go with a time or with a CPU to explain");
	if (options->on_cpu)
		return ask_cpu(question, delays);
	if (options->at)
		return question->history->has_slices ? ask_at(question, delays) : explain_absence(question);
	if ((options->selection.from || options->selection.to) && td_scope_names_threads(question->scope) &&
	    !options->worst && !options->kind) {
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

static struct td_error *explain(const struct question *question, struct td_why *why)
{
	td_scoped(vec) td_delays delays = { 0 };
	TD_TRY(ask(question, &delays));
	TD_TRY(td_note_host(question->history, question->notes));
	TD_TRY(td_vec_extend(&why->explanations, delays.count));
	TD_TRY(td_vec_extend(&why->bearing, delays.count));
	for (size_t i = 0; i < delays.count; i++)
		TD_TRY(td_explain(question->history, &delays.at[i], &why->explanations.at[i],
				  &why->bearing.at[i]));
	return NULL;
}

static struct td_error *consult_history(struct td_db *db, const struct td_why_options *options,
					const struct td_scope *scope, bool only_findings, struct td_why *why)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(db, &history));
	if (options->host)
		TD_TRY(td_history_add_host(history, options->host));
	why->ticks = history->ticks;
	if (only_findings)
		return td_findings_of_history(history, scope, &why->findings);
	return explain(&(struct question){ options, scope, history, &why->findings }, why);
}

static struct td_error *answer(struct td_db *db, const struct td_why_options *options, bool only_findings,
			       struct td_why **why)
{
	struct td_why_options ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	td_scoped(why) struct td_why *new = TD_NEED(calloc(1, sizeof(*new)));
	td_scoped(scope) struct td_scope scope = { 0 };
	TD_TRY(td_scope_resolve(db, &ours.selection, &scope));
	TD_TRY(td_error_wrap(consult_history(db, &ours, &scope, only_findings, new), "%s", db->name));
	*why = td_take(new);
	return NULL;
}

struct td_error *td_why_explain(struct td_db *db, const struct td_why_options *options, struct td_why **why)
{
	return answer(db, options, false, why);
}

struct td_error *td_why_search(struct td_db *db, const struct td_why_options *options, struct td_why **why)
{
	return answer(db, options, true, why);
}

struct td_error *td_why_find(struct td_db *db, const struct td_selection *selection, struct td_why **why)
{
	return td_why_search(
		db,
		&TD_OPTIONS(td_why_options, .selection = selection ? *selection : (struct td_selection){ 0 }),
		why);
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
