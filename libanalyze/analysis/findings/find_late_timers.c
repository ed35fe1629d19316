/* Timers of real-time threads that came late. */
#include "analysis/delay/ranking.h"
#include "analysis/findings/finders.h"

enum {
	MOST_LATE_TIMERS = 500, // each takes an explanation
};

struct td_error *td_put_late_timer_reason(struct td_buf *out, struct td_history *history,
					  const struct td_explanation *explanation,
					  const struct td_part *part)
{
	const struct td_segment *late = td_longest_segment(explanation, part);
	struct td_span_row off = { .ts = TD_UNKNOWN };
	if (late)
		TD_TRY(td_model_span_at(history->model, TD_SPAN_IRQSOFF, part->cpu, late->ts + late->dur / 2,
					&off));
	if (off.ts != TD_UNKNOWN)
		td_buf_printf(out, "Interrupts were off for %s, in %s.", td_dur_of(history, off.end - off.ts),
			      off.name ? off.name : "the kernel");
	else if (part->detail)
		td_buf_puts(out, "It is a soft timer, so it had to wait for a soft interrupt too.");
	else if (part->idle_state != TD_UNKNOWN)
		td_buf_printf(out,
			      "The trace cannot tell a slow exit from idle state %" PRId64
			      " from a stall by hardware, firmware or a hypervisor.",
			      part->idle_state);
	else if (part->pid == 0)
		td_buf_puts(out,
			    "The trace cannot tell a slow exit from idle from a stall by hardware, firmware "
			    "or a hypervisor.");
	else
		td_buf_puts(out,
			    "The trace cannot tell interrupts being off from a stall by hardware, firmware "
			    "or a hypervisor.");
	return NULL;
}

static struct td_error *find_in_delay(const struct td_finder_search *search)
{
	struct td_history *history = search->history;
	const struct td_explanation *explanation = search->explanation;
	if (explanation->delay.kind != TD_DELAY_TIMERLAT && !td_is_realtime(explanation->priority))
		return NULL;
	const struct td_segment *late = NULL;
	td_vec_each(segment, &explanation->segments) {
		const struct td_part *part = &explanation->parts.at[segment->part];
		if (part->cause == TD_CAUSE_TIMER_LATE && !part->via && !part->on_host &&
		    (!late || segment->dur > late->dur))
			late = segment;
	}
	if (!late || late->dur < TD_LATE_TIMER)
		return NULL;
	const struct td_part *part = &explanation->parts.at[late->part];
	struct td_finding occurrence =
		td_finding_of(&td_late_timer_kind, TD_SEVERITY_WARNING, late->ts, late->dur);
	td_finding_place(&occurrence, explanation, part->cpu);
	occurrence.reason = part->reason;
	struct td_finding *finding;
	TD_TRY(td_findings_count(search->findings, &occurrence, part->name ? part->name : "", &finding));
	if (!finding)
		return NULL;

	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text, "The timer that woke " TD_WHO " was due, and did not fire for %s",
		      td_who_of(explanation), td_dur_of(history, late->dur));
	if (part->pid == 0)
		td_buf_printf(&words.text, ", while CPU %" PRId64 " was idle", part->cpu);
	else if (part->name)
		td_buf_printf(&words.text, ", while " TD_WHO " ran on CPU %" PRId64, part->name, part->pid,
			      part->cpu);
	td_buf_putc(&words.text, '.');
	td_buf_printf(&words.evidence, "That was from %s to %s. ", td_time_of(history, late->ts),
		      td_time_of(history, late->ts + late->dur));
	TD_TRY(td_put_late_timer_reason(&words.evidence, history, explanation, part));
	td_put_show_command(&words.command, history, late->ts, td_delay_end(&explanation->delay));
	td_buf_printf(&words.command, " --cpu %" PRId64, part->cpu);
	return td_finding_tell(search->findings, finding, &words);
}

/* The samples of timerlat; and up to their wakeup, the waits of other real-time threads. */
static struct td_error *list_late_timers(const struct td_finder_search *search, td_delays *late)
{
	const struct td_delay_query query = { .scope = search->scope, .count = MOST_LATE_TIMERS + 1 };
	td_scoped(ranking) struct td_ranking samples = { search->history, &query, .bar = TD_LATE_TIMER };
	TD_TRY(td_rank_timerlat(&samples));
	td_vec_each(sample, &samples.best)
		TD_TRY(td_vec_push(late, sample->delay));
	td_vec_each(wait, search->waits) {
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

static struct td_error *search_late_timers(const struct td_finder_search *search)
{
	td_scoped(vec) td_delays late = { 0 };
	TD_TRY(list_late_timers(search, &late));
	if (late.count > MOST_LATE_TIMERS) {
		late.count = MOST_LATE_TIMERS;
		TD_TRY(td_findings_note(search->findings,
					"Only the worst %d late timers were examined and counted.",
					MOST_LATE_TIMERS));
	}
	td_vec_each(delay, &late)
		TD_TRY(td_search_delay(search, delay, find_in_delay));
	return NULL;
}

const struct td_finding_kind td_late_timer_kind = { "late_timer", "Late timer", 0.5, search_late_timers,
						    find_in_delay };
