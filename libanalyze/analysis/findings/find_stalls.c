/* Time that no other thread took: timers that came late, long D states, and gaps in the recording. */
#include "analysis/findings/finders.h"
#include "model/suspects.h"

/* The longest stretch of @part. */
static const struct td_segment *longest_segment(const struct td_explanation *explanation,
						const struct td_part *part)
{
	const struct td_segment *longest = NULL;
	td_vec_each(segment, &explanation->segments)
		if (&explanation->parts.at[segment->part] == part &&
		    (!longest || segment->dur > longest->dur))
			longest = segment;
	return longest;
}

struct td_error *td_put_late_timer_reason(struct td_buf *out, const struct td_ledger *ledger,
					  const struct td_part *part)
{
	const struct td_segment *late = longest_segment(ledger->explanation, part);
	struct td_span_row off = { .ts = TD_UNKNOWN };
	if (late)
		TD_TRY(td_model_span_at(ledger->history->model, TD_SPAN_IRQSOFF, part->cpu,
					late->ts + late->dur / 2, &off));
	if (off.ts != TD_UNKNOWN)
		td_buf_printf(out, "Interrupts were off for %s, in %s.",
			      td_dur_of(ledger->history, off.end - off.ts),
			      off.name ? off.name : "the kernel");
	else if (part->detail)
		td_buf_puts(out, "It is a soft timer, so it had to wait for a soft interrupt too.");
	else if (part->pid == 0)
		td_buf_puts(out,
			    "The trace cannot tell a slow exit from idle from a stall by hardware, firmware "
			    "or a hypervisor.");
	else
		td_buf_puts(out,
			    "The trace cannot tell interrupts being off from a stall by hardware, firmware "
			    "or a hypervisor.");
	if (ledger->explanation->delay.kind != TD_DELAY_TIMERLAT &&
	    !td_is_realtime(ledger->explanation->priority))
		td_buf_puts(out, " Timer slack may be part of it.");
	return NULL;
}

struct td_error *td_find_late_timer(const struct td_finder_search *search, const struct td_ledger *ledger)
{
	const struct td_history *history = search->history;
	const struct td_explanation *explanation = ledger->explanation;
	if (explanation->delay.kind != TD_DELAY_TIMERLAT && !td_is_realtime(explanation->priority))
		return NULL;
	const struct td_segment *late = NULL;
	td_vec_each(segment, &explanation->segments) {
		const struct td_part *part = &explanation->parts.at[segment->part];
		if (part->cause == TD_CAUSE_TIMER_LATE && !part->via && (!late || segment->dur > late->dur))
			late = segment;
	}
	if (!late || late->dur < TD_LATE_TIMER)
		return NULL;
	const struct td_part *part = &explanation->parts.at[late->part];
	struct td_finding occurrence =
		td_finding_of(TD_FINDING_LATE_TIMER, TD_SEVERITY_WARNING, late->ts, late->dur);
	td_finding_place(&occurrence, explanation, part);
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
	TD_TRY(td_put_late_timer_reason(&words.evidence, ledger, part));
	td_put_show_command(&words.command, history, late->ts, td_delay_end(&explanation->delay));
	td_buf_printf(&words.command, " --cpu %" PRId64, part->cpu);
	return td_finding_tell(search->findings, finding, &words);
}

struct td_error *td_find_long_d_state(const struct td_finder_search *search, int64_t utid,
				      const struct td_state *state)
{
	struct td_history *history = search->history;
	int64_t dur = td_time_sub(state->end, state->ts);
	// Kernels before 4.14 print an idle kernel thread as D|N.
	if (state->cut || !state->name || state->name[0] != 'D' || strchr(state->name, 'N') ||
	    dur < TD_LONG_D_STATE)
		return NULL;
	struct td_who who;
	TD_TRY(td_history_who(history, utid, state->end, &who));
	if (!td_ranges_hold(&search->scope->pids, who.pid) || !td_scope_has_comm(search->scope, who.comm))
		return NULL;
	enum td_severity severity = dur >= TD_NS_PER_SECOND ? TD_SEVERITY_WARNING : TD_SEVERITY_INFO;
	struct td_finding *finding,
		occurrence = td_finding_of(TD_FINDING_LONG_D_STATE, severity, state->ts, dur);
	occurrence.utid = utid;
	occurrence.pid = who.pid;
	occurrence.comm = who.comm;
	TD_TRY(td_findings_count(search->findings, &occurrence,
				 state->blocked_function ? state->blocked_function : who.comm, &finding));
	if (!finding)
		return NULL;

	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text, TD_WHO " slept uninterruptibly for %s%s", td_who_of(&who),
		      state->open ? "at least " : "", td_dur_of(history, dur));
	if (state->blocked_function)
		td_buf_printf(&words.text, ", in %s", state->blocked_function);
	td_buf_putc(&words.text, '.');
	td_buf_printf(&words.evidence, "It was in state %s from %s to %s.%s", state->name,
		      td_time_of(history, state->ts),
		      state->open ? "the end of the trace" : td_time_of(history, state->end),
		      state->blocked_function ? "" : " Record sched_switch with -T to see where.");
	td_put_why_command(&words.command, history, who.pid, state->ts);
	return td_finding_tell(search->findings, finding, &words);
}

static const char *loss_sentence(const char *kind)
{
	if (strcmp(kind, "overwritten") == 0)
		return "The ring buffer wrapped, so the oldest events are gone";
	return strcmp(kind, "damaged") == 0 ? "Parts of the file are damaged"
					    : "The kernel dropped events in mid-trace";
}

static struct td_error *report_losses(const struct td_finder_search *search,
				      const struct td_loss_summary *loss)
{
	const struct td_history *history = search->history;
	const char *kind = loss->kind;
	int64_t gaps = loss->gaps, counted = loss->counted, from = loss->ts, to = loss->end;
	bool wrapped = strcmp(kind, "overwritten") == 0;
	struct td_finding occurrence =
		td_finding_of(TD_FINDING_LOST_EVENTS, wrapped ? TD_SEVERITY_INFO : TD_SEVERITY_WARNING, from,
			      td_time_sub(to, from));
	struct td_finding *finding;
	TD_TRY(td_findings_count(search->findings, &occurrence, kind, &finding));
	if (!finding)
		return NULL;
	finding->count = gaps;

	td_scoped(words) struct td_words words = { 0 };
	td_buf_puts(&words.text, loss_sentence(kind));
	if (counted)
		td_buf_printf(&words.text, ": %s%s events", counted < gaps ? "at least " : "",
			      td_count_text(loss->events).text);
	td_buf_puts(&words.text, ". A delay that overlaps a gap is not judged.");
	td_buf_printf(&words.evidence, "%s %s between %s and %s, on CPU %s.%s", td_count_text(gaps).text,
		      gaps == 1 ? "gap lies" : "gaps lie", td_time_of(history, from), td_time_of(history, to),
		      loss->cpus,
		      strcmp(kind, "damaged") == 0 ? ""
						   : " Record with a larger buffer (-b), or fewer events.");
	td_put_show_command(&words.command, history, from, to);
	return td_finding_tell(search->findings, finding, &words);
}

struct td_error *td_find_losses(const struct td_finder_search *search)
{
	td_scoped(vec) td_loss_summaries losses = { 0 };
	TD_TRY(td_history_sum_losses(search->history, search->scope, &losses));
	td_vec_each(loss, &losses)
		TD_TRY(report_losses(search, loss));
	return NULL;
}
