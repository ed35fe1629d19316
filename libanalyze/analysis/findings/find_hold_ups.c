/* The longest hold-ups that are no mere wait for a CPU. Each is explained, and its reason gives its kind. */
#include "analysis/causes/cause.h"
#include "analysis/delay/delay.h"
#include "analysis/delay/explanation.h"
#include "analysis/delay/ranking.h"
#include "analysis/delay/sentences.h"
#include "analysis/findings/finders.h"

#define LONG_HOLD_UP (100 * TD_MILLISECONDS)
#define LONG_FOR_REALTIME (10 * TD_MILLISECONDS)

static const int64_t MOST_EFFORT = 300000;

enum {
	MOST_DELAYS = 200, // of each search
};

static const struct td_finding_kind *kind_of(const struct td_history *history,
					     const struct td_explanation *explanation)
{
	if (explanation->reason == TD_REASON_THROTTLED)
		return &td_throttling_kind;
	if (explanation->reason == TD_REASON_STOPPED || explanation->reason == TD_REASON_FROZEN)
		return &td_stop_kind;
	td_vec_each(sleep, &explanation->sleeps)
		if (td_is_d_state(&sleep->state) && !sleep->state.cut && history->has_wakeups &&
		    td_time_sub(sleep->state.end, sleep->state.ts) >= LONG_HOLD_UP)
			return &td_d_state_kind;
	if (explanation->reason == TD_REASON_RECLAIM || explanation->reason == TD_REASON_PAGE_FAULT)
		return &td_memory_stall_kind;
	if (explanation->reason == TD_REASON_LOCK)
		return &td_lock_wait_kind;
	if (explanation->reason == TD_REASON_IO || explanation->reason == TD_REASON_DIRTY_THROTTLE)
		return explanation->sleeps.count && td_is_d_state(&explanation->sleeps.at[0].state)
			       ? &td_d_state_kind
			       : NULL;
	return explanation->reason == TD_REASON_PEER ? &td_slow_reply_kind : NULL;
}

/* What a program brought on itself, or may have meant to wait for, is never critical. */
static void judge(const struct td_explanation *explanation, struct td_finding *occurrence)
{
	enum td_reason reason = explanation->reason;
	bool urgent = td_is_urgent(explanation->priority, explanation->comm);
	bool is_long = explanation->delay.stalled >= TD_NS_PER_SECOND;
	const struct td_who *culprit = explanation->culprit;
	bool own_doing =
		reason == TD_REASON_IO && (!culprit || strcmp(culprit->comm, explanation->comm) == 0);
	bool may_be_meant = own_doing || reason == TD_REASON_PEER || occurrence->kind == &td_stop_kind;
	if (reason == TD_REASON_UNKNOWN || td_is_kernel_thread(explanation->comm))
		occurrence->severity = is_long ? TD_SEVERITY_WARNING : TD_SEVERITY_INFO;
	else if ((is_long && !may_be_meant) ||
		 (urgent && reason == TD_REASON_THROTTLED && !explanation->inferred_from))
		occurrence->severity = TD_SEVERITY_CRITICAL;
	occurrence->harm *= (urgent ? 2 : 1) * (own_doing ? 0.25 : 1);
}

static struct td_error *tell(const struct td_finder_search *search, const struct td_explanation *explanation,
			     struct td_finding *finding)
{
	struct td_history *history = search->history;
	td_scoped(words) struct td_words words = { 0 };
	td_put_headline(&words.text, explanation);
	td_buf_puts(&words.text, explanation->delay.unfinished ? ", so for at least that long. " : ". ");
	TD_TRY(td_put_sentence(&words.text, history, explanation, explanation->main, NULL));
	td_buf_printf(&words.evidence, "That was from %s to %s", td_time_of(history, explanation->delay.ts),
		      td_time_of(history, td_delay_end(&explanation->delay)));
	if (explanation->blocked_in)
		td_buf_printf(&words.evidence, ", in %s", explanation->blocked_in);
	td_buf_putc(&words.evidence, '.');
	if (explanation->inferred_from)
		td_buf_printf(&words.evidence, " The reason is inferred from %s.",
			      explanation->inferred_from);
	if (explanation->reason == TD_REASON_UNKNOWN && !explanation->kernel_stack)
		td_buf_puts(&words.evidence, " Record sched_switch with -T to see where it slept.");
	td_put_delay_command(&words.command, history, explanation);
	return td_finding_tell(search->findings, finding, &words);
}

static struct td_error *report(const struct td_finder_search *search,
			       const struct td_explanation *explanation, const struct td_finding_kind *kind)
{
	const struct td_delay *delay = &explanation->delay;
	struct td_finding *finding,
		occurrence = td_finding_of(kind, TD_SEVERITY_WARNING, delay->ts, delay->dur);
	td_finding_place(&occurrence, explanation, delay->cpu);
	occurrence.reason = explanation->reason;
	if (explanation->culprit) {
		occurrence.culprit_pid = explanation->culprit->pid;
		occurrence.culprit_comm = explanation->culprit->comm;
	}
	judge(explanation, &occurrence);
	const char *cause = explanation->comm;
	td_vec_each(sleep, &explanation->sleeps)
		if (kind == &td_d_state_kind && td_is_d_state(&sleep->state) && sleep->state.blocked_function)
			cause = sleep->state.blocked_function;
	TD_TRY(td_findings_count(search->findings, &occurrence, cause, &finding));
	return finding ? tell(search, explanation, finding) : NULL;
}

