/* index.html, from fleet.db alone. Each table has a limit, so the page does not grow with the fleet. */
#include "batch/folder.h"
#include "report/report.h"
#include "sql/functions.h"

#include <stdarg.h>

#define TIMED TD_COLUMN_DURATION
#define PERCENTILES                                                                         \
	"merged_percentile(histogram, 50) AS p50, merged_percentile(histogram, 99) AS p99," \
	" merged_percentile(histogram, 99.9) AS p999, max(max) AS max,"                     \
	" sum(traces) AS traces, sum(count) AS count, sum(cut) AS cut FROM td_host_latency"

enum {
	MAX_COLUMNS = 12,
	ROWS = 50,
	LONG_ROWS = 500,
	TRACKED_CAUSES = 5,
};

struct index {
	struct td_reporter reporter; // of the fleet's database, for its way with queries
	const char *name; // SQL for a trace's path without the folder that all have in common
};

/** A table of the page. A column called trace links to the column called report. */
struct listing {
	const char *title;
	unsigned rows; // the most to show
	enum td_column_kind kinds[MAX_COLUMNS];
	const char *note;
	const char *if_empty;
	bool collapsed;
};

static struct td_error *add_listing(struct index *index, struct listing listing, const char *format, ...)
{
	struct td_document *document = index->reporter.document;
	td_scoped(buf) struct td_buf sql = { 0 };
	va_list args;
	va_start(args, format);
	td_sql_vappend(&sql, format, args);
	va_end(args);
	TD_TRY(td_buf_check(&sql));

	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_report_query(&index->reporter,
			       td_document_string(document, "%s LIMIT %u", sql.data, listing.rows),
			       listing.kinds, MAX_COLUMNS, &table));
	size_t count = td_table_row_count(table);
	if (!count && listing.if_empty)
		td_document_text(document, "%s", listing.if_empty);
	if (!count)
		return NULL;
	if (listing.note)
		TD_TRY(td_table_add_note(table, "%s", listing.note));
	if (count == listing.rows)
		TD_TRY(td_table_add_note(table, "The first %zu rows. This command gives all:", count));
	td_document_add(document,
			(struct td_block){ TD_BLOCK_TABLE, .title = listing.title, .table = td_take(table),
					   .command = td_report_sql_command(&index->reporter, sql.data),
					   .link_column = "report", .link_label = "trace",
					   .collapsed = listing.collapsed });
	return NULL;
}

/* A callout, if any trace meets @condition. */
static struct td_error *add_alert(struct index *index, const char *condition, enum td_tone tone,
				  const char *what, const char *text)
{
	struct td_document *document = index->reporter.document;
	int64_t count;
	TD_TRY(td_sql_integer(index->reporter.db->sqlite, &count, "SELECT count(*) FROM trace WHERE %s",
			      condition));
	if (!count)
		return NULL;
	const char *title =
		td_document_string(document, "%s %s", td_report_count(document, count, "trace"), what);
	td_document_add(document,
			(struct td_block){ TD_BLOCK_CALLOUT, .title = title, .text = text, .tone = tone });
	return NULL;
}

static struct td_error *add_overview(struct index *index)
{
	struct td_document *document = index->reporter.document;
	td_document_section(document, "overview", "Overview");
	td_scoped(table) struct td_table *facts = NULL;
	TD_TRY(td_report_query(
		&index->reporter,
		"SELECT count(*) AS traces, sum(status = 'ok') AS ok, sum(status = 'partial') AS partial,"
		" sum(status = 'failed') AS failed, count(DISTINCT host) AS hosts,"
		" count(DISTINCT kernel) AS kernels, sum(events) AS events,"
		" (SELECT nullif(count(*), 0) FROM td_skipped) AS \"other files\" FROM trace",
		NULL, 0, &facts));
	td_document_add(document, (struct td_block){ TD_BLOCK_FACTS, .table = td_take(facts) });
	TD_TRY(add_alert(index, "outcome = 'exceeded'", TD_TONE_BAD, "exceeded a budget", NULL));
	TD_TRY(add_alert(index, "status = 'failed'", TD_TONE_BAD, "failed",
			 "No figure on this page includes a trace that failed. Failures has the reasons."));
	TD_TRY(add_alert(index, "gaps", TD_TONE_WARNING, "lost events",
			 "Samples that a loss cut are left out, so the true maxima may be higher."));
	return add_alert(index, "ts_unit = 'ticks'", TD_TONE_NOTE, "had a clock that counts ticks",
			 "Ticks are left out of all durations here, and shown in each trace's own report.");
}

