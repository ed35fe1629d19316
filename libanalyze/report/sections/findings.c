/* What is wrong in the trace, the gravest first. */
#include "analysis/findings/finders.h"
#include "analysis/findings/search.h"
#include "model/host.h"
#include "report/report.h"
#include "report/why/incident_list.h"
#include "report/why/why_tables.h"

enum {
	FINDINGS_IN_FULL = 4, // the others get a row each, and no place in the summary
};

static void add_callout(struct td_document *document, const struct td_finding *finding, size_t incident)
{
	static const enum td_tone tones[] = {
		[TD_SEVERITY_INFO] = TD_TONE_NOTE,
		[TD_SEVERITY_WARNING] = TD_TONE_WARNING,
		[TD_SEVERITY_CRITICAL] = TD_TONE_BAD,
	};
	td_document_add(
		document,
		(struct td_block){
			TD_BLOCK_CALLOUT, .title = finding->kind->title,
			.key = incident ? td_document_string(document, "incident-%zu", incident) : NULL,
			.text = finding->text,
			.detail = incident ? td_document_string(document, "%s Incident %zu explains it.",
								finding->evidence, incident)
					   : finding->evidence,
			.command = finding->command, .tone = tones[finding->severity],
			.audience = TD_FOR_PEOPLE, .summary = 1 });
}

static struct td_error *add_others(struct td_document *document, const struct td_findings *findings,
				   const char *command)
{
	static const struct td_column columns[] = { { "severity" }, { "kind" }, { "text" } };
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), false, &table));
	for (size_t i = FINDINGS_IN_FULL; i < findings->list.count; i++) {
		const struct td_finding *finding = &findings->list.at[i];
		TD_TRY(td_table_add_row(table,
					TD_ROW(td_text(td_severity_name(finding->severity)),
					       td_text(finding->kind->title), td_text(finding->text))));
	}
	const char *title = td_document_string(document, "And %zu more", td_table_row_count(table));
	td_document_add(document,
			(struct td_block){ TD_BLOCK_COMMAND,
					   .text = td_document_string(document, "%s.", title),
					   .command = command, .audience = TD_FOR_SUMMARY, .summary = 1 });
	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, .title = title, .table = td_take(table),
						     .command = command, .audience = TD_FOR_PEOPLE });
	return NULL;
}

struct td_error *td_report_findings(struct td_reporter *reporter)
{
	struct td_document *document = reporter->document;
	struct td_findings *findings = &reporter->report->findings;
	TD_TRY(td_findings_of_history(reporter->history, &reporter->scope, findings));
	TD_TRY(td_incidents_choose(reporter->history, &reporter->scope, findings, reporter->options.incidents,
				   &findings->incidents));
	struct td_history *host = reporter->history->host;
	const char *arguments =
		host ? td_document_string(document, "%s --findings",
					  td_report_command(document, "--host", host->db->name, NULL, NULL))
		     : "--findings";
	const char *command = td_report_command(document, "tdwhy", reporter->db->name, arguments,
						&reporter->options.selection);

	td_document_section(document, "findings", "Findings");
	if (!findings->list.count)
		td_report_say(reporter, "None of the known kinds of trouble shows in what was recorded.");
	for (size_t i = 0; i < td_min(findings->list.count, FINDINGS_IN_FULL); i++)
		add_callout(document, &findings->list.at[i],
			    td_incident_of(&findings->incidents, &findings->list.at[i]));
	if (findings->list.count > FINDINGS_IN_FULL)
		TD_TRY(add_others(document, findings, command));
	td_vec_each(note, &findings->notes)
		td_document_text(document, "%s", *note);
	if (td_history_lacks_host(
		    reporter->history)) // the summary leaves out the notes, but this one changes the findings
		td_report_say_in_summary(
			reporter,
			"This is a guest. Add --host and its host's trace to see the time that the host took.");

	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_findings_table(findings, reporter->db->ticks, &table));
	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, .table = td_take(table),
						     .command = command, .audience = TD_FOR_PROGRAMS });
	return NULL;
}
