/* index.html, from fleet.db alone. Each table has a limit, so the page does not grow with the fleet. */
#include "batch/folder.h"
#include "model/named_sql.h"
#include "report/report.h"

#include <stdarg.h>

#define TITLE "Batch report"
#define TIMED TD_COLUMN_DURATION

enum {
	MAX_COLUMNS = 12,
	ROWS = 50,
	LONG_ROWS = 500,
	TRACKED_CAUSES = 5,
	NAMED_IN_ALERT = 3,
	LEADING_CAUSES = 3,
};

struct index {
	const struct td_batch *batch;
	struct td_reporter reporter; // of the fleet's database, for its way with queries
	const char *name; // SQL for a trace's path without the folder that all have in common
};

/** A table of the page. A column called trace links to the column called report. */
struct index_table {
	const char *title;
	unsigned rows; // the most to show
	enum td_column_kind kinds[MAX_COLUMNS];
	const char *note;
	const char *if_empty;
	bool collapsed;
};

/* The query @name of schemas/fleet/index.sql, filled in. It lasts as long as the document. */
static const char *query(struct index *index, const char *name, ...)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	va_list args;
	va_start(args, name);
	td_named_vsql(&sql, "schemas/fleet/index.sql", name, args);
	va_end(args);
	index->reporter.document->failed |= sql.failed;
	return td_document_string(index->reporter.document, "%s", td_buf_text(&sql));
}

static struct td_error *first_rows(struct index *index, const char *sql, unsigned rows,
				   const enum td_column_kind *kinds, struct td_table **table)
{
	return td_report_query(&index->reporter,
			       td_document_string(index->reporter.document, "%s LIMIT %u", sql, rows), kinds,
			       kinds ? MAX_COLUMNS : 0, table);
}

static struct td_error *add_table(struct index *index, const char *sql, struct index_table look)
{
	struct td_document *document = index->reporter.document;
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(first_rows(index, sql, look.rows, look.kinds, &table));
	size_t count = td_table_row_count(table);
	if (!count && look.if_empty)
		td_document_text(document, "%s", look.if_empty);
	if (!count)
		return NULL;
	if (look.note)
		TD_TRY(td_table_add_note(table, "%s", look.note));
	if (count == look.rows)
		TD_TRY(td_table_add_note(table,
					 "These are the first %zu rows. This command gives all:", count));
	td_document_add(document,
			(struct td_block){ TD_BLOCK_TABLE, .title = look.title, .table = td_take(table),
					   .command = td_report_sql_command(&index->reporter, sql),
					   .link_column = "report", .link_label = "trace",
					   .collapsed = look.collapsed });
	return NULL;
}

/* A callout that names the first traces that meet @condition, if any does. */
static struct td_error *add_alert(struct index *index, const char *condition, enum td_tone tone,
				  const char *what, const char *text)
{
	struct td_document *document = index->reporter.document;
	int64_t count;
	TD_TRY(td_sql_integer(index->reporter.db->sqlite, &count, "%s", query(index, "count", condition)));
	if (!count)
		return NULL;
	td_scoped(table) struct td_table *names = NULL;
	TD_TRY(first_rows(index, query(index, "names", index->name, condition), NAMED_IN_ALERT, NULL,
			  &names));
	const char *title =
		td_document_string(document, "%s %s:", td_report_count(document, count, "trace"), what);
	for (size_t i = 0; i < td_table_row_count(names); i++)
		title = td_document_string(document, "%s%s %s", title, i ? "," : "",
					   td_table_row(names, i)->text);
	if (count > NAMED_IN_ALERT)
		title = td_document_string(document, "%s and others", title);
	td_document_add(document,
			(struct td_block){ TD_BLOCK_CALLOUT, .title = title, .text = text, .tone = tone });
	return NULL;
}

static struct td_error *add_leading_causes(struct index *index)
{
	enum {
		SEVERITY,
		CAUSE,
		TRACES,
		TRACE,
		TEXT
	};
	struct td_document *document = index->reporter.document;
	td_scoped(table) struct td_table *causes = NULL;
	TD_TRY(first_rows(index, query(index, "leading causes", index->name), LEADING_CAUSES, NULL, &causes));
	for (size_t i = 0; i < td_table_row_count(causes); i++) {
		const struct td_value *row = td_table_row(causes, i);
		bool critical = strcmp(row[SEVERITY].text, td_severity_name(TD_SEVERITY_CRITICAL)) == 0;
		const char *where = row[TRACE].text;
		if (row[TRACES].integer > 1)
			where = td_document_string(document, "%s, at its worst in %s",
						   td_report_count(document, row[TRACES].integer, "trace"),
						   where);
		const char *title = td_document_string(document, "%s in %s", row[CAUSE].text, where);
		td_document_add(document,
				(struct td_block){ TD_BLOCK_CALLOUT, .title = title, .text = row[TEXT].text,
						   .tone = critical ? TD_TONE_BAD : TD_TONE_WARNING });
	}
	return NULL;
}

