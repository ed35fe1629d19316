/* What the sections of a report share while it is being built. */
#pragma once

#include "analysis/budget/budget.h"
#include "analysis/findings/finding.h"
#include "model/history.h"
#include "render/document.h"
#include "report/sections.h"

#include <td/units.h>

struct td_report {
	struct td_document document;
	struct td_findings findings;
	struct td_inputs inputs;
};

TD_DEFINE_DROP(report, struct td_report, td_report_free)

struct td_reporter {
	struct td_db *db;
	struct td_report *report;
	struct td_document *document; // the report's
	struct td_report_options options; // with the defaults filled in
	size_t wakeup_rows;
	struct td_scope scope;
	struct td_history *history;
	int64_t from, to; // the selected time on the scheduler's clock; TD_UNKNOWN if the trace has no events
};

/* These are in parts.c. Text lasts as long as the document. */

/** What @text holds. A lack of memory in it fails the document. */
const char *td_report_keep(struct td_document *document, const struct td_buf *text);
/** The options that make @selection, each after a blank. */
const char *td_report_selection(struct td_document *document, const struct td_selection *selection);
/** "TOOL TRACE", then @arguments if any, then the options of @selection, which may be NULL. */
const char *td_report_command(struct td_document *document, const char *tool, const char *trace,
			      const char *arguments, const struct td_selection *selection);
/** The tdsql command that runs these @lines of SQL, joined into one. */
const char *td_report_sql_command(struct td_reporter *reporter, const char *lines);
/** The rows of @sql. Its first columns have the @kinds, and the others are plain. */
struct td_error *td_report_query(struct td_reporter *reporter, const char *sql,
				 const enum td_column_kind *kinds, size_t kind_count,
				 struct td_table **table);
/** Add @block, with the rows of @sql as its table and the command that gives them. Only JSON shows it empty.
 */
struct td_error *td_report_add_query(struct td_reporter *reporter, struct td_block block, const char *sql,
				     const enum td_column_kind *kinds, size_t kind_count);
/** Add a paragraph that the summary has too. */
void td_report_say(struct td_reporter *reporter, const char *format, ...) TD_PRINTF(2, 3);
/** Add a paragraph that only the summary has. */
void td_report_say_in_summary(struct td_reporter *reporter, const char *text);
/** In place of a section's data: say what the trace @lacks, and the @arguments of trace-cmd that record it.
 */
void td_report_lack(struct td_reporter *reporter, const char *lacks, const char *arguments);
/** "1 CPU", "1,024 CPUs" */
const char *td_report_count(struct td_document *document, int64_t count, const char *noun);
/** A character of a sparkline, for 0 to 100; NAN is not known. */
const char *td_report_spark(double percent);
/** A chart of the report's whole window. */
struct td_error *td_report_time_chart(const struct td_reporter *reporter, enum td_chart_kind kind,
				      struct td_chart **chart);
