/* Searching a whole trace: choosing what each finder gets to see. */
#include "analysis/causes/thread_roles.h"
#include "analysis/delay/stall.h"
#include "analysis/delay/timerlat.h"
#include "analysis/findings/finders.h"
#include "model/suspects.h"

/* Inversions and late timers take an explanation each, so the longest come first, and these end the search.
 */
enum {
	MOST_EFFORT = 600000,
	MOST_LATE_TIMERS = 500,
};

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

static struct td_error *examine_sleep(const struct td_finder_search *search, const struct td_delay *delay)
{
	// The chain's waits for a CPU bound the inversion, and cost far less to find.
	struct td_history *history = search->history;
	struct td_state sleep;
	int64_t stalled = 0;
	TD_TRY(td_history_state(history, delay->utid, delay->ts, &sleep));
	TD_TRY(td_chain_stall(history, delay->utid, &sleep, &stalled));
	if (stalled < delay->dur / 10 || (!history->ticks && stalled < TD_SHORTEST_INVERSION))
		return NULL;
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	TD_TRY(td_charge_delay(history, delay, &explanation, &ledger));
	return td_find_inversions(search, &ledger);
}

static struct td_error *search_inversions(const struct td_finder_search *search, const td_waits *waits)
{
	struct td_history *history = search->history;
	td_scoped(vec) td_delays suspects = { 0 };
	td_vec_each(wait, waits)
		if (td_is_urgent(wait->priority, wait->comm) && !wait->by_timer && wait->waker != TD_UNKNOWN)
			TD_TRY(suspect_sleep(history, wait, &suspects));
	td_vec_sort(&suspects, td_longest_delay_first);
	int64_t limit = td_history_effort(history) + MOST_EFFORT;
	td_vec_each(delay, &suspects) {
		if (td_history_effort(history) > limit)
			return td_findings_note(
				search->findings,
				"Sleeps of %s or less were not all searched for inversions; select a "
				"thread or a window to search them.",
				td_dur_of(history, delay->dur));
		TD_TRY(examine_sleep(search, delay));
	}
	return NULL;
}

/* The samples of timerlat; and up to their wakeup, the waits of other real-time threads. */
static struct td_error *list_late_timers(const struct td_finder_search *search, const td_waits *waits,
					 td_delays *late)
{
	const struct td_delay_query query = { .scope = search->scope, .count = MOST_LATE_TIMERS + 1 };
	struct td_ranking samples = { .history = search->history, .query = &query, .bar = TD_LATE_TIMER };
	struct td_error *error = td_rank_timerlat(&samples);
	for (size_t i = 0; i < samples.best.count && !error; i++)
		error = td_vec_push(late, samples.best.at[i].delay);
	td_vec_free(&samples.best);
	TD_TRY(error);
	td_vec_each(wait, waits) {
		struct td_delay delay = td_delay_from_wait(wait);
		delay.dur = td_time_sub(wait->ts, wait->due);
		bool sampled =
			search->history->tables[TD_EVENT_TIMERLAT] && td_is_bound_kernel_thread(wait->comm);
		if (td_is_urgent(wait->priority, wait->comm) && delay.dur >= TD_LATE_TIMER && !sampled)
			TD_TRY(td_vec_push(late, delay));
	}
	td_vec_sort(late, td_longest_delay_first);
	return NULL;
}

static struct td_error *search_late_timers(const struct td_finder_search *search, const td_waits *waits)
{
	td_scoped(vec) td_delays late = { 0 };
	TD_TRY(list_late_timers(search, waits, &late));
	if (late.count > MOST_LATE_TIMERS) {
		late.count = MOST_LATE_TIMERS;
		TD_TRY(td_findings_note(search->findings,
					"Only the worst %d late timers were examined and counted.",
					MOST_LATE_TIMERS));
	}
	td_vec_each(delay, &late) {
		td_scoped(explanation) struct td_explanation explanation = { 0 };
		td_scoped(ledger) struct td_ledger ledger = { 0 };
		TD_TRY(td_charge_delay(search->history, delay, &explanation, &ledger));
		TD_TRY(td_find_late_timer(search, &ledger));
	}
	return NULL;
}

static struct td_error *search_waits(const struct td_finder_search *search)
{
	td_scoped(vec) td_waits waits = { 0 };
	TD_TRY(td_history_notable_waits(search->history, search->scope,
					search->history->ticks ? INT64_MAX : TD_SHORTEST_IDLE_WAIT,
					TD_LATE_TIMER, &waits));
	TD_TRY(search_inversions(search, &waits));
	if (search->history->ticks)
		return NULL;
	TD_TRY(search_late_timers(search, &waits));
	return td_find_in_waits(search, &waits);
}

static struct td_error *search_d_states(const struct td_finder_search *search)
{
	td_scoped(vec) td_suspects sleeps = { 0 };
	TD_TRY(td_history_long_d_states(search->history, search->scope, TD_LONG_D_STATE, &sleeps));
	td_vec_each(sleep, &sleeps) {
		struct td_state state;
		TD_TRY(td_history_state(search->history, sleep->utid, sleep->ts, &state));
		TD_TRY(td_find_long_d_state(search, sleep->utid, &state));
	}
	return NULL;
}

static struct td_error *note_blind_spots(const struct td_finder_search *search)
{
	const struct td_history *history = search->history;
	if (history->ticks)
		TD_TRY(td_findings_note(search->findings,
					"The clock counts ticks, so only inversions and lost "
					"events were looked for."));
	if (!history->has_slices || !history->has_wakeups)
		TD_TRY(td_findings_note(
			search->findings,
			"To look for inversions, hogs, idle CPUs and D states in full, record with "
			"-e sched_switch -e sched_waking -e sched_wakeup -e sched_migrate_task."));
	if (!td_history_has_spans(history, TD_SPAN_IRQ))
		TD_TRY(td_findings_note(search->findings,
					"The trace has no hard interrupts to search for storms and long "
					"handlers; record with -e irq, and on x86 -e irq_vectors too."));
	return NULL;
}

struct td_error *td_findings_search(struct td_db *db, const struct td_scope *scope,
				    struct td_findings *findings)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(db, &history));
	const struct td_finder_search search = { history, scope, findings };
	TD_TRY(note_blind_spots(&search));
	TD_TRY(search_waits(&search));
	if (!history->ticks) {
		TD_TRY(td_find_in_interrupts(&search));
		// Without wakeups, the end of a sleep is not known.
		if (history->has_wakeups)
			TD_TRY(search_d_states(&search));
	}
	TD_TRY(td_find_losses(&search));
	return td_findings_close(findings, 0);
}