static struct td_error *add_overview(struct index *index)
{
	struct td_document *document = index->reporter.document;
	td_scoped(table) struct td_table *facts = NULL;
	TD_TRY(first_rows(index, query(index, "overview"), 1, NULL, &facts));
	td_document_add(document, (struct td_block){ TD_BLOCK_FACTS, .table = td_take(facts) });
	TD_TRY(add_alert(index, "outcome = 'exceeded'", TD_TONE_BAD, "exceeded a budget", NULL));
	TD_TRY(add_leading_causes(index));
	TD_TRY(add_alert(
		index, "status = 'failed'", TD_TONE_BAD, "failed",
		"No figure on this page includes a trace that failed. The section Failures gives the reasons."));
	TD_TRY(add_alert(index, "outcome = 'unknown' AND status <> 'failed'", TD_TONE_WARNING,
			 "could not be judged", NULL));
	TD_TRY(add_alert(
		index, "gaps", TD_TONE_WARNING, "lost events",
		"Samples that a loss cut are left out, so the true maxima may be higher. The section "
		"Failures lists these traces."));
	return add_alert(index, "ts_unit = 'ticks'", TD_TONE_NOTE, "had a clock that counts ticks",
			 "Ticks are left out of all durations here, and shown in each trace's own report.");
}

/* A row for each kernel, and a column for each of the first causes. A trace has one finding for a cause. */
static struct td_error *add_causes_by_kernel(struct index *index)
{
	td_scoped(table) struct td_table *causes = NULL;
	TD_TRY(first_rows(index, query(index, "first causes"), TRACKED_CAUSES, NULL, &causes));
	struct index_table look = {
		"Since which kernel: the share of traces with each of the first causes", LONG_ROWS,
		.note = "A trace shows a cause only if it has the events for it, and if that is "
			"among its worst causes of the kind."
	};
	const char *shares = "";
	for (size_t i = 0; i < td_table_row_count(causes); i++) {
		const char *cause = td_table_row(causes, i)->text;
		shares = td_document_string(index->reporter.document, "%s%s", shares,
					    query(index, "share of a cause", cause, cause));
		look.kinds[2 + i] = TD_COLUMN_PERCENT;
	}
	return *shares ? add_table(index, query(index, "causes by kernel", shares), look) : NULL;
}

static struct td_error *add_latency(struct index *index)
{
	struct td_document *document = index->reporter.document;
	const char *percentiles = query(index, "percentiles");
	TD_TRY(add_table(index, query(index, "latency", percentiles),
			 (struct index_table){
				 "The whole fleet", ROWS, .kinds = { [1] = TIMED, TIMED, TIMED, TIMED },
				 .note = "Percentiles in this section come from merged histograms, and are "
					 "within 0.8% of the exact ones. Counts and maxima are exact.",
				 .if_empty = "No trace has a kind of latency that tdlat measures." }));
	const struct td_latency_kind *kinds = td_definitions_kinds(index->batch->settings.definitions);
	for (const struct td_latency_kind *kind = kinds; kind->name; kind++) {
		struct index_table look = { .rows = ROWS,
					    .kinds = { [1] = TIMED, TIMED, TIMED, TIMED },
					    .collapsed = kind != kinds && !(kind->traits & TD_KIND_DEFINED) };
		look.title = td_document_string(document, "%s by kernel, the newest first", kind->name);
		TD_TRY(add_table(index, query(index, "latency by kernel", percentiles, kind->name), look));
		look.title = td_document_string(document, "%s by host, the worst first", kind->name);
		TD_TRY(add_table(index, query(index, "latency by host", percentiles, kind->name), look));
	}
	return NULL;
}