static struct td_error *examine(const struct td_finder_search *search, const struct td_delay *delay)
{
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	TD_TRY(td_explain_parts(search->history, delay, &explanation));
	const struct td_finding_kind *kind = kind_of(search->history, &explanation);
	bool waits_on_purpose = kind == &td_slow_reply_kind || kind == &td_d_state_kind;
	if (!kind || (waits_on_purpose && delay->stalled < LONG_HOLD_UP))
		return NULL;
	TD_TRY(td_explanation_place(search->history, &explanation));
	return report(search, &explanation, kind);
}

TD_DEFINE_ORDER(most_stalled_first, struct td_delay,
		td_compare(b->stalled, a->stalled) ?: td_longest_delay_first(a, b));

static struct td_error *examine_all(const struct td_finder_search *search, td_delays *delays,
				    const char *what, int64_t unranked)
{
	td_vec_sort(delays, most_stalled_first);
	int64_t limit = td_history_effort(search->history) + MOST_EFFORT;
	td_vec_each(delay, delays) {
		if (td_history_effort(search->history) > limit || delay == delays->at + MOST_DELAYS) {
			unranked = td_max(unranked, delay->stalled);
			break;
		}
		if (delay == delays->at || td_longest_delay_first(delay - 1, delay))
			TD_TRY(examine(search, delay));
	}
	if (!unranked)
		return NULL;
	return td_findings_note(
		search->findings,
		"%s of %s or less were not all explained or counted; select a thread or a window to see them.",
		what, td_dur_of(search->history, unranked));
}

static struct td_error *find_in_sleeps(const struct td_finder_search *search)
{
	int64_t unranked = 0;
	struct td_delay_query query = { search->scope,
					MOST_DELAYS + 1,
					.rule = TD_STALL_REPLIES,
					.sleeps_only = true,
					.widened = true,
					.effort = td_finder_effort(search, MOST_EFFORT),
					.unranked = &unranked,
					.at_least = LONG_HOLD_UP };
	td_scoped(vec) td_delays delays = { 0 };
	TD_TRY(td_delays_worst(search->history, &query, &delays));
	bool any_urgent = false;
	td_vec_each(wait, search->waits)
		any_urgent |= td_is_urgent(wait->priority, wait->comm);
	query.realtime = true;
	query.at_least = LONG_FOR_REALTIME;
	query.effort /= 2;
	if (any_urgent || search->history->tables[TD_EVENT_PAGE_FAULT] || search->history->reclaims.count)
		TD_TRY(td_delays_worst(search->history, &query, &delays));
	return examine_all(search, &delays, "Sleeps", unranked);
}

TD_DEFINE_ORDER(longest_first, struct td_wait,
		td_compare(td_time_sub(b->end, b->ts), td_time_sub(a->end, a->ts))
			?: td_compare(a->ts, b->ts));

static struct td_error *find_throttling(const struct td_finder_search *search)
{
	const td_refills *refills;
	TD_TRY(td_history_refills(search->history, &refills));
	td_scoped(vec) td_waits waits = { 0 };
	td_vec_each(wait, search->waits)
		if (td_time_sub(wait->end, wait->ts) >= LONG_FOR_REALTIME &&
		    td_may_be_throttled(search->history, refills, wait))
			TD_TRY(td_vec_push(&waits, *wait));
	td_vec_sort(&waits, longest_first);
	td_scoped(vec) td_delays delays = { 0 };
	int64_t limit = td_history_effort(search->history) + td_finder_effort(search, MOST_EFFORT / 2);
	td_vec_each(wait, &waits) {
		if (td_history_effort(search->history) > limit)
			return examine_all(search, &delays, "Throttled waits",
					   td_time_sub(wait->end, wait->ts));
		struct td_claim claim = { 0 };
		TD_TRY(td_was_throttled(search->history, wait, &claim));
		if (claim.end <= claim.ts)
			continue;
		struct td_delay delay = td_delay_from_wait(wait);
		TD_TRY(td_delay_widen(search->history, &delay));
		TD_TRY(td_vec_push(&delays, delay));
	}
	return examine_all(search, &delays, "Throttled waits", 0);
}

/* The verdict of a delay tells all the rest. */
static struct td_error *find_in_delay(const struct td_finder_search *search)
{
	const struct td_explanation *explanation = search->explanation;
	if (kind_of(search->history, explanation) != &td_d_state_kind ||
	    explanation->delay.dur < LONG_HOLD_UP)
		return NULL;
	return report(search, explanation, &td_d_state_kind);
}

const struct td_finding_kind td_throttling_kind = { "throttling", "Throttling", 1, find_throttling };
const struct td_finding_kind td_d_state_kind = { "long_d_state", "Long D state", 1, find_in_sleeps,
						 find_in_delay };
const struct td_finding_kind td_lock_wait_kind = { "lock_wait", "Long wait for a lock", 1 };
const struct td_finding_kind td_slow_reply_kind = { "slow_reply", "Slow reply", 1 };
const struct td_finding_kind td_memory_stall_kind = { "memory_stall", "Stall for memory", 1 };
const struct td_finding_kind td_stop_kind = { "stopped", "Stopped or frozen", 1 };