static struct td_error *add_worst(struct index *index)
{
	td_document_section(index->reporter.document, "worst", "Worst traces");
	TD_TRY(add_listing(
		index,
		(struct listing){
			"By the longest wait for a CPU after a wakeup", ROWS,
			.kinds = { [3] = TIMED, TIMED, TIMED, TIMED },
			.note = "unfinished is the longest wait that had not ended when the trace did.",
			.if_empty = "No trace has wakeups. Record with: trace-cmd record -e sched" },
		"SELECT %s, host, kernel, max, open_max AS unfinished, p99, p50, count, report"
		" FROM td_trace_latency JOIN trace USING (trace_id) WHERE kind = 'wakeup'"
		" ORDER BY max(ifnull(max, -1), ifnull(open_max, -1)) DESC, trace_id",
		index->name));
	return add_listing(
		index, (struct listing){ "By their gravest finding", ROWS, .kinds = { [5] = TIMED } },
		"SELECT %s, host, kernel, severity, cause, dur, findings, report FROM"
		" (SELECT trace_id, min(rowid), severity, cause, dur, count(*) AS findings FROM finding GROUP BY trace_id)"
		" JOIN trace USING (trace_id) WHERE severity <> 'info' ORDER BY severity, dur DESC, trace_id",
		index->name);
}

static struct td_error *add_budgets(struct index *index)
{
	td_document_section(index->reporter.document, "budgets", "Budgets");
	TD_TRY(add_listing(
		index, (struct listing){ "Traces by outcome", LONG_ROWS },
		"SELECT budget, sum(outcome = 'exceeded') AS exceeded, sum(outcome = 'unknown') AS unknown,"
		" sum(outcome = 'met') AS met FROM td_verdict GROUP BY budget ORDER BY min(rowid)"));
	return add_listing(
		index, (struct listing){ "Not met: the worst for each budget first", ROWS },
		"SELECT %s, budget, v.outcome, text, report FROM td_verdict v JOIN trace USING (trace_id)"
		" WHERE v.outcome <> 'met' ORDER BY v.outcome,"
		" row_number() OVER (PARTITION BY budget, v.outcome ORDER BY value DESC, trace_id), budget",
		index->name);
}

/* A row for each kernel, and a column for each of the first causes. A trace has one finding for a cause. */
static struct td_error *add_causes_by_kernel(struct index *index)
{
	td_scoped(stmt) sqlite3_stmt *causes = NULL;
	TD_TRY(td_sql_prepare(
		index->reporter.db->sqlite, &causes,
		"SELECT cause FROM td_cause WHERE position <= %d AND (SELECT count(*) FROM td_kernel) > 1"
		" ORDER BY position",
		TRACKED_CAUSES));
	struct listing listing = {
		"Since which kernel: the share of traces with each of the first causes", LONG_ROWS,
		.note = "A trace shows a cause only if it has the events for it, and if that is "
			"among its worst causes of the kind."
	};
	td_scoped(buf) struct td_buf shares = { 0 };
	struct td_error *error = NULL;
	for (size_t column = 2; td_sql_next(causes, &error); column++) {
		const char *cause = td_sql_column_text(causes, 0);
		td_sql_append(&shares, ", 100 * total(cause = %Q) / traces AS %Q", cause, cause);
		listing.kinds[column] = TD_COLUMN_PERCENT;
	}
	TD_TRY(error ?: td_buf_check(&shares));
	if (!shares.size)
		return NULL;
	return add_listing(index, listing,
			   "SELECT kernel, traces%s FROM trace JOIN td_kernel USING (kernel)"
			   " LEFT JOIN finding USING (trace_id) GROUP BY position ORDER BY position DESC",
			   shares.data);
}

static struct td_error *add_causes(struct index *index)
{
	td_document_section(index->reporter.document, "causes", "Findings by cause");
	TD_TRY(add_listing(
		index,
		(struct listing){ "The gravest first, each with the trace that has it worst", ROWS,
				  .kinds = { [5] = TIMED },
				  .if_empty = "None of the known kinds of trouble shows in any trace." },
		"SELECT cause, severity, traces, hosts, first_kernel, worst_dur, %s, report"
		" FROM td_cause JOIN trace USING (trace_id) ORDER BY position",
		index->name));
	return add_causes_by_kernel(index);
}

static struct td_error *add_kind(struct index *index, const char *kind, bool collapsed)
{
	struct td_document *document = index->reporter.document;
	struct listing listing = { .rows = ROWS,
				   .kinds = { [1] = TIMED, TIMED, TIMED, TIMED },
				   .collapsed = collapsed };
	listing.title = td_document_string(document, "%s by kernel, the newest first", kind);
	TD_TRY(add_listing(index, listing,
			   "SELECT kernel, " PERCENTILES " h WHERE kind = %Q GROUP BY kernel"
			   " ORDER BY (SELECT position FROM td_kernel WHERE kernel = h.kernel) DESC",
			   kind));
	listing.title = td_document_string(document, "%s by host, the worst first", kind);
	return add_listing(
		index, listing,
		"SELECT host, " PERCENTILES " WHERE kind = %Q GROUP BY host ORDER BY max DESC, host", kind);
}

