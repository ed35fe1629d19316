/* Time in which a virtual CPU wanted to run, and the host ran something else. */
#include "analysis/findings/finders.h"
#include "model/host.h"

#define LONG_STEAL (10 * TD_MILLISECONDS)
#define GRAVE_STEAL (100 * TD_MILLISECONDS)

enum {
	NOTABLE_FRACTION = 10, // a tenth of the selected time
};

static struct td_error *report(const struct td_finder_search *search, const struct td_steal *steal,
			       int64_t span)
{
	struct td_history *history = search->history;
	const struct td_delay longest = { TD_DELAY_WINDOW, td_history_cpu(history, steal->cpu)->host_utid,
					  steal->max_ts, steal->max, TD_UNKNOWN };
	td_scoped(explanation) struct td_explanation on_host = { 0 };
	TD_TRY(td_explain_parts(history->host, &longest, &on_host));
	bool grave = steal->max >= GRAVE_STEAL || steal->total >= span / 2;
	struct td_finding *finding,
		occurrence = td_finding_of(&td_stolen_time_kind,
					   grave ? TD_SEVERITY_CRITICAL : TD_SEVERITY_WARNING, steal->max_ts,
					   steal->max);
	occurrence.cpu = steal->cpu;
	occurrence.reason = TD_REASON_HOST;
	occurrence.harm = (double)steal->total;
	if (on_host.culprit) {
		occurrence.culprit_pid = on_host.culprit->pid;
		occurrence.culprit_comm = on_host.culprit->comm;
	}
	TD_TRY(td_findings_count(search->findings, &occurrence,
				 occurrence.culprit_comm ?: td_reason_name(on_host.reason), &finding));
	if (!finding)
		return NULL;
	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text, "The host kept virtual CPU %" PRId64 " from running for %s on end",
		      steal->cpu, td_dur_of(history, steal->max));
	if (on_host.parts.count)
		td_buf_printf(&words.text, " (%s)", on_host.parts.at[0].label);
	td_buf_putc(&words.text, '.');
	td_buf_printf(&words.evidence,
		      "Its thread on the host, pid %" PRId64 ", waited %s times, for %s (%s) in all.",
		      steal->host_pid, td_count_text(steal->count).text, td_dur_of(history, steal->total),
		      td_share_text(steal->total, span).text);
	td_put_tdwhy(&words.command, history);
	td_buf_printf(&words.command, " --on-cpu %" PRId64 " --from %s --to %s", steal->cpu,
		      td_time_of(history, longest.ts), td_time_of(history, td_delay_end(&longest)));
	return td_finding_tell(search->findings, finding, &words);
}

static struct td_error *find_stolen_time(const struct td_finder_search *search)
{
	const struct td_history *history = search->history;
	int64_t span = td_time_sub(td_min(search->scope->to, history->last_ts),
				   td_max(search->scope->from, history->first_ts));
	td_scoped(vec) td_steals steals = { 0 };
	TD_TRY(td_steal_measure(search->history, search->scope, &steals));
	td_vec_each(steal, &steals)
		if (steal->max >= LONG_STEAL ||
		    (steal->total >= LONG_STEAL && steal->total >= span / NOTABLE_FRACTION))
			TD_TRY(report(search, steal, span));
	return NULL;
}

const struct td_finding_kind td_stolen_time_kind = { "stolen_time", "Stolen time", 1, find_stolen_time };