/* The paths are sorted, so what the first and the last have in common, all have. */
static struct td_error *add_title(struct index *index)
{
	struct td_document *document = index->reporter.document;
	td_scoped(table) struct td_table *range = NULL;
	TD_TRY(first_rows(index, query(index, "path range"), 1, NULL, &range));
	const struct td_value *first = td_table_row(range, 0), *last = first + 1;
	int size = 0, characters = 0;
	for (size_t i = 1; i < td_min(first->size, last->size) && first->text[i] == last->text[i]; i++)
		size = first->text[i] == '/' ? (int)i + 1 : size;
	for (int i = 0; i < size; i++)
		characters += (first->text[i] & 0xc0) != 0x80;
	index->name = td_document_string(document, "substr(path, %d) AS trace", characters + 1);
	document->title =
		td_document_string(document, TITLE "%s%.*s", size ? ": " : "", size, size ? first->text : "");
	const char *selection = td_report_selection(document, &index->batch->settings.selection);
	document->subtitle =
		td_document_string(document, "%s%s%sThe commands run in the folder of this page.",
				   *selection ? "Selected:" : "", selection, *selection ? ". " : "");
	return NULL;
}

/* Each row may start a section, add a query's table and call a function, in that order. */
static const struct part {
	const char *key, *heading;
	const char *query; // it takes the SQL of a trace's name, or nothing
	struct index_table look;
	struct td_error *(*add)(struct index *index);
	bool needs_budgets;
} parts[] = {
	{ "overview", "Overview", .add = add_overview },
	{ "budgets", "Budgets", "outcomes", { "Traces by outcome", LONG_ROWS }, .needs_budgets = true },
	{ .query = "not met", { "Not met: the worst for each budget first", ROWS }, .needs_budgets = true },
	{ "worst",
	  "Worst traces",
	  "gravest findings",
	  { "By their gravest finding", ROWS, { [3] = TIMED } } },
	{ .query = "longest wakeups",
	  { "By the longest wait for a CPU after a wakeup",
	    ROWS,
	    { [3] = TIMED, TIMED, TIMED, TIMED },
	    .note = "unfinished is the longest wait that had not ended when the trace did.",
	    .if_empty = "No trace has wakeups. Record with: trace-cmd record -e sched" } },
	{ "causes",
	  "Findings by cause",
	  "causes",
	  { "The gravest first, each with the trace that has it worst",
	    ROWS,
	    { [5] = TIMED },
	    .if_empty = "None of the known kinds of trouble shows in any trace." },
	  add_causes_by_kernel },
	{ "latency", "Latency", .add = add_latency },
	{ "outliers",
	  "Outliers",
	  "outliers",
	  { "Far above the other traces",
	    ROWS,
	    { [5] = TIMED, TIMED },
	    .note = "Each is over three times the median of all traces (usual_dur), and over three "
		    "interquartile ranges above their upper quartile.",
	    .if_empty =
		    "No trace's p99 or maximum is far above the others'. It takes five traces to tell." } },
	{ "failures", "Failures", "recurring failures", { "Reasons that recur", ROWS } },
	{ .query = "failures",
	  { "Failed, or salvaged in part", LONG_ROWS, .if_empty = "Every trace was read whole." } },
	{ .query = "losses", { "Traces that lost events", LONG_ROWS } },
	{ .query = "warnings", { "Warnings", ROWS } },
	{ .query = "skipped", { "Files that are not traces", ROWS, .collapsed = true } },
	{ "traces", "All traces", "traces", { .rows = LONG_ROWS, { [4] = TIMED } } },
};

struct td_error *td_batch_index(const struct td_batch *batch, sqlite3 *fleet, struct td_buf *html)
{
	char name[] = TD_BATCH_FLEET;
	td_scoped(document) struct td_document document = { 0 };
	struct index index = { batch, { &(struct td_db){ fleet, name }, .document = &document } };
	TD_TRY(add_title(&index));
	for (const struct part *part = parts; part < parts + td_countof(parts); part++) {
		if (part->needs_budgets && !batch->settings.budgets)
			continue;
		if (part->key)
			td_document_section(&document, part->key, part->heading);
		TD_TRY(part->query ? add_table(&index, query(&index, part->query, index.name), part->look)
				   : NULL);
		TD_TRY(part->add ? part->add(&index) : NULL);
	}
	return td_document_render(&document, TD_REPORT_HTML, false, html);
}

bool td_batch_is_index(const char *head, size_t size)
{
	(void)size;
	return td_starts_with(head, "<!DOCTYPE html>") && strstr(head, "<title>" TITLE);
}