static struct td_error *add_latency(struct index *index)
{
	td_document_section(index->reporter.document, "latency", "Latency");
	TD_TRY(add_listing(
		index,
		(struct listing){ "The whole fleet", ROWS, .kinds = { [1] = TIMED, TIMED, TIMED, TIMED },
				  .note = "Percentiles in this section come from merged histograms, and are "
					  "within 0.8% of the exact ones. Counts and maxima are exact.",
				  .if_empty = "No trace has a kind of latency that tdlat measures." },
		"SELECT kind, " PERCENTILES " GROUP BY kind ORDER BY kind <> 'wakeup', kind"));
	for (const struct td_latency_kind *kind = td_latency_kind_list; kind->name; kind++)
		TD_TRY(add_kind(index, kind->name, kind != td_latency_kind_list));
	return NULL;
}

static struct td_error *add_outliers(struct index *index)
{
	td_document_section(index->reporter.document, "outliers", "Outliers");
	return add_listing(
		index,
		(struct listing){
			"Far above the other traces", ROWS, .kinds = { [5] = TIMED, TIMED },
			.note = "Over three times the median of all traces (usual_dur), and over three "
				"interquartile ranges above their upper quartile.",
			.if_empty = "No trace's p99 or maximum is far above the others'. It takes five "
				    "traces to tell." },
		"SELECT %s, host, kernel, kind, statistic, dur, usual_dur, report"
		" FROM td_outlier o JOIN trace USING (trace_id) ORDER BY o.rowid",
		index->name);
}

static struct td_error *add_failures(struct index *index)
{
	td_document_section(index->reporter.document, "failures", "Failures");
	TD_TRY(add_listing(
		index, (struct listing){ "Reasons that recur", ROWS },
		"SELECT count(*) AS traces, error FROM trace WHERE status = 'failed' GROUP BY error"
		" HAVING traces > 1 ORDER BY traces DESC, error"));
	TD_TRY(add_listing(
		index,
		(struct listing){ "Failed, or salvaged in part", LONG_ROWS,
				  .if_empty = "Every trace was read whole." },
		"SELECT %s, status, error, report FROM trace WHERE status <> 'ok' ORDER BY status, trace_id",
		index->name));
	return add_listing(index, (struct listing){ "Files that are not traces", ROWS, .collapsed = true },
			   "SELECT path FROM td_skipped");
}

static struct td_error *add_all(struct index *index)
{
	td_document_section(index->reporter.document, "traces", "All traces");
	return add_listing(
		index, (struct listing){ .rows = LONG_ROWS, .kinds = { [4] = TIMED } },
		"SELECT %s, status, host, kernel, duration, events, lost, report FROM trace ORDER BY trace_id",
		index->name);
}

/* The paths are sorted, so what the first and the last have in common, all have. */
static struct td_error *add_title(struct index *index, const struct td_batch *batch)
{
	struct td_document *document = index->reporter.document;
	sqlite3 *sqlite = index->reporter.db->sqlite;
	td_scoped(buf) struct td_buf first = { 0 };
	td_scoped(buf) struct td_buf last = { 0 };
	TD_TRY(td_sql_text(sqlite, &first, "SELECT min(path) FROM trace"));
	TD_TRY(td_sql_text(sqlite, &last, "SELECT max(path) FROM trace"));
	int size = 0;
	for (size_t i = 1; i < td_min(first.size, last.size) && first.data[i] == last.data[i]; i++)
		size = first.data[i] == '/' ? (int)i + 1 : size;
	int64_t characters;
	TD_TRY(td_sql_integer(sqlite, &characters, "SELECT length('%.*q')", size, td_buf_text(&first)));
	index->name = td_document_string(document, "substr(path, %d) AS trace", (int)characters + 1);
	document->title = td_document_string(document, "Batch report%s%.*s", size ? ": " : "", size,
					     td_buf_text(&first));
	const char *selection = td_report_selection(document, &batch->settings.selection);
	document->subtitle =
		td_document_string(document, "%s%s%sThe commands run in the folder of this page.",
				   *selection ? "Selected:" : "", selection, *selection ? ". " : "");
	return NULL;
}

struct td_error *td_batch_index(const struct td_batch *batch, const char *path, struct td_buf *html)
{
	td_scoped(db) struct td_db *db = NULL;
	TD_TRY(td_db_open_file(path, TD_BATCH_FLEET, NULL, &db));
	TD_TRY(td_sql_register_functions(db->sqlite, NULL, NULL));
	td_scoped(document) struct td_document document = { 0 };
	struct index index = { { db, .document = &document } };
	TD_TRY(add_title(&index, batch));
	TD_TRY(add_overview(&index));
	if (batch->settings.budgets)
		TD_TRY(add_budgets(&index));
	static struct td_error *(*const sections[])(
		struct index *) = { add_worst, add_causes, add_latency, add_outliers, add_failures, add_all };
	for (size_t i = 0; i < td_countof(sections); i++)
		TD_TRY(sections[i](&index));
	return td_document_render(&document, TD_REPORT_HTML, false, html);
}
