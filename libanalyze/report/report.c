#include "report/report.h"

#include "model/host.h"
#include "store/guard.h"

#define TITLE "Trace report: "

enum {
	DEFAULT_INCIDENTS = 5,
	DEFAULT_ROWS = 20,
	DEFAULT_WAKEUP_ROWS = 100, // readers look for their own thread there
};

#define LIST_SECTION(name) td_report_##name,
static struct td_error *(*const sections[])(struct td_reporter *) = { TD_SECTIONS(LIST_SECTION) };

static void td_drop_reporter(struct td_reporter *reporter)
{
	td_history_close(reporter->history);
	td_scope_free(&reporter->scope);
	td_report_free(reporter->report);
}

static void find_window(struct td_reporter *reporter)
{
	reporter->from = reporter->to = TD_UNKNOWN;
	if (reporter->db->first_ts == TD_UNKNOWN)
		return;
	reporter->from = td_max(reporter->history->first_ts, reporter->scope.from);
	reporter->to = td_max(td_min(reporter->history->last_ts, reporter->scope.to), reporter->from);
}

struct td_error *td_report_new(struct td_db *db, const struct td_report_options *options,
			       struct td_report **report)
{
	td_scoped(reporter) struct td_reporter reporter = { db };
	TD_TRY(td_options_copy(&reporter.options, sizeof(reporter.options), options));
	reporter.options.incidents = reporter.options.incidents ?: DEFAULT_INCIDENTS;
	reporter.wakeup_rows = reporter.options.rows ?: DEFAULT_WAKEUP_ROWS;
	reporter.options.rows = reporter.options.rows ?: DEFAULT_ROWS;
	TD_TRY(td_scope_resolve(db, &reporter.options.selection, &reporter.scope));
	TD_TRY(td_db_blame(db, td_history_open(db, &reporter.history)));
	struct td_db *host = reporter.options.host;
	TD_TRY(host ? td_history_add_host(reporter.history, host) : NULL);
	reporter.report = TD_NEED(calloc(1, sizeof(*reporter.report)));
	reporter.document = &reporter.report->document;
	TD_TRY(host ? td_db_add_to_inputs(host, &reporter.report->inputs) : NULL);
	TD_TRY(td_db_add_to_inputs(db, &reporter.report->inputs));
	find_window(&reporter);
	reporter.document->title = td_document_string(reporter.document, TITLE "%s", basename(db->name));
	for (size_t i = 0; i < td_countof(sections); i++)
		TD_TRY(td_db_blame(db, sections[i](&reporter)));
	*report = td_take(reporter.report);
	return NULL;
}

struct td_error *td_report_of_verdicts(const struct td_verdicts *verdicts, struct td_report **report)
{
	td_scoped(reporter) struct td_reporter reporter = { .options.verdicts = verdicts };
	reporter.report = TD_NEED(calloc(1, sizeof(*reporter.report)));
	reporter.document = &reporter.report->document;
	TD_TRY(td_report_budgets(&reporter));
	*report = td_take(reporter.report);
	return NULL;
}

void td_report_free(struct td_report *report)
{
	if (!report)
		return;
	td_document_free(&report->document);
	td_findings_free(&report->findings);
	td_inputs_free(&report->inputs);
	free(report);
}

struct td_error *td_report_format_parse(const char *name, enum td_report_format *format)
{
	static const struct {
		const char *name;
		enum td_report_format format;
	} formats[] = {
		{ "summary", TD_REPORT_SUMMARY },   { "table", TD_REPORT_SUMMARY },
		{ "text", TD_REPORT_TEXT },	    { "txt", TD_REPORT_TEXT },
		{ "markdown", TD_REPORT_MARKDOWN }, { "md", TD_REPORT_MARKDOWN },
		{ "html", TD_REPORT_HTML },	    { "htm", TD_REPORT_HTML },
		{ "json", TD_REPORT_JSON },
	};
	for (size_t i = 0; i < td_countof(formats); i++) {
		if (strcasecmp(name, formats[i].name) == 0) {
			*format = formats[i].format;
			return NULL;
		}
	}
	return td_error_new(TD_E_INVALID,
			    "'%s' is not a format of reports: use summary, text, markdown, html or json",
			    name);
}

struct td_error *td_report_print(const struct td_report *report, enum td_report_format format, bool color,
				 FILE *out)
{
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(td_document_render(&report->document, format, color, &text));
	if (fputs(td_buf_text(&text), out) == EOF || fflush(out))
		return td_error_errno("cannot write the output");
	return NULL;
}

static bool is_report(const char *head, size_t size)
{
	(void)size;
	static const char *const starts[] = { TITLE, "# " TITLE, "{\n\"title\": \"" TITLE };
	for (size_t i = 0; i < td_countof(starts); i++)
		if (td_starts_with(head, starts[i]))
			return true;
	return td_starts_with(head, "<!DOCTYPE html>") && strstr(head, "<title>" TITLE);
}

static const struct td_output_kind kind = { "an earlier report", is_report };

struct td_error *td_report_check_output(const char *path, const struct td_output_options *options)
{
	return td_target_save(&(struct td_target){ path, &kind }, options, NULL);
}

struct td_error *td_report_save_with(const struct td_report *report, enum td_report_format format,
				     const char *path, const struct td_output_options *options)
{
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(td_document_render(&report->document, format, false, &text));
	return td_target_save(&(struct td_target){ path, &kind, &report->inputs }, options, &text);
}

struct td_error *td_report_save(const struct td_report *report, enum td_report_format format,
				const char *path)
{
	return td_report_save_with(report, format, path, NULL);
}
