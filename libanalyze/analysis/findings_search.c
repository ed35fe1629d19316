/* Searching a whole trace: choosing what each finder gets to see. */
#include "analysis/finders.h"
#include "analysis/ranking.h"

/* Inversions and late timers take an explanation each, so the longest come first, and this ends the search.
 */
static const int64_t MOST_EFFORT = 600000;
static const int64_t EXPLANATION_EFFORT = 20;

/* The waits in scope that also meet @condition. */
static struct td_error *select_waits(const struct td_search *search, const char *condition, td_waits *waits)
{
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(search->scope,
		       &(struct td_scope_columns){ "ts", "dur", "pid", "comm", "cpu", "buffer_id" }, &where);
	TD_TRY(td_buf_check(&where));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(search->history->db->sqlite, &rows,
			      "SELECT " TD_WAIT_COLUMNS " FROM sched_wait WHERE (%s) AND quality != 'cut'%s",
			      condition, td_buf_text(&where)));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_wait wait;
		TD_TRY(td_wait_read(search->history, rows, &wait));
		TD_TRY(td_vec_push(waits, wait));
	}
	return error;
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
	struct td_delay delay = { TD_DELAY_SLEEP, wait->utid, sleep.ts, dur, wait->cpu, dur, false };
	return td_vec_push(suspects, delay);
}

static struct td_error *suspect_timer(const struct td_wait *wait, td_delays *suspects)
{
	struct td_delay until_woken = td_delay_from_wait(wait);
	until_woken.dur = td_time_sub(wait->ts, wait->due);
	return td_vec_push(suspects, until_woken);
}

static struct td_error *list_suspects(const struct td_search *search, const td_waits *waits,
				      td_delays *suspects)
{
	struct td_history *history = search->history;
	td_vec_each(wait, waits) {
		if (!td_is_realtime(wait->priority))
			continue;
		if (!wait->by_timer && wait->waker_context && strcmp(wait->waker_context, "task") == 0)
			TD_TRY(suspect_sleep(history, wait, suspects));
		if (!history->tables[TD_EVENT_TIMERLAT] && td_time_sub(wait->ts, wait->due) >= TD_LATE_TIMER)
			TD_TRY(suspect_timer(wait, suspects));
	}
	const struct td_delay_query query = { .scope = search->scope,
					      .count = MOST_EFFORT / EXPLANATION_EFFORT };
	struct td_ranking samples = { .history = history, .query = &query, .bar = TD_LATE_TIMER };
	struct td_error *error = td_rank_timerlat(&samples);
	for (size_t i = 0; i < samples.best.count && !error; i++)
		error = td_vec_push(suspects, samples.best.at[i].delay);
	td_vec_free(&samples.best);
	return error;
}

static struct td_error *examine(const struct td_search *search, const struct td_delay *delay)
{
	struct td_history *history = search->history;
	if (delay->kind == TD_DELAY_SLEEP) {
		// The chain's waits for a CPU bound the inversion, and cost far less to find.
		struct td_state sleep;
		int64_t stalled = 0;
		TD_TRY(td_history_state(history, delay->utid, delay->ts, &sleep));
		TD_TRY(td_chain_stall(history, delay->utid, &sleep, &stalled));
		if (stalled < delay->dur / 10 || (!history->ticks && stalled < TD_SHORTEST_INVERSION))
			return NULL;
	}
	history->effort += EXPLANATION_EFFORT;
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	TD_TRY(td_charge_delay(history, delay, &explanation, &ledger));
	if (delay->kind == TD_DELAY_SLEEP)
		return td_find_inversions(search, &ledger);
	return td_find_late_timer(search, &ledger);
}

static int longest_first(const void *left, const void *right)
{
	const struct td_delay *a = left, *b = right;
	return a->dur != b->dur ? td_compare(b->dur, a->dur) : td_compare(a->ts, b->ts);
}

static struct td_error *examine_suspects(const struct td_search *search, const td_waits *waits)
{
	struct td_history *history = search->history;
	td_scoped(vec) td_delays suspects = { 0 };
	TD_TRY(list_suspects(search, waits, &suspects));
	td_vec_sort(&suspects, longest_first);
	int64_t limit = history->effort + MOST_EFFORT;
	td_vec_each(delay, &suspects) {
		if (history->effort > limit)
			return td_findings_note(
				search->findings,
				"Delays of %s or less were not all searched for inversions and late "
				"timers: select a thread or a window to search them.",
				td_dur_of(history, delay->dur));
		TD_TRY(examine(search, delay));
	}
	return NULL;
}

static struct td_error *search_waits(const struct td_search *search)
{
	td_scoped(buf) struct td_buf condition = { 0 };
	td_sql_append(&condition,
		      "dur IS NULL OR dur >= %lld OR priority < %d AND (waker_utid NOT NULL OR "
		      "expiry_ts <= ts - %lld)",
		      search->history->ticks ? INT64_MAX : TD_SHORTEST_IDLE_WAIT, TD_FIRST_NORMAL_PRIORITY,
		      TD_LATE_TIMER);
	TD_TRY(td_buf_check(&condition));
	td_scoped(vec) td_waits waits = { 0 };
	TD_TRY(select_waits(search, condition.data, &waits));
	TD_TRY(examine_suspects(search, &waits));
	return search->history->ticks ? NULL : td_find_in_waits(search, &waits);
}

static struct td_error *search_d_states(const struct td_search *search)
{
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(search->scope,
		       &(struct td_scope_columns){
			       .ts = "ts", .dur = "dur", .cpu = "cpu", .buffer_id = "buffer_id" },
		       &where);
	TD_TRY(td_buf_check(&where));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(search->history->db->sqlite, &rows,
			      "SELECT utid, ts FROM thread_state WHERE (dur >= %lld OR dur IS NULL) AND "
			      "state GLOB 'D*'%s",
			      TD_LONG_D_STATE, td_buf_text(&where)));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_state state;
		int64_t utid = sqlite3_column_int64(rows, 0);
		TD_TRY(td_history_state(search->history, utid, sqlite3_column_int64(rows, 1), &state));
		TD_TRY(td_find_long_d_state(search, utid, &state));
	}
	return error;
}

static struct td_error *note_blind_spots(const struct td_search *search)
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
	if (!td_history_has_interrupts(history))
		TD_TRY(td_findings_note(search->findings,
					"To look for interrupt storms and long handlers, record "
					"with -e irq, and on x86 -e irq_vectors."));
	return NULL;
}

struct td_error *td_findings_search(struct td_db *db, const struct td_scope *scope,
				    struct td_findings *findings)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(db, &history));
	const struct td_search search = { history, scope, findings };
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
