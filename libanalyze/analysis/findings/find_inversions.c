/*
 * Priority inversion: a real-time thread sleeps until a less urgent one wakes it, and that one is kept from
 * running by a third, which is also less urgent than the sleeper.
 */
#include "analysis/delay/stall.h"
#include "analysis/findings/finders.h"

/* Each sleep takes an explanation, so the longest come first, and this much effort ends the search. */
static const int64_t MOST_EFFORT = 600000;

#define GRAVE_INVERSION (1 * TD_MILLISECONDS)

struct inversion {
	const struct td_own_sleep *sleep;
	const struct td_part *culprit; // the one that took the most
	int64_t culprit_time, time;
	const char *place; // the call that it slept in, or NULL
	bool on_lock;
};

static bool inverts(const struct td_part *part, int64_t priority)
{
	return part->cause == TD_CAUSE_THREAD && !part->on_host && part->via && part->priority > priority &&
	       part->waiter_priority > priority;
}

static struct td_error *measure(const struct td_explanation *explanation, struct inversion *inversion)
{
	const struct td_state *state = &inversion->sleep->state;
	td_scoped(free) int64_t *times = NULL; // by part
	size_t first = td_vec_bisect(segment, &explanation->segments, segment->ts < state->ts);
	for (size_t i = first; i < explanation->segments.count; i++) {
		const struct td_segment *segment = &explanation->segments.at[i];
		const struct td_part *part = &explanation->parts.at[segment->part];
		if (segment->ts >= state->end)
			break;
		if (!inverts(part, inversion->sleep->priority))
			continue;
		times = times ?: TD_NEED(calloc(explanation->parts.count, sizeof(*times)));
		inversion->time += segment->dur;
		times[segment->part] += segment->dur;
		if (times[segment->part] > inversion->culprit_time) {
			inversion->culprit = part;
			inversion->culprit_time = times[segment->part];
		}
	}
	return NULL;
}

static struct td_error *find_place(struct td_history *history, int64_t utid, struct inversion *inversion)
{
	const struct td_state *state = &inversion->sleep->state;
	struct td_span_row lock, syscall;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_LOCK, utid, state->ts, &lock));
	TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, utid, state->ts, &syscall));
	const char *place = state->blocked_function ? state->blocked_function : syscall.name;
	inversion->place = place;
	inversion->on_lock = lock.ts != TD_UNKNOWN || state->name[0] == 'D' ||
			     (place && (strstr(place, "futex") || strstr(place, "mutex")));
	return NULL;
}

static void put_evidence(struct td_buf *out, const struct td_history *history,
			 const struct inversion *inversion)
{
	const struct td_state *state = &inversion->sleep->state;
	td_buf_printf(out, "It slept in state %s", state->name);
	if (inversion->place)
		td_buf_printf(out, ", in %s,", inversion->place);
	td_buf_printf(
		out, " from %s to %s. For %s of that (%s), less urgent threads kept its wakers from running.",
		td_time_of(history, state->ts), td_time_of(history, state->end),
		td_dur_of(history, inversion->time),
		td_share_text(inversion->time, state->end - state->ts).text);
	td_buf_puts(out, inversion->on_lock
				 ? " If it waited for a lock, priority inheritance would prevent this."
				 : " Nothing shows that it waited for a lock: it may have waited for work.");
}

static struct td_error *report(const struct td_finder_search *search,
			       const struct td_explanation *explanation, const struct inversion *inversion,
			       bool sure)
{
	bool grave = sure && (search->history->ticks || inversion->time >= GRAVE_INVERSION);
	enum td_severity severity = grave ? TD_SEVERITY_CRITICAL : TD_SEVERITY_WARNING;
	const struct td_history *history = search->history;
	const struct td_state *state = &inversion->sleep->state;
	const struct td_part *culprit = inversion->culprit;
	struct td_finding occurrence =
		td_finding_of(&td_inversion_kind, severity, state->ts, inversion->time);
	td_finding_place(&occurrence, explanation, culprit->cpu);
	occurrence.doubtful = !sure;
	occurrence.reason = culprit->reason;
	occurrence.culprit_pid = culprit->pid;
	occurrence.culprit_comm = culprit->name;
	struct td_finding *finding;
	TD_TRY(td_findings_count(search->findings, &occurrence, explanation->comm, &finding));
	if (!finding)
		return NULL;

	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text, TD_WHO_WITH_PRIORITY ", waited for " TD_WHO_WITH_PRIORITY,
		      td_who_of(explanation), td_priority_text(inversion->sleep->priority).text,
		      td_who_of(culprit->via), td_priority_text(culprit->waiter_priority).text);
	td_buf_printf(&words.text,
		      ", while " TD_WHO_WITH_PRIORITY ", kept that thread off CPU %" PRId64 " for %s.",
		      culprit->name, culprit->pid, td_priority_text(culprit->priority).text, culprit->cpu,
		      td_dur_of(history, inversion->culprit_time));
	put_evidence(&words.evidence, history, inversion);
	td_put_why_command(&words.command, history, explanation->pid, state->ts);
	return td_finding_tell(search->findings, finding, &words);
}

