#include "analysis/findings/search.h"

#include "analysis/findings/finders.h"
#include "model/host.h"

/* docs/findings.md lists them in this order. */
const struct td_finding_kind *const td_finding_kinds[] = {
	&td_inversion_kind,    &td_throttling_kind,   &td_d_state_kind,	  &td_lock_wait_kind,
	&td_slow_reply_kind,   &td_memory_stall_kind, &td_stop_kind,	  &td_stolen_time_kind,
	&td_hog_kind,	       &td_idle_cpu_kind,     &td_imbalance_kind, &td_storm_kind,
	&td_long_handler_kind, &td_late_timer_kind,   &td_loss_kind,	  NULL,
};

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
	return td_note_host(search->history, search->findings);
}

struct td_error *td_note_host(struct td_history *history, struct td_findings *findings)
{
	if (!td_history_lacks_host(history))
		return NULL;
	return td_findings_note(findings,
				"This is a guest, recorded together with its host. Add --host and the "
				"host's trace to see the time that the host took.");
}

static struct td_error *run_finders(const struct td_finder_search *search)
{
	for (const struct td_finding_kind *const *kind = td_finding_kinds; *kind; kind++) {
		td_finder *find = search->explanation ? (*kind)->in_delay : (*kind)->in_trace;
		if (find && ((*kind)->in_ticks || !search->history->ticks))
			TD_TRY(find(search));
	}
	return NULL;
}

struct td_error *td_findings_of_history(struct td_history *history, const struct td_scope *scope,
					struct td_findings *findings)
{
	td_scoped(vec) td_waits waits = { 0 };
	TD_TRY(td_notable_waits_read(history, scope, findings, &waits));
	const struct td_finder_search search = { history, scope, findings, &waits };
	TD_TRY(note_blind_spots(&search));
	TD_TRY(run_finders(&search));
	return td_findings_close(findings, 0);
}

struct td_error *td_findings_search(struct td_db *db, const struct td_scope *scope,
				    struct td_findings *findings)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(db, &history));
	return td_findings_of_history(history, scope, findings);
}

struct td_error *td_findings_of_delay(struct td_history *history, const struct td_explanation *explanation,
				      struct td_findings *findings)
{
	const struct td_delay *delay = &explanation->delay;
	const struct td_scope window = { .from = delay->ts,
					 .to = td_delay_end(delay),
					 .buffer_id = TD_UNKNOWN };
	TD_TRY(run_finders(
		&(struct td_finder_search){ history, &window, findings, &explanation->waits, explanation }));
	return td_findings_close(findings, delay->dur / 10);
}
