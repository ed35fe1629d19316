/* Gaps in the recording. */
#include "analysis/findings/finders.h"
#include "model/suspects.h"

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
	struct td_finding occurrence = td_finding_of(
		&td_loss_kind, wrapped ? TD_SEVERITY_INFO : TD_SEVERITY_WARNING, from, td_time_sub(to, from));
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

static struct td_error *find_losses(const struct td_finder_search *search)
{
	td_scoped(vec) td_loss_summaries losses = { 0 };
	TD_TRY(td_history_sum_losses(search->history, search->scope, &losses));
	td_vec_each(loss, &losses)
		TD_TRY(report_losses(search, loss));
	return NULL;
}

static struct td_error *find_if_they_hid_time(const struct td_finder_search *search)
{
	td_vec_each(part, &search->explanation->parts)
		if (part->cause == TD_CAUSE_UNKNOWN && strcmp(part->detail, td_events_lost) == 0)
			return find_losses(search);
	return NULL;
}

/* They harm the answers, and no thread. */
const struct td_finding_kind td_loss_kind = {
	"lost_events", "Lost events", 0, find_losses, find_if_they_hid_time, .in_ticks = true,
};