/*
 * A sleep for work looks like one for a lock. So a tenth of the sleep is enough only with a sign of a lock,
 * or where the call is unknown and the third thread's priority lies between the two; otherwise it takes half.
 */
static struct td_error *judge(const struct td_finder_search *search, const struct td_explanation *explanation,
			      const struct td_own_sleep *sleep)
{
	struct inversion inversion = { .sleep = sleep };
	TD_TRY(measure(explanation, &inversion));
	int64_t length = td_time_sub(sleep->state.end, sleep->state.ts);
	if (!inversion.culprit || inversion.time < length / 10 ||
	    (!search->history->ticks && inversion.time < TD_SHORTEST_INVERSION))
		return NULL;
	TD_TRY(find_place(search->history, explanation->delay.utid, &inversion));
	bool between = inversion.culprit->priority < inversion.culprit->waiter_priority;
	if (inversion.time < length / 2 && !inversion.on_lock && (inversion.place || !between))
		return NULL;
	return report(search, explanation, &inversion, inversion.on_lock || between);
}

static struct td_error *find_in_delay(const struct td_finder_search *search)
{
	const struct td_explanation *explanation = search->explanation;
	td_vec_each(sleep, &explanation->sleeps)
		if (td_is_urgent(sleep->priority, explanation->comm) && sleep->state.name &&
		    !td_sleep_is_idle(sleep->state.name, explanation->comm))
			TD_TRY(judge(search, explanation, sleep));
	return NULL;
}

/* A real-time thread's sleep that another thread ended, if it is long enough to hold an inversion. */
static struct td_error *suspect_sleep(struct td_history *history, const struct td_wait *wait,
				      td_delays *suspects)
{
	struct td_state sleep;
	TD_TRY(td_history_state(history, wait->utid, td_time_sub(wait->ts, 1), &sleep));
	int64_t dur = td_time_sub(sleep.end, sleep.ts);
	if (sleep.activity != TD_ASLEEP || sleep.cut || !sleep.name ||
	    td_sleep_is_idle(sleep.name, wait->comm) || (!history->ticks && dur < TD_SHORTEST_INVERSION))
		return NULL;
	struct td_delay delay = {
		.kind = TD_DELAY_SLEEP, .utid = wait->utid, .ts = sleep.ts, .dur = dur, .cpu = wait->cpu
	};
	return td_vec_push(suspects, delay);
}

static struct td_error *examine_sleep(const struct td_finder_search *search, struct td_stalls *stalls,
				      const struct td_delay *delay)
{
	// The chain's waits for a CPU bound the inversion, and cost far less to find.
	struct td_history *history = search->history;
	struct td_state sleep;
	int64_t stalled;
	TD_TRY(td_history_state(history, delay->utid, delay->ts, &sleep));
	TD_TRY(td_chain_stall(stalls, delay->utid, &sleep, &stalled));
	if (stalled < delay->dur / 10 || (!history->ticks && stalled < TD_SHORTEST_INVERSION))
		return NULL;
	return td_search_delay(search, delay, find_in_delay);
}

static struct td_error *search_inversions(const struct td_finder_search *search)
{
	struct td_history *history = search->history;
	td_scoped(vec) td_delays suspects = { 0 };
	td_vec_each(wait, search->waits)
		if (td_is_urgent(wait->priority, wait->comm) && !wait->by_timer && wait->waker != TD_UNKNOWN)
			TD_TRY(suspect_sleep(history, wait, &suspects));
	td_vec_sort(&suspects, td_longest_delay_first);
	td_scoped(stalls) struct td_stalls stalls = { history, TD_STALL_STARVED };
	int64_t limit = td_stalls_effort(&stalls) + td_finder_effort(search, MOST_EFFORT);
	td_vec_each(delay, &suspects) {
		if (td_stalls_effort(&stalls) > limit)
			return td_findings_note(
				search->findings,
				"Sleeps of %s or less were not all searched for inversions; select a "
				"thread or a window to search them.",
				td_dur_of(history, delay->dur));
		TD_TRY(examine_sleep(search, &stalls, delay));
	}
	return NULL;
}

const struct td_finding_kind td_inversion_kind = {
	"priority_inversion", "Priority inversion", 4, search_inversions, find_in_delay, .in_ticks = true,
};
